"""The App's Errors tab. test_app.py runs these tests, and has their fixtures."""

import re
from itertools import combinations

import pandas as pd
import psutil
from playwright.sync_api import expect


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
