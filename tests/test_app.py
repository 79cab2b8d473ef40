"""The App in headless Chromium. The tests share one dataset, one server and one page."""

import re
import shutil
from itertools import combinations, cycle
from random import Random

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from app_driver import Driver
from helpers import edit
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.taxonomy.published import published_classes

MARKUP = "<img src=x onerror=alert(1)>"
RENAMED = {"cardboard": "cardboard box", "metal": MARKUP, "plastic": "蛋壳"}
DOUBTED, CONFLICT = ("label", "label looks wrong"), ("label_conflict", "different labels")


@pytest.fixture(scope="module")
def running(api, browser, drawn, tmp_path_factory):
    photos = shutil.copytree(drawn.folder, tmp_path_factory.mktemp("app") / "photos")
    for plain, odd in RENAMED.items():
        (photos / plain).rename(photos / odd)
    api.ingest(photos, name="app")
    api.audit("app")
    api.clean("app")
    api.train("app", model="spies:MeanColour", run="colour")
    api.train("app")
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        driver = Driver(api, context.new_page(), "app")
        driver.requests, driver.errors = [], []
        driver.page.on("request", lambda request: driver.requests.append(request.url))
        driver.page.on("pageerror", lambda error: driver.errors.append(error.message))
        driver.start(confusion="Glass:paper")
        # FiftyOne's welcome returns after a restart on another port.
        welcome = driver.page.get_by_role("button", name="Dismiss")
        welcome.click()
        driver.page.add_locator_handler(welcome, lambda button: button.click())
        yield driver
        driver.stop()


@pytest.fixture
def app(api, running):
    """Each test leaves the grid in view, and no decision behind."""
    yield running
    if running.reviewer.count():
        running.press("Escape")
    running.saved()
    if made := api.review("app", list=True).decisions:
        api.review("app", undo=len(made))
    errors, running.errors[:] = list(running.errors), []
    # FiftyOne's own page throws this one now and then, while its sidebar loads.
    assert set(errors) <= {"entry is loading"}
    assert running.page.locator("img[src=x]").count() == 0


def answers(table, run):
    rows = table("app").query("~excluded")
    named = {column: f"{column}_{run}" for column in ("pred", "role", "confidence")}
    rows = rows.assign(**{short: rows[column] for short, column in named.items()})
    return rows.dropna(subset="role").sort_values("confidence", ascending=False)


def cell(app, truth, answer):
    return app.panel.locator(f'[data-truth="{truth}"][data-answer="{answer}"]')


def test_the_app_opens_on_a_confusion_in_both_directions(api, app, table):
    pair = ("glass", "paper")
    rows = answers(table, "probe").query("label != pred and label in @pair and pred in @pair")
    assert set(rows["label"]) == set(pair)
    assert app.browsing.app.session.view.values("name") == rows.index.tolist()
    assert app.browsing.roles == rows["role"].value_counts().to_dict()
    tested = (rows["role"] == "test").sum()
    expect(app.says).to_contain_text(f"Run probe. {len(rows)} mistakes between glass and paper")
    expect(app.says).to_contain_text(f"{tested} on test items, and")
    expect(app.tiles).to_have_count(len(rows))
    expect(app.tiles.get_by_text("out-of-fold")).to_have_count(app.browsing.roles["out-of-fold"])
    listening = {
        connection.laddr.ip
        for child in psutil.Process().children(recursive=True)
        for connection in child.net_connections()
        if connection.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}


def test_explain_reads_like_a_close_look_and_leaves_the_grid(api, app, table):
    app.browse(confusion="glass:paper")
    names = app.names_in_grid("between glass and paper")
    rows = answers(table, "probe")
    name = next(name for name in names if rows.loc[name, "role"] == "out-of-fold")
    expect(app.tiles).to_have_count(len(names))
    fields, tiles = app.ticked_fields(), app.tiles.all_inner_texts()
    app.tick(app.tiles.nth(names.index(name)))
    app.press("e")

    look, (truth, answer) = app.reviewer, rows.loc[name, ["label", "pred"]]
    expect(look.get_by_alt_text("Heat map", exact=True)).to_be_visible(timeout=180_000)
    expect(look.get_by_alt_text("Key of the heat map")).to_be_visible()
    assert look.locator("h3").all_inner_texts() == [
        f"{truth} taken for {answer}",
        f"Why {answer}",
        f"Nearest training photos of {truth}",
        f"Nearest training photos of {answer}",
    ]
    expect(look).to_contain_text("From a refit that left this photo out")
    for label in (truth, answer):
        shown = look.locator(f"[data-class={label}] img").evaluate_all("a => a.map(i => i.alt)")
        assert rows.loc[shown, ["label", "split"]].to_numpy().tolist() == [[label, "train"]] * 4
    assert "null" not in look.inner_text()

    app.press("Escape")
    app.tick(app.tiles.nth(names.index(name)))
    assert (app.ticked_fields(), app.tiles.all_inner_texts()) == (fields, tiles)
    assert not app.dataset().has_sample_field("heat_probe")


