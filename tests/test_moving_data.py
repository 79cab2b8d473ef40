"""More sources, moved sources, class folders for other programs, and portable copies."""

import shutil

import fiftyone as fo
import numpy as np
import pytest
import timm.data
from PIL import Image
from torchvision.datasets import ImageFolder

from helpers import cli, drawing, edit, encoded, sample, voc, write, write_images
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder
from wastebench.demo.drawing import SHAPES


def test_more_sources_in_one_dataset(api, tmp_path, name, table):
    first, second = tmp_path / "may/photos", tmp_path / "june/photos"
    for seed, folder in enumerate(
        [first / "glass", first / "paper", second / "Glass", second / "metal"]
    ):
        write(folder / f"{seed}.jpg", encoded(drawing(list(SHAPES)[seed], seed)))
    api.ingest(first, name=name)
    with pytest.raises(WastebenchError, match="--add"):
        api.ingest(second, name=name)
    api.ingest(second, name=name, add=True)
    assert api.ingest(first, name=name).missing == 0
    assert table(name).groupby("source")["label"].agg(sorted).to_dict() == {
        "photos": ["glass", "paper"],
        "photos-2": ["glass", "metal"],
    }
    assert api.split(name, ratio="8:2", hold_out="source=photos-2").counts == {
        "train": 2,
        "test": 2,
    }


def test_a_moved_source_is_named_and_relinked(api, photos, name, table, tmp_path, monkeypatch):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
    api.ingest(photos, name=name)
    edit(name, "metal/metal9.jpg", label="glass")
    before = table(name)
    moved = photos.rename(tmp_path / "elsewhere")
    (moved / "paper/paper9.jpg").rename(moved / "paper/renamed.jpg")
    (moved / "glass/glass9.jpg").unlink()
    shutil.rmtree(cache_folder())

    assert "wastebench relink" in cli("taxonomy", name).stderr
    for call in (lambda: api.audit(name), lambda: api.ingest(moved, name=name)):
        with pytest.raises(WastebenchError, match="relink"):
            call()
    with pytest.raises(WastebenchError, match="None of the photos"):
        api.relink(name, write_images(tmp_path / "wrong", "a/1.jpg"))
    result = api.relink(name, moved)
    assert (result.relinked, result.not_found) == (len(before) - 1, ["glass/glass9.jpg"])
    item = sample(name, "metal/metal9.jpg")
    assert (item.filepath, item.ground_truth.label) == (str(moved / "metal/metal9.jpg"), "glass")
    again = api.ingest(moved, name=name)
    assert (again.added, again.changed, again.missing) == (0, 0, 1)


def test_class_folders_load_in_torchvision_and_timm(api, job, table, tmp_path):
    out = api.export(job.dataset, tmp_path / "out").path
    rows = table(job.dataset)
    for part in ("train", "val", "test"):
        expected = rows[rows["split"] == part]["label"].value_counts().sort_index()
        assert np.bincount(ImageFolder(out / part).targets).tolist() == expected.tolist()
    assert len(timm.data.create_dataset("", str(out), split="train")) == job.split.counts["train"]
    with pytest.raises(WastebenchError, match="already has files"):
        api.export(job.dataset, out)


def test_exported_folders_are_plain_and_keep_one_numbering(api, tmp_path, name):
    source = write_images(tmp_path / "in", *(f"{n}.jpg" for n in range(3)))
    exif = Image.Exif()
    exif[0x0112] = 6
    write(source / "turned.jpg", encoded(Image.new("RGB", (60, 20), "red"), exif=exif))
    write(source / "clear.png", encoded(Image.new("RGBA", (30, 30)), "PNG"))
    rows = [
        "0.jpg,../up,train",
        "1.jpg,a:b,train",
        "2.jpg,a?b,train",
        "turned.jpg,a?b,test",
        "clear.png,a?b,test",
    ]
    api.run(write(source / "list.csv", "\n".join(["file,label,split", *rows])), name=name)
    result = api.export(name, tmp_path / "out")
    train, test = (
        ImageFolder(tmp_path / "out" / part, allow_empty=True) for part in ("train", "test")
    )
    assert train.classes == test.classes == ["_._up", "a_b", "a_b-2"]
    assert "allow_empty=True" in result.notes[0]
    assert (test[0][0].getpixel((3, 3)), test[1][0].size) == ((255, 255, 255), (20, 60))


@pytest.mark.parametrize("packed", [False, True])
def test_a_portable_copy_restores_elsewhere(
    api, photos, name, table, tmp_path, monkeypatch, packed
):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "first home"))
    boxes = write_images(tmp_path / "boxes", "scene.jpg")
    write(boxes / "scene.xml", voc(("metal", 5, 5, 40, 40)))
    api.ingest(boxes, name=name)
    api.run(photos, name=name, add=True)
    edit(name, "metal/metal9.jpg", label="glass", tags=["keep"])
    theirs = fo.load_dataset(name, reload=True)
    theirs.set_values("note", ["mine"] * len(theirs))
    theirs.save_view("my view", theirs.limit(3))
    before, figures = table(name), api.evaluate(name)
    photo = shutil.copy(photos / "glass/glass9.jpg", tmp_path)
    prediction = api.predict(name, photo)

    copy = api.export(name, tmp_path / "copy", format="portable").path.rename(tmp_path / "carried")
    with pytest.raises(WastebenchError, match="already a dataset"):
        api.ingest(copy)
    api.delete(name)
    for gone in (photos, boxes, tmp_path / "first home"):
        shutil.rmtree(gone)
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "second home"))
    api.ingest(shutil.make_archive(copy, "zip", tmp_path, "carried") if packed else copy)

    def comparable(rows):
        return rows.drop(columns="path").astype(str).reset_index(drop=True)

    assert comparable(table(name)).equals(comparable(before))
    assert api.evaluate(name) == figures
    assert api.predict(name, photo) == prediction
    restored = fo.load_dataset(name, reload=True)
    assert (restored.distinct("note"), len(restored.load_saved_view("my view"))) == (["mine"], 3)
    assert restored.app_config.modal_media_field == "whole_photo"
    assert restored.has_evaluation("eval_probe")
    assert all(Image.open(path).size for path in restored.values("filepath"))
    assert api.train(name).run == "probe-2"
