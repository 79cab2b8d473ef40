"""Reviewing in the App. test_app.py runs these tests, and has their fixtures."""

import re
from random import Random

import pytest
from playwright.sync_api import expect

from helpers import edit
from wastebench.datasets.store.dataset import Store

MARKUP = "<img src=x onerror=alert(1)>"
DOUBTED, CONFLICT = ("label", "label looks wrong"), ("label_conflict", "different labels")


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