def test_a_cell_shows_its_photos_with_the_counts_of_evaluate(api, app, table):
    app.tab("Errors")
    app.panel.get_by_label("Run", exact=True).select_option("colour")
    expect(app.says).to_contain_text("Run colour.")
    app.panel.get_by_role("checkbox").click()
    figures = api.evaluate("app", run="colour")
    expect(app.panel.locator(".wb-headline")).to_contain_text(f"{figures.accuracy:.1%} right")
    expect(app.panel.locator(".wb-matrix small")).to_have_count(0)
    wanted = pd.DataFrame(figures.confusion, figures.classes, figures.classes).stack()
    shown = app.panel.locator(".wb-matrix button").evaluate_all(
        "all => all.map(one => [one.dataset.truth, one.dataset.answer, +one.innerText])"
    )
    assert {(a, b): count for a, b, count in shown} == wanted[wanted > 0].to_dict()

    wrong = answers(table, "colour").query("role == 'test' and label != pred")
    truth, answer = wrong.value_counts(["label", "pred"]).index[0]
    cell(app, truth, answer).click()
    one_way = wrong.query("label == @truth and pred == @answer")
    assert app.names_in_grid(f"of {truth} taken for {answer}") == one_way.index.tolist()
    expect(app.tiles).to_have_count(len(one_way))
    first = app.panel.locator(".wb-first img").evaluate_all("all => all.map(one => one.alt)")
    assert first == one_way.index[:6].tolist()
    cell(app, truth, answer).click()
    both = wrong[wrong["label"].isin([truth, answer]) & wrong["pred"].isin([truth, answer])]
    assert app.names_in_grid(f"between {truth} and {answer}") == both.index.tolist()


def test_one_named_run_is_on_screen(app):
    def shows_only(run):
        expect(app.says).to_contain_text(f"Run {run}.")
        expect(app.panel.get_by_label("Run", exact=True)).to_have_value(run)
        expect(app.page.locator("[data-cy^=checkbox-pred_] input:checked")).to_have_count(1)
        assert f"pred_{run}" in app.ticked_fields()

    app.browse(run="probe", confusion="glass:paper")
    shows_only("probe")
    app.page.click("[data-cy=checkbox-pred_colour]")
    shows_only("colour")
    app.page.click("[data-cy=saved-views-selection]")
    views = app.page.locator("[data-cy=saved-views-selection-view]")
    assert not re.search(r"\d", "".join(views.get_by_text("蛋壳").all_inner_texts()))
    views.get_by_text("Errors in 蛋壳").click()
    expect(app.says).to_contain_text("Mistakes on 蛋壳")
    shows_only("probe")
    # As a cell of FiftyOne's Model Evaluation panel makes it.
    app.browsing.app.session.view = app.dataset().match({"pred_colour.label": "glass"})
    shows_only("colour")


def test_an_empty_confusion_says_what_is_shown_and_why(api, app, table):
    rows = answers(table, "probe")
    made = {frozenset(pair) for pair in rows[["label", "pred"]].to_numpy()}
    a, b = next(p for p in combinations(sorted(set(rows["label"])), 2) if frozenset(p) not in made)
    browsing = app.browse(confusion=f"{a}:{b}")
    assert re.search(rf"never confused {re.escape(a)} with .*\(\d+\)", browsing.showing)
    expect(app.says).to_contain_text(browsing.showing)
    assert browsing.count == sum(browsing.roles.values()) == (rows["label"] != rows["pred"]).sum()


