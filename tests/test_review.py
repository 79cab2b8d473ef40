"""The audit's findings, and reviewing them through the API."""

import shutil
from random import Random

import fiftyone as fo
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from helpers import drawing, encoded, write
from wastebench import WastebenchError
from wastebench.datasets.curation.findings.label import overlapping_classes

SPOILERS = {
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(6)),
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.12),
    "washed_out": lambda image: Image.blend(image, Image.new("RGB", image.size, "white"), 0.88),
    "blank": lambda image: Image.new("RGB", image.size, "#8899aa"),
    "tiny": lambda image: image.resize((40, 30)),
    "odd_shape": lambda image: image.resize((900, 120)),
}


def page_of_text():
    image = Image.new("RGB", (500, 400), "white")
    lines = "\n".join(f"Chapter {n}: what goes in which bin, and why" for n in range(14))
    ImageDraw.Draw(image).multiline_text((20, 20), lines, "black", font_size=20)
    return image


def having(rows, issue):
    return sorted(rows.index[rows["issues"].map(lambda found: issue in found)])


@pytest.fixture
def audited(api, photos, name):
    api.ingest(photos, name=name)
    api.audit(name)
    return name


def test_poor_and_off_topic_images_are_found_and_explained(api, photos, name, table):
    for seed, (flaw, spoil) in enumerate(SPOILERS.items()):
        write(
            photos / f"metal/{flaw}.jpg", encoded(spoil(drawing("metal", 500 + seed)), quality=95)
        )
    write(photos / "glass/text.jpg", encoded(page_of_text()))
    static = Image.frombytes("RGB", (40, 30), Random(0).randbytes(3600)).resize((384, 288), 0)
    write(photos / "glass/static.jpg", encoded(static))
    job = api.run(photos, name=name)
    rows = table(name)
    for flaw in SPOILERS:
        assert having(rows, flaw) == [f"metal/{flaw}.jpg"]
    strays = set(having(rows, "off_topic")) - {f"metal/{flaw}.jpg" for flaw in SPOILERS}
    assert strays == {"glass/static.jpg", "glass/text.jpg"}
    assert rows["issues"].map(len).equals(rows["reasons"].map(len))
    assert "It is only 40×30 pixels." in rows.loc["metal/tiny.jpg", "reasons"]
    assert "copy of glass/glass2.jpg" in rows.loc["glass/glass2_small.jpg", "reasons"][0]
    assert not rows.loc[[*strays, "metal/blurry.jpg"], "excluded"].any()
    assert "No part of it is sharp." in job.report.html.read_text(encoding="utf-8")
    queue = fo.load_dataset(name, reload=True).load_saved_view("Review: off topic")
    assert queue.values("off_topic_score") == sorted(queue.values("off_topic_score"), reverse=True)


def test_overlap_between_sources_and_leaks_in_a_given_split(api, tmp_path, name, table):
    for seed, place in enumerate(["a/train/glass/1", "a/train/paper/2", "a/test/metal/3"]):
        write(tmp_path / f"{place}.jpg", encoded(drawing(place.split("/")[2], seed)))
    write(tmp_path / "a/train/metal/4.jpg", encoded(drawing("metal", 2).reduce(2)))
    write(tmp_path / "b/glass/5.jpg", encoded(drawing("glass", 0), quality=40))
    for source in "ab":
        api.ingest(tmp_path / source, name=name, add=True)
    found = api.audit(name)
    rows = table(name)
    assert (having(rows, "overlap"), having(rows, "leak")) == (
        ["glass/1.jpg", "glass/5.jpg"],
        ["metal/4.jpg"],
    )
    assert "too few to learn and test, in glass, metal, paper" in found.warnings[0]


def test_overlapping_classes():
    labels = np.repeat([0, 1, 2], 40)
    predicted = np.where(np.arange(120) % 4 == 0, np.array([1, 0, 2])[labels], labels)
    assert overlapping_classes(labels, predicted, ["a", "b", "c"]) == [("a", "b", 0.25)]


