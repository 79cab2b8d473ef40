"""From public photos to a site's own. The tests share one dataset, and go on from each other."""

import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import fiftyone as fo
import pytest

from helpers import MATERIALS, cli_here, draw_into, edit, stored, write, write_images
from wastebench import WastebenchError

NAME = "own-site"


def material(path):
    return MATERIALS[int(Path(path).stem.removeprefix("IMG_")) // 20]


def truth(path):
    """This site sorts metal with its glass, and the public photos do not."""
    return "paper" if material(path) == "paper" else "glass"


def label(api, picked, folder, name=NAME):
    lines = "".join(f"{path},{truth(path)}\n" for path in picked.paths)
    api.review(name, write(folder / "labels.csv", f"path,label\n{lines}"))


def parts(paths, name=NAME):
    items = stored(name)
    by_file = items["split"].set_axis([Path(path).name for path in items["path"]])
    return by_file[[Path(path).name for path in paths]].tolist()


@pytest.fixture(scope="module")
def site(api, plain_photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for kind in MATERIALS:
        draw_into(folder / "line", kind, range(200, 220), folder=".")
    for number, photo in enumerate(sorted((folder / "line").iterdir())):
        photo.rename(photo.with_stem(f"IMG_{number:04}"))
    api.ingest(plain_photos, name=NAME)
    api.train(NAME, run="public")
    api.ingest(folder / "line", name=NAME, add=True)
    drawn = api.pick(NAME, test=True, count=24)
    waiting = stored(NAME)
    label(api, drawn, folder)
    first = api.pick(NAME, count=15)
    label(api, first, folder)
    trained = api.train(NAME, run="first")
    return SimpleNamespace(
        folder=folder, drawn=drawn, waiting=waiting, first=first, trained=trained
    )


def test_picks_train_and_the_draw_is_held_out_and_labelled_blind(site):
    assert parts(site.first.paths) == ["train"] * 15
    assert parts(site.drawn.paths) == site.drawn.parts
    assert site.drawn.parts.count("test") == site.drawn.parts.count("val") == 12
    queue = site.waiting[["picked" in issues for issues in site.waiting["issues"]]]
    assert set(queue["path"]) == set(site.drawn.paths)
    assert queue["suggested_label"].isna().all()


def test_a_training_says_how_the_sites_test_items_fare_before_and_after(api, site, tmp_path):
    found = site.trained.site
    tests = [
        p for p, part in zip(site.drawn.paths, site.drawn.parts, strict=True) if part == "test"
    ]
    for one, run, labels in zip(found.curve, ("public", "first"), (0, 15), strict=True):
        right = [it.label == truth(it.path) for it in api.predict(NAME, *tests, run=run)]
        assert (one.run, one.labels, one.count, one.accuracy) == (run, labels, 12, sum(right) / 12)
    assert found.after.accuracy > found.before.accuracy
    assert found.headline() in cli_here("train", NAME)
    gated = api.evaluate(NAME, run="public", min_accuracy=0.5)
    assert [(gate.count, gate.value) for gate in gated.gates] == [(12, found.before.accuracy)]
    report = api.report(NAME, out=tmp_path)
    assert len(json.loads(report.json.read_text())["site"]["curve"]) == 2
    assert "Accuracy against labels spent" in report.html.read_text()


def test_abstaining_and_impact_rest_on_the_sites_items(api, site, tmp_path):
    for run in ("public", "first"):
        assert (
            api.predictor(NAME, run=run, abstain=0.5).rests_on == "the site's 12 validation items"
        )
    assert "12 validation items" in api.predictor(NAME, abstain=0.9).lacking

    noise = write_images(tmp_path / "noise", "a.jpg", "b.jpg")
    metal = [path for path in (site.folder / "line").iterdir() if material(path) == "metal"]
    found = api.impact(NAME, noise, *metal, run="public")
    assert found.site_test_items == 12 and found.unfamiliar >= 2
    assert found.count + found.unfamiliar == 22
    # The public run calls these metal, and the site's test items show that they count as glass.
    assert "metal" not in [one.name for one in found.classes]
    nothing = api.impact(NAME, noise)
    assert (nothing.count, nothing.unfamiliar, nothing.savings) == (0, 2, [])


def test_an_edited_test_label_leaves_the_original_figure_beside_it(api, site):
    item = site.drawn.items[site.drawn.parts.index("test")]
    api.review(NAME, [item], "relabel", label="metal")
    *_, note = api.evaluate(NAME, run="first").site.notes
    assert (
        f"original labels and items, it is right on {site.trained.site.after.accuracy:.1%}" in note
    )
    api.review(NAME, undo=True)


def test_waiting_picks_come_first_and_a_sheet_takes_their_labels(api, site):
    sheet = site.folder / "sheet.csv"
    first = json.loads(cli_here("pick", NAME, "--count", 2, "--json"))["paths"]
    more = api.pick(NAME, count=3, out=sheet)
    assert (more.paths[:2], more.added) == (first, 1)
    assert not set(more.paths) & {*site.first.paths, *site.drawn.paths}
    queue = fo.load_dataset(NAME, reload=True).load_saved_view("Review: picked for labelling")
    assert queue.values("id") == more.items

    header, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines())
    rows[0][header.index("label")] = "paper"
    write(sheet, "\n".join(map(",".join, [header, *rows])))
    with pytest.raises(WastebenchError, match="has been edited"):
        api.pick(NAME, out=sheet)
    assert api.review(NAME, sheet).decided == 1
    api.review(NAME, undo=True)
    assert api.pick(NAME, count=3).paths == more.paths


def test_no_later_split_or_edit_tests_a_pick(api, site):
    edit(NAME, site.first.items[0], split="test")
    assert parts(site.first.paths) == ["train"] * 15
    counts = api.split(NAME, folds=3).counts
    assert parts(site.first.paths) == ["train"] * 15
    api.train(NAME, run="folds")
    assert api.evaluate(NAME).count == sum(counts.values()) - counts["train"]
    api.split(NAME, hold_out="source=line")
    assert parts([*site.first.paths, *site.drawn.paths]) == ["train"] * 15 + site.drawn.parts


@pytest.mark.parametrize("way", ["moving files", "editing a list"])
def test_a_dataset_with_no_labels_gets_them_from_its_source(api, site, name, tmp_path, way):
    photos = shutil.copytree(site.folder / "line", tmp_path / "line")
    source, known = photos if way == "moving files" else tmp_path / "list.csv", {}

    def give(paths):
        known.update({Path(path).name: truth(path) for path in paths})
        if way == "moving files":
            for path in map(Path, paths):
                (photos / truth(path)).mkdir(exist_ok=True)
                path.rename(photos / truth(path) / path.name)
        else:
            rows = (f"line/{one.name},{known.get(one.name, '')}\n" for one in photos.iterdir())
            write(source, "path,label\n" + "".join(rows))
        api.ingest(source, name=name)

    give([])
    first = api.pick(name, count=8)
    assert set(map(material, first.paths)) == set(MATERIALS)
    give(first.paths)
    with pytest.raises(WastebenchError, match="pick NAME --test"):
        api.train(name)
    drawn = api.pick(name, test=True)
    give(drawn.paths)
    # A sample that is deleted and read again is still the picture that was picked.
    fo.load_dataset(name, reload=True).delete_samples(first.items)
    give([])
    api.split(name, ratio="1:9")
    assert parts([*first.paths, *drawn.paths], name) == ["train"] * 8 + drawn.parts
    assert not drawn.notes and stored(name)["label"].count() == 8 + len(drawn.paths)