def test_two_runs_show_where_they_disagree_and_who_is_right(api, app, table):
    rows = answers(table, "colour").query("role_probe.notna() and pred != pred_probe")
    assert app.browse(run=["colour", "probe"]).count == len(rows)
    assert "Disagreements: colour and probe" in app.dataset().list_saved_views()
    expect(app.says).to_contain_text("Run colour against probe.")
    tested = rows.query("role == 'test'")
    won = tested.query("pred_probe == label")
    expect(app.panel.locator("[data-winner=second] b")).to_have_text(str(len(won)))
    expect(app.panel.locator("[data-winner=first] b")).to_have_text(
        str(len(tested.query("pred == label")))
    )
    app.panel.get_by_role("checkbox").click()
    app.names_in_grid(f"{len(tested)} test items on which")
    app.panel.locator("[data-winner=second]").click()
    assert app.names_in_grid("and probe is right") == won.index.tolist() != []
    app.press("r")
    expect(app.reviewer.locator(".wb-answer")).to_have_text(
        [re.compile("^Run colour says"), re.compile("^Run probe says")]
    )


def test_a_queue_opens_with_its_own_fields_and_marks_the_copy_in_use(app):
    app.browse(confusion="glass:paper")
    expect(app.says).to_contain_text("Run probe.")
    app.browse()
    expect(app.says).to_contain_text("Run probe. All items.")
    items = app.items()
    first = app.open_queue(*DOUBTED)[0]
    chips = items.loc[first, ["label", "suggested_label"]].tolist()
    expect(app.tiles.first.locator("[data-cy^=tag-]")).to_have_text(chips)
    assert not {"pred_probe", "pred_colour"} & app.ticked_fields()

    best, lesser = app.open_queue("copy", "copy of another item")[:2]
    assert items.loc[[best, lesser], "excluded"].tolist() == [False, True]
    expect(app.tiles.nth(0)).to_contain_text("in use")
    expect(app.tiles.nth(1)).not_to_contain_text("in use")
    app.tiles.nth(1).click()
    assert app.on_screen() == lesser
    expect(app.reviewer.locator(".wb-copies figure")).to_contain_text(f"{best}In use")
    app.press("v")
    expect(app.page.locator("[data-cy=modal] canvas[canvas-loaded=true]")).to_be_visible()
    expect(app.reviewer).to_have_count(0)
    app.press("Escape")
    expect(app.page.locator("[data-cy=modal]")).to_have_count(0)


def test_a_photo_comes_with_its_reasons_and_only_the_decisions_that_suit_it(app):
    names, items = app.open_queue(*DOUBTED), app.items()
    app.press("r")
    item = items.loc[app.on_screen()]
    assert item.name == names[0]
    expect(app.reviewer.locator(".wb-reasons li")).to_have_text(item["reasons"])
    for at, label in enumerate(item[["label", "suggested_label"]]):
        typical = app.reviewer.locator(".wb-compared").nth(at).locator("img")
        shown = items.loc[typical.evaluate_all("all => all.map(one => one.alt)")]
        assert shown["label"].tolist() == [label] * 3
    assert app.offers() == "AKXL"
    app.press("Escape")

    edit("app", "paper/paper9.jpg", ground_truth=None)
    app.browse(issue="unlabelled")
    app.names_in_grid("no label")
    expect(app.panel.locator(".wb-bulk button")).to_have_text(["Set aside", "Relabel…", "Forget"])
    app.press("r")
    assert (app.on_screen(), app.offers()) == ("paper/paper9.jpg", "XLF")
    app.press("k", "a")
    assert app.on_screen() == "paper/paper9.jpg"
    assert app.saved().loc["paper/paper9.jpg", "tags"] == []


def test_a_class_that_differs_in_case_or_spacing_is_the_old_class(app):
    names = app.open_queue(*DOUBTED)
    app.press("r")
    for name, typed, options in [
        (names[0], " Cardboard  BOX", ["cardboard box"]),
        (names[1], "Jam Jar", ["Jam Jar"]),
        (names[2], "jam jar", ["Jam Jar"]),
        (names[3], "<IMG", [MARKUP, "<IMG"]),
    ]:
        expect(app.reviewer.locator("h2")).to_have_text(name)
        app.on_screen()
        app.press("l")
        app.page.keyboard.type(typed)
        expect(app.page.locator(".wb-picker li span")).to_have_text(options)
        app.press("Enter")
    labels = app.saved().loc[names[:4], "label"].tolist()
    assert labels == ["cardboard box", "Jam Jar", "Jam Jar", MARKUP]


