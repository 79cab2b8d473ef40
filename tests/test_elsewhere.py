"""A run on another dataset."""

import json
import shutil

import pytest
from PIL import Image

from helpers import cli, draw_into, stored, write
from wastebench import WastebenchError


@pytest.fixture(scope="module")
def plant(api, job, drawn, tmp_path_factory):
    """Six new photos each of four classes, and copies of two training photos and one test photo."""
    root = tmp_path_factory.mktemp("plant")
    folders = {"玻璃": "glass", "Paper": "paper", "Dose": "metal", "荧光灯": "plastic"}
    for folder, material in folders.items():
        draw_into(root, material, range(400, 406), folder)
    glass = stored(job.dataset).query("label == 'glass' and copy_group.isna()")
    train, test = (glass["path"][glass["split"] == part].tolist() for part in ("train", "test"))
    shutil.copy(train[0], root / "玻璃/same.jpg")
    Image.open(train[1]).reduce(2).save(root / "玻璃/smaller.jpg")
    shutil.copy(test[0], root / "玻璃/tested.jpg")
    api.ingest(
        root, name="works", taxonomy=write(root.parent / "lamp.csv", "from,bin\n荧光灯,有害\n")
    )
    return root


def test_copies_of_training_photos_are_left_out_and_classes_are_matched(api, job, plant, tmp_path):
    found = api.evaluate(job.dataset, on="works")
    # Drawings are much alike, so a few more pass for other shots of a training object.
    assert {"玻璃/same.jpg", "玻璃/smaller.jpg"} <= set(found.shared_names)
    assert found.shared < 14 and found.level == "class"
    assert found.count + found.shared + sum(found.unmatched.values()) == 27
    assert found.matched == {"Paper": "paper", "玻璃": "glass"}
    assert set(found.unmatched) == {"Dose", "荧光灯"} and found.accuracy > 0.8
    lamps, count = found.unmatched["荧光灯"], found.count
    # The run has never seen a hazardous item, and that shows though their class is not scored.
    assert found.slices.right_bin.count == count + lamps
    assert sum(one.count for one in found.slices.hazardous_astray) == lamps

    table = write(tmp_path / "to.csv", "from,to,drop\nDose,metal,\ncardboard,paper,\n荧光灯,,yes\n")
    found = api.evaluate(job.dataset, on="works", taxonomy=table)
    assert (found.unmatched, found.renamed) == ({}, {"cardboard": "paper"})
    assert found.count > count
    assert "cardboard" not in found.classes and found.beats_guessing
    (transfer,) = api.robustness(job.dataset, on="works", taxonomy=table).transfers
    assert (transfer.by_class.accuracy, transfer.shared) == (found.accuracy, found.shared)


def test_a_result_no_better_than_guessing_is_said_and_fails_its_gate(api, job, plant, tmp_path):
    table = write(tmp_path / "to.csv", "from,to\n玻璃,metal\nDose,glass\n")
    report = api.robustness(job.dataset, on="works", taxonomy=table).report
    assert "no better than guessing" in report.html.read_text("utf-8")
    done = cli(
        *("evaluate", job.dataset, "--on", "works", "--taxonomy", table, "--json"),
        *("--min-accuracy", "50%", "--min-recall", "paper=0.1"),
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["passed"], result["beats_guessing"]) == (3, False, False)
    assert [gate["passed"] for gate in result["gates"]] == [False, True]


def test_edits_and_removed_training_photos_do_not_flatter(api, source, name, tmp_path):
    other = shutil.copytree(source, tmp_path / "other")
    for material in ("glass", "metal"):
        draw_into(tmp_path / "extra", material, range(500, 504))
    api.ingest(source, name=name)
    trained = api.train(name, model="spies:MeanColour")
    api.ingest(tmp_path / "extra", name=name, add=True)
    api.delete(name, source="source")
    for photo in other.glob("*/*"):
        Image.open(photo).save(photo, quality=80)
    api.ingest(other, name=f"{name}-other")
    found = api.evaluate(name, on=f"{name}-other")
    assert found.count == trained.counts["test"] == 42 - found.shared

    api.review(f"{name}-other", [f"glass/glass{n}.jpg" for n in range(14)], "set-aside")
    later = api.evaluate(name, on=f"{name}-other")
    assert later.count < found.count == later.on_original_labels.count
    for options, message in (({"on": name}, "another dataset"), ({"taxonomy": "english"}, "--on")):
        with pytest.raises(WastebenchError, match=message):
            api.evaluate(name, **options)
