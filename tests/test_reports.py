"""What a report says and how it looks, with classes in several bins and in none."""

import csv
import json
from dataclasses import replace

import pandas as pd
import pytest

from helpers import drawing, encoded, write
from wastebench.datasets.curation.overview import dataset_warnings, run_warnings
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.evaluation.report import close_looks
from wastebench.models.history import History

# Two classes look alike, so that there are mistakes. The last has test photos only.
LOOKS = {
    "glass": "glass",
    "paper": "paper",
    "widget": "paper",
    "battery": "metal",
    "蛋壳": "plastic",
}
BINS = "from,bin\nglass,recyclable\npaper,recyclable\nbattery,hazardous\n蛋壳,kitchen\n"
MODEL = "spies:MeanColour"


@pytest.fixture(scope="module")
def mixed(api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for label, look in LOOKS.items():
        for seed in range(4 if label == "蛋壳" else 10):
            photo = encoded(drawing(look, f"{label}{seed}"))
            write(folder / f"in/{'test' if seed < 4 else 'train'}/{label}/{label}{seed}.jpg", photo)
    api.ingest(folder / "in", name=folder.name, taxonomy=write(folder / "bins.csv", BINS))
    api.train(folder.name, model=MODEL, run="colour")
    return api.report(folder.name, out=folder / "out")


def rows_of(report, table):
    return list(csv.DictReader((report.files / f"{table}.csv").open(encoding="utf-8-sig")))


def test_guessing_stands_beside_each_accuracy_and_the_bins_say_what_they_leave_out(mixed):
    text, slices = mixed.markdown.read_text("utf-8"), json.loads(mixed.json.read_bytes())["slices"]
    assert "**20.0% by guessing**" in text
    assert slices["right_bin"]["baseline"] == 8 / 16
    assert "of 16. Always guessing the largest bin would score 50.0%." in text
    assert "This leaves out 4 of the 20 test items. No bin is known for widget." in text
    true_bins = [row["True \\ predicted"] for row in rows_of(mixed, "bins-confusion")]
    assert true_bins == ["kitchen", "recyclable", "hazardous"]
    assert "no bin" in slices["bins"]
    assert rows_of(mixed, "without-nearest")[0]["Largest class"] == "20.0%"


def test_a_class_without_training_photos_is_named(api, mixed):
    notes = " ".join(api.evaluate(mixed.dataset, run="colour").notes)
    assert "tested on 蛋壳 without a single training photo" in notes


def test_classes_stand_by_bin_and_a_cell_still_has_its_own_photos(mixed, page):
    order = ["蛋壳", "glass", "paper", "battery", "widget"]
    assert [row["Class"] for row in rows_of(mixed, "classes")][:5] == order
    page.goto(mixed.html.as_uri())
    assert page.locator("#matrix th[scope=row]").all_inner_texts() == order
    bins = page.locator("#matrix th[scope=rowgroup]").all_inner_texts()
    assert bins == ["kitchen", "recyclable", "hazardous", "no bin"]
    for cell in page.locator("#matrix button").all():
        cell.click()
        truth = order[int(cell.get_attribute("data-cell").split("-")[0])]
        names = page.locator("#cell small:not(h3 small)").all_inner_texts()
        assert [truth in name for name in names] == [True] * int(cell.inner_text())


def test_in_print_nothing_asks_for_a_click_and_the_means_come_once(mixed, page):
    page.goto(mixed.html.as_uri())
    page.emulate_media(media="print")
    assert "Click" not in page.inner_text("main")
    assert (
        page.locator("#classes tbody .total").count()
        == page.locator("#classes .total").count()
        == 2
    )


def test_a_right_answer_is_not_called_a_mistake(api, mixed, table, page):
    right = table(mixed.dataset).query("split == 'test' and label == pred_colour")["path"].iloc[0]
    page.goto(api.report(mixed.dataset, run="colour", explain=right).html.as_uri())
    text = page.inner_text("#close")
    assert "rightly named" in text
    assert not any(word in text for word in ("mistake", "wrong", "→"))


def test_a_busy_machine_keeps_its_heat_maps_and_a_slow_model_says_why_not(api, mixed, monkeypatch):
    busy = History(parameters=22_000_000, latency_ms=900)
    assert close_looks._is_quick(busy)
    assert not close_looks._is_quick(replace(busy, parameters=300_000_000))
    assert "heat maps are left out" not in mixed.html.read_text("utf-8")
    monkeypatch.setattr(close_looks, "_MOST_LATENCY_MS", 0)
    assert "heat maps are left out" in api.report(mixed.dataset, run="colour").html.read_text(
        "utf-8"
    )


def test_on_a_phone_no_word_breaks_and_a_comparisons_photos_have_names(api, mixed, table, page):
    rows = table(mixed.dataset).query("split == 'test'")
    answers = pd.DataFrame({"path": rows["path"], "prediction": "battery"})
    answers.to_csv(file := mixed.files.parent / "answers.csv")
    api.import_predictions(mixed.dataset, file, run="constant")
    compared = api.compare(mixed.dataset, run=["colour", "constant"])
    page.set_viewport_size({"width": 360, "height": 800})
    for html in (mixed.html, compared.report.html):
        page.goto(html.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        photos = page.locator("figure:has(figcaption) img").all()
        assert min(one.bounding_box()["width"] for one in photos) > 140
    names = page.locator("#differences figcaption small").all_inner_texts()
    assert set(names) == {f"test/{name}" for name in rows.index[rows["pred_colour"] != "battery"]}


def test_many_overlaps_are_one_warning_and_a_run_gets_only_its_own(mixed):
    items = current_items(Store.open(mixed.dataset))
    overlaps = [(a, b, 0.2) for a in LOOKS for b in LOOKS if a < b] + [("paper", "widget", 0.5)]
    (warning,) = [one for one in dataset_warnings(items, overlaps) if "overlap" in one]
    assert warning.startswith("paper and widget overlap")
    assert warning.endswith("and 6 more.")
    assert "蛋壳" not in " ".join(run_warnings(items, overlaps, "class", ["glass", "paper"]))
    assert "paper" not in " ".join(run_warnings(items, overlaps, "major", None))


def test_a_run_on_bins_has_one_matrix_in_the_bins_order(api, mixed, tmp_path):
    api.taxonomy(mixed.dataset, write(tmp_path / "more.csv", "from,bin\nwidget,other\n"))
    try:
        api.train(mixed.dataset, model=MODEL, level="major", run="bins")
        report = api.report(mixed.dataset, run="bins")
    finally:
        api.taxonomy(mixed.dataset, write(tmp_path / "bins.csv", BINS), reset=True)
    assert not (report.files / "bins-confusion.csv").exists()
    header = list(rows_of(report, "confusion")[0])
    assert header[1:] == ["kitchen", "recyclable", "hazardous", "other"]
    assert "蛋壳" not in report.markdown.read_text("utf-8")


def test_under_folds_a_heat_map_is_from_the_model_that_held_the_photo_out(api, mixed, page):
    api.split(mixed.dataset, folds=2)
    api.train(mixed.dataset)
    page.goto(api.report(mixed.dataset).html.as_uri())
    assert "From the model that held out fold" in page.inner_text("#close")
    api.train(mixed.dataset, model=MODEL)
    page.goto(api.report(mixed.dataset).html.as_uri())
    assert "the kept one has trained on this photo" in page.inner_text("#close")