def test_both_sides_of_a_conflict_cannot_be_kept_and_an_undo_asks_again(app):
    names, before = app.open_queue(*CONFLICT), app.items()
    app.tick(app.tiles.nth(0))
    app.tick(app.tiles.nth(1))
    app.press("k")
    expect(app.panel.get_by_role("alert")).to_contain_text("cannot all be kept")
    assert app.saved()["log"].isna().all()

    app.press("r")
    assert app.on_screen() == names[0]
    app.press("k")
    expect(app.reviewer).to_contain_text("All done")
    assert app.saved().loc[names, "excluded"].tolist() == [False, True]
    app.press("ArrowLeft")
    expect(app.reviewer.locator("footer .wb-keep")).to_have_count(0)
    app.press("z")
    columns = ["issues", "excluded_reason"]
    assert app.saved()[columns].equals(before[columns])


def test_decisions_in_the_grid_keep_the_filter_and_the_position(app):
    app.browse()
    expect(app.says).to_contain_text("All items.")
    app.page.click("[data-cy=sidebar-field-arrow-enabled-excluded]")
    app.page.click("[data-cy=checkbox-False]")
    in_use = (~app.items()["excluded"]).sum()
    expect(app.says).to_contain_text(f"The filters leave {in_use}.")
    app.tiles.first.hover()
    app.page.mouse.wheel(0, 900)
    app.page.wait_for_function("document.querySelector('[data-cy=fo-grid] > div').scrollTop > 800")
    # Two neighbours on the screen. Their elements are made anew when the grid is drawn again.
    app.tiles.last.locator("canvas[canvas-loaded=true]").wait_for()
    boxes = app.tiles.evaluate_all("all => all.map(one => one.getBoundingClientRect())")
    spots = [(box["x"] + 12, box["y"] + 12) for box in boxes if 250 < box["y"] < 500][:2]

    held = []
    app.page.route("**/operators/execute", lambda route: held.append(route))
    for spot, key in zip(spots, "kx", strict=True):
        app.page.mouse.move(*spot)
        app.page.mouse.click(*spot)
        expect(app.panel).to_contain_text("Decide on the 1 selected")
        app.press(key)
        expect(app.panel).not_to_contain_text("selected")
    expect(app.panel.locator("[data-unsaved='2']")).to_be_attached()
    app.page.unroute("**/operators/execute")
    for (x, y), tag in zip(spots, ("keep", "set-aside"), strict=True):
        app.page.wait_for_function(
            """([x, y, tag]) =>
                document.elementFromPoint(x, y).closest("[data-cy=looker]")?.innerText.includes(tag)
            """,
            arg=[x, y, tag],
        )
    assert sorted(app.saved()["tags"].explode().dropna()) == ["keep", "set-aside"]
    expect(app.page.locator("[data-cy=checkbox-False] input")).to_be_checked()
    app.page.click("[data-cy=checkbox-False]")
    expect(app.says).not_to_contain_text("filters")


def test_a_whole_queue_is_decided_and_any_decision_is_taken_back(api, app):
    names, before = app.open_queue(*DOUBTED), app.items()
    queue, count = app.panel.locator("[data-queue=label]"), len(names)
    app.tick(app.tiles.first)
    app.button("Keep").click()
    expect(queue).to_contain_text(f"{count - 1} left")
    app.button("Accept").click()
    app.button("Yes, all of them").click()
    expect(queue).to_contain_text(f"{count} of {count} decided")
    wanted = [before.loc[names[0], "label"], *before.loc[names[1:], "suggested_label"]]
    assert app.saved().loc[names, "label"].tolist() == wanted

    api.audit("app")
    app.tab("History")
    for name in names[:2]:
        entry = app.panel.locator(f"[data-decided='{before.loc[name, 'id']}']")
        expect(entry.get_by_alt_text(name)).to_be_visible()
        entry.get_by_role("button", name="Take back").click()
        expect(entry).to_have_count(0)
    after = app.saved()
    assert after.loc[names, "label"].tolist() == [*before.loc[names[:2], "label"], *wanted[2:]]
    assert "label" in after.loc[names[1], "issues"]
    app.button(f"Take back all {count - 2}").click()
    expect(app.panel).to_contain_text("No decision has been made yet.")
    api.audit("app")