def test_decisions_outlive_audits_and_are_not_asked_again(api, audited, photos, table):
    before = table(audited)
    kept, dropped, accepted, confirmed, *waiting = having(before, "label")
    api.review(audited, [kept], "keep")
    api.review(audited, [before.loc[dropped, "path"]], "set-aside")
    assert api.review(audited, [accepted, "metal/metal1.jpg"], "accept").skipped == 1
    api.review(audited, [confirmed], "relabel", label=before.loc[confirmed, "label"].upper())
    write(photos / "paper/new.jpg", encoded(drawing("paper", 321)))
    api.ingest(photos, name=audited)
    api.audit(audited)
    api.clean(audited)
    api.clean(audited, undo=True)

    after = table(audited)
    assert not {kept, dropped, accepted, confirmed} & set(having(after, "label"))
    assert set(waiting) & set(having(after, "label"))
    assert after["excluded_reason"].dropna().to_dict() == {
        dropped: "reviewer",
        "metal/download.jpg": "unreadable",
    }
    assert after.loc[accepted, "label"] == before.loc[accepted, "suggested_label"]
    assert after.loc[confirmed, "label"] == before.loc[confirmed, "label"]
    api.review(audited, [accepted, dropped], "forget")
    assert (
        table(audited)[["label", "excluded"]]
        .drop("paper/new.jpg")
        .equals(before[["label", "excluded"]])
    )
    with pytest.raises(WastebenchError, match="no such item"):
        api.review(audited, ["nothing.jpg"], "keep")


def test_the_original_is_kept_over_larger_padded_copies(api, tmp_path, name):
    photo = drawing("glass", 5)
    edits = {
        "original": photo,
        "a": ImageOps.pad(photo, (384, 400)),
        "b": ImageOps.pad(photo, (520, 288), color="white"),
        "c": photo.rotate(6, Image.Resampling.BICUBIC),
        "d": photo.copy(),
    }
    ImageDraw.Draw(edits["d"]).text((90, 250), "stock-photos.example", "red", font_size=22)
    for stem, image in edits.items():
        write(tmp_path / f"glass/{stem}.jpg", encoded(image, quality=80 if image is photo else 95))
    api.ingest(tmp_path, name=name)
    assert api.clean(name).newly_excluded == [f"glass/{stem}.jpg" for stem in "abcd"]


@pytest.mark.parametrize("part", ["train", None])
def test_the_best_picture_is_kept_on_the_held_out_side(api, tmp_path, name, table, part):
    for seed, place in enumerate(["train/glass/1", "train/metal/2", "val/metal/3", "val/glass/4"]):
        small = drawing(place.split("/")[1], seed).resize((224, 224))
        write(tmp_path / f"web/{place}.jpg", encoded(small))
    api.ingest(tmp_path / "web", name=name)
    api.clean(name)
    folder = tmp_path / ("web/train" if part else "studio")
    write(folder / "glass/original.jpg", encoded(drawing("glass", 3)))
    api.ingest(tmp_path / ("web" if part else "studio"), name=name, add=not part)
    assert api.clean(name).newly_excluded == ["val/glass/4.jpg"]
    api.split(name, given=True)
    assert table(name).loc["glass/original.jpg", "split"] == "val"


def test_relabelling_an_item_does_not_put_it_in_conflict_with_its_copy(api, audited, table):
    api.clean(audited)
    api.review(audited, ["glass/glass2.jpg"], "relabel", label="plastic")
    api.clean(audited)
    pair = table(audited).loc[["glass/glass2.jpg", "glass/glass2_small.jpg"]]
    assert pair["excluded_reason"].fillna("").tolist() == ["", "copy"]


def test_setting_aside_an_off_topic_image_takes_its_copies(api, photos, name, table):
    shutil.copy(
        write(photos / "glass/text.jpg", encoded(page_of_text())), photos / "glass/text2.jpg"
    )
    api.run(photos, name=name)
    assert having(table(name).filter(like="text", axis=0), "off_topic") == ["glass/text.jpg"]
    api.review(name, ["glass/text.jpg"], "set-aside")
    assert table(name).filter(like="text", axis=0)["excluded_reason"].tolist() == ["reviewer"] * 2


def test_labels_are_suggested_from_class_names_alone(api, tmp_path, name, table):
    things = {
        "cardboard": "cardboard box",
        "glass": "bottle",
        "paper": "sheet of paper",
        "metal": "易拉罐",
    }
    for material in things:
        for seed in range(3):
            write(tmp_path / f"in/{material}{seed}.jpg", encoded(drawing(material, seed)))
    api.ingest(tmp_path / "in", name=name, format="folders")
    assert api.audit(name).suggested == {}
    with pytest.raises(WastebenchError, match="--classes"):
        api.audit(name, suggest=True)
    api.audit(name, suggest=True, classes=list(things.values()))
    rows = table(name)
    assert rows["label"].isna().all()
    api.review(name, rows["path"].tolist(), "accept")
    assert sum(label == things[file[3:-5]] for file, label in table(name)["label"].items()) >= 10


def test_similar_puts_an_items_copy_first(api, audited):
    ids = api.similar(audited, ["glass/glass1.jpg"], count=2)
    names = fo.load_dataset(audited).select(ids, ordered=True).values("name")
    assert names == ["glass/glass1.jpg", "glass/glass1 (1).jpg"]