def test_a_tag_that_is_added_by_hand_counts_at_once(app):
    # FiftyOne's tag button needs the sidebar's room.
    app.page.click("[data-cy=action-toggle-sidebar]:visible")
    names = app.open_queue(*DOUBTED)
    queue = app.panel.locator("[data-queue=label]")
    expect(queue).to_contain_text(f"{len(names)} left")
    # With nothing ticked FiftyOne tags the whole view, and a redrawn grid can miss a click.
    expect(app.tiles).to_have_count(len(names))
    app.tiles.first.locator("canvas[canvas-loaded=true]").wait_for()
    app.tick(app.tiles.first)
    expect(app.panel).to_contain_text("Decide on the 1 selected")
    app.page.click("[data-cy=action-tag-sample-labels]:visible")
    app.page.click("[data-cy=tagger-switch-sample]")
    app.page.fill("[data-cy=sample-tag-input]", "keep")
    app.press("Enter")
    app.page.click("[data-cy=button-Apply]")
    expect(queue).to_contain_text(f"{len(names) - 1} left")
    assert app.dataset().load_saved_view("Review: label looks wrong").values("name") == names[1:]
    app.page.click("[data-cy=action-toggle-sidebar]:visible")


def test_a_clusters_question_is_answered_for_all_its_items(api, app):
    items = app.items()
    sound = items[(items["label"] == "paper") & ~items["issues"].map(bool) & ~items["excluded"]]
    members = sound[sound["copy_group"].isna()].head(6)
    store = Store.open("app")
    before = store.items().loc[members["id"]]
    planted = before.assign(
        wrong_cluster="one", suggested_label="glass", issues=[["wrong_cluster"]] * 6
    )
    store.write(before, planted)
    app.page.reload()
    app.tab("Queues")
    app.panel.get_by_role("button", name="Is a cluster of 6 labelled paper").click()
    assert set(app.names_in_grid("really glass?")) == set(members.index)
    app.panel.locator(".wb-bulk").get_by_role("button", name="Accept").click()
    app.panel.get_by_role("button", name=re.compile("^Yes")).click()
    after = app.saved()
    assert set(after.index[after["log"].notna()]) == set(members.index)
    assert set(after.loc[members.index, "label"]) == {"glass"}
    store.write(planted, before)


def test_find_alike_starts_from_the_ticked_photo(api, app):
    first, *_ = app.open_queue(*DOUBTED)
    app.tick(app.tiles.first)
    app.button("Find alike").click()
    names = app.names_in_grid("most like the 1 that you chose")
    assert app.items().loc[names, "id"].tolist() == api.similar("app", [first])


def test_a_click_magnifies_only_the_photo_on_screen(app):
    app.open_queue(*DOUBTED)
    app.press("r")
    name = app.on_screen()
    app.reviewer.locator("img[data-item]").click()
    expect(app.reviewer.locator(".wb-zoomed")).to_have_count(1)
    app.press("ArrowRight")
    app.on_screen(other_than=name)
    expect(app.reviewer.locator(".wb-zoomed")).to_have_count(0)


@pytest.mark.parametrize("lost", ["request", "answer"])
def test_a_decision_outlasts_a_broken_connection_and_is_stored_once(api, app, lost):
    app.open_queue(*DOUBTED)
    app.press("r")
    name, broken = app.on_screen(), []

    def break_once(route):
        if broken or "set-aside" not in (route.request.post_data or ""):
            return route.fallback()
        broken.append(route.fetch() if lost == "answer" else route)
        return route.abort()

    app.page.route("**/operators/**", break_once)
    app.press("x")
    following = app.on_screen(other_than=name)
    assert app.saved().loc[name, "excluded"]
    app.page.unroute("**/operators/**")
    assert len(broken) == len(api.review("app", list=True).decisions) == 1
    app.press("z")
    assert app.on_screen(other_than=following) == name
    assert not app.saved().loc[name, "excluded"]


def test_fifty_quick_decisions_are_on_the_right_photos_after_a_restart(app):
    items = app.items().query("copy_group.isna() and unreadable.isna()")
    app.browsing.app.session.view = app.dataset().select(list(items["id"]))
    expect(app.says).to_contain_text("A view of your own.")
    expect(app.panel).to_contain_text(f"all {len(items)} in it")
    app.press("r")
    name = app.on_screen()
    numbered = app.reviewer.locator(".wb-numbered button").all_inner_texts()
    rng, made, undone = Random(0), [], 0
    while len(made) + undone < 60:
        if made and rng.random() < 0.2:
            app.press("z")
            undone += 1
            name = app.on_screen(other_than=name)
            assert name == made.pop()[0]
        key = rng.choice("kx12345")
        app.press(key)
        made.append((name, key))
        name = app.on_screen(other_than=name)
    assert undone >= 5 and len(made) >= 45
    app.saved()

    app.stop()
    app.start()
    after = app.items()
    assert set(after.index[after["log"].notna()]) == {name for name, _ in made}
    for name, key in made:
        label = numbered[int(key) - 1][1:].strip() if key.isdigit() else items.loc[name, "label"]
        tag = {"k": "keep", "x": "set-aside"}.get(key, "relabelled")
        assert after.loc[name, ["label", "tags"]].tolist() == [label, [tag]]
    app.tab("History")
    expect(app.panel.locator(".wb-entry .wb-name").first).to_have_text(made[-1][0])


def test_seventy_chinese_classes_are_grouped_by_bin(api, app, tmp_path):
    known = {one.chinese: one.bin for one in published_classes("huawei-2020")}
    classes = [*known, *(f"其它第{number}类" for number in range(70 - len(known)))]
    used = app.items().query("~excluded").sort_values("split")
    labels = [name for name, _ in zip(cycle(classes), used.index)]
    used[["path"]].assign(decision="relabel", label=labels).to_csv(tmp_path / "d.csv", index=False)
    api.review("app", tmp_path / "d.csv")
    api.train("app", model="spies:MeanColour", run="seventy")

    # It was trained while the page was open.
    app.page.evaluate("window.dispatchEvent(new Event('focus'))")
    app.tab("Errors")
    app.panel.get_by_label("Run", exact=True).select_option("seventy")
    rows = app.panel.locator(".wb-matrix th[scope=row]")
    expect(rows).to_have_count(70)
    bins = [known.get(name) for name in rows.all_inner_texts()]
    order = ["kitchen", "recyclable", "hazardous", "other", None]
    assert bins == sorted(bins, key=order.index)
    app.button("Enlarge").click()
    expect(app.page.get_by_role("dialog").locator("th[scope=col]")).to_have_count(70)
    app.press("Escape")
    app.button("recyclable").click()
    expect(rows).to_have_count(bins.count("recyclable"))
    wrong = app.panel.locator(".wb-wrong").last
    truth, answer = (wrong.get_attribute(f"data-{side}") for side in ("truth", "answer"))
    app.panel.get_by_placeholder("Find a class").fill(truth)
    cell(app, truth, answer).click()
    expect(app.says).to_contain_text(re.compile(f"Run seventy. .* of {truth} taken for {answer}"))
    expect(app.tiles.first).to_contain_text(answer)
    app.panel.get_by_label("Run", exact=True).select_option("probe")
    expect(app.says).to_contain_text("Run probe.")


def test_fiftyones_own_evaluation_has_the_test_items(api, app):
    count = api.evaluate("app", run="probe").count
    app.page.locator("[data-cy=new-panel-btn]").first.click()
    app.page.get_by_text("Model Evaluation").click()
    app.page.get_by_role("button", name=re.compile("Classification eval_probe")).click()
    expect(app.page.get_by_role("row", name=re.compile("^Support"))).to_contain_text(str(count))


def test_the_plugin_fetches_nothing_from_the_network(app):
    bundle = next(url for url in reversed(app.requests) if "bundle.js" in url)
    assert not re.search("https?:|innerHTML", app.page.request.get(bundle).text())
    hosts = {url.split("/")[2] for url in app.requests if url.startswith("http")}
    # FiftyOne's own page asks for its fonts, and works without them.
    assert {host for host in hosts if "127.0.0.1" not in host} <= {"fonts.googleapis.com"}
