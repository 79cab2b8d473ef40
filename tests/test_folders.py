import os
import unicodedata
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from helpers import encoded, sample, write, write_images
from wastebench import WastebenchError
from wastebench.datasets.taxonomy.names import bin_named
from wastebench.ingest import trashnet
from wastebench.ingest.sources import open_source


def listed(root, *names):
    listing = open_source(write_images(root, *names)).listing
    found = {str(entry.image.name): entry for entry in listing.entries}
    bins = {label: bin_named(bin) for label, bin in listing.bins.items()}
    return [
        (found[name].label, bins.get(found[name].label), found[name].given_split) for name in names
    ]


@pytest.mark.parametrize(
    "expected",
    [
        {"wrap/glass/1.jpg": ("glass", None, None), "wrap/paper/day1/1.jpg": ("paper", None, None)},
        {
            "green_glass/1.jpg": ("green_glass", None, None),
            "food_can/1.jpg": ("food_can", None, None),
        },
        {
            "厨余垃圾/苹果/1.jpg": ("苹果", "kitchen", None),
            "干垃圾/烟头/1.jpg": ("烟头", "other", None),
        },
        {
            "厨余垃圾/苹果/1.jpg": ("苹果", "kitchen", None),
            "厨余垃圾/香蕉/1.jpg": ("香蕉", "kitchen", None),
        },
        {
            "厨余垃圾_苹果/1.jpg": ("苹果", "kitchen", None),
            "Kitchen waste_pear/1.jpg": ("pear", "kitchen", None),
        },
        {
            "wet/shell/1.jpg": ("shell (kitchen)", "kitchen", None),
            "dry/shell/1.jpg": ("shell (other)", "other", None),
        },
        {
            "d/train/a/1.jpg": ("a", None, "train"),
            "d/valid/a/1.jpg": ("a", None, "val"),
            "d/test/1.jpg": (None, None, "test"),
        },
        {"a/train/1.jpg": ("a", None, "train"), "b/test/1.jpg": ("b", None, "test")},
        {
            "train/glass/1.jpg": ("glass", None, "train"),
            "test/Glass/1.jpg": ("glass", None, "test"),
            "train/glass/2.jpg": ("glass", None, "train"),
        },
        {
            "train/café/1.jpg": ("café", None, "train"),
            unicodedata.normalize("NFD", "test/café/1.jpg"): ("café", None, "test"),
        },
        {
            'it\'s "odd" 垃圾/a b.JPG': ('it\'s "odd" 垃圾', None, None),
            "loose.jfif": (None, None, None),
        },
    ],
)
def test_layouts(tmp_path, expected):
    assert listed(tmp_path, *expected) == list(expected.values())


def test_every_file_has_one_outcome(api, tmp_path, name):
    write_images(
        tmp_path, "10/a.jpg", "2/no-suffix", "__MACOSX/2/._a.jpg", ".ipynb_checkpoints/b.jpg"
    )
    for other in ("README.md", "2/.DS_Store", "2/Thumbs.db"):
        write(tmp_path / other, "text")
    write(tmp_path / "2/page.jpg", "<html>")
    (tmp_path / "2/gone.jpg").symlink_to(tmp_path / "nowhere")
    (tmp_path / "2/loop").symlink_to(tmp_path)
    found = api.ingest(tmp_path, name=name)
    assert (found.files.total, found.files.ingested, found.files.ignored) == (9, 2, 5)
    assert sorted(found.files.set_aside) == ["2/gone.jpg", "2/page.jpg"]
    assert list(found.classes) == ["2", "10"]
    assert api.ingest(tmp_path, name=name).missing == 0


def test_a_name_that_is_not_utf8_costs_only_that_file(api, tmp_path, name):
    write_images(tmp_path, "glass/1.jpg", "paper/1.jpg", "paper/2.jpg")
    (tmp_path / "paper/2.jpg").rename(tmp_path / os.fsdecode(b"paper/caf\xe9.jpg"))
    files = api.ingest(tmp_path, name=name).files
    assert (files.total, files.ingested) == (3, 2)
    assert "not UTF-8" in files.set_aside["paper/caf\\xe9.jpg"]


@pytest.mark.parametrize(
    ("file", "content", "folders"),
    [
        (
            "label.txt",
            "可回收物: 00\r\n塑料瓶: 00_03\r\n\r\n湿垃圾: 01\r\n蛋壳: 01_00".encode("gbk"),
            ("00_03", "01_00"),
        ),
        ("label.txt", "00 可回收物\n00_03 塑料瓶\n01 湿垃圾\n01_00 蛋壳", ("00/03", "01/00")),
        ("garbage_dict.json", '{"0": "可回收物_塑料瓶", "1": "厨余垃圾/蛋壳"}', ("0", "1")),
        ("classes.txt", "可回收物/塑料瓶\n厨余垃圾/蛋壳\n", ("00", "01")),
        ("classes.csv", "code;name;bin\n7;塑料瓶;recyclable\n9;蛋壳;wet", ("7", "9")),
    ],
)
def test_codes_with_a_label_file(tmp_path, file, content, folders):
    write(tmp_path / file, content)
    found = listed(tmp_path, *(f"{folder}/1.jpg" for folder in folders))
    assert found == [("塑料瓶", "recyclable", None), ("蛋壳", "kitchen", None)]


def test_a_label_file_that_counts_from_another_number_is_refused(tmp_path):
    write(tmp_path / "classes.txt", "glass\npaper\nmetal")
    with pytest.raises(WastebenchError, match="names no class 3"):
        listed(tmp_path, "1/a.jpg", "2/a.jpg", "3/a.jpg")


def test_what_a_browser_cannot_show_gets_a_display_copy(api, tmp_path, name):
    write(tmp_path / "a/scan.tif", encoded(Image.new("RGB", (60, 40), "red"), "TIFF"))
    write(tmp_path / "a/clear.png", encoded(Image.new("RGBA", (60, 40)), "PNG"))
    write(tmp_path / "a/phone.HEIC", Path(__file__).with_name("red.heic").read_bytes())
    write(tmp_path / "a/web.avif", encoded(Image.new("RGB", (60, 40), "red"), "AVIF"))
    api.ingest(write_images(tmp_path, "a/plain.jpg"), name=name)
    assert sample(name, "a/plain.jpg").filepath == str(tmp_path / "a/plain.jpg")
    for file in ("scan.tif", "phone.HEIC", "web.avif", "clear.png"):
        colour = (255, 255, 255) if file == "clear.png" else (255, 0, 0)
        with Image.open(sample(name, f"a/{file}").filepath, formats=["JPEG"]) as shown:
            assert shown.getpixel((5, 5)) == pytest.approx(colour, abs=5)


def test_bad_sources_make_no_dataset(api, tmp_path, name):
    write(tmp_path / "words/notes.txt", "text")
    write(tmp_path / "cut.zip", b"PK\3\4")
    with zipfile.ZipFile(tmp_path / "escape.zip", "w") as archive:
        archive.writestr("../escaped.jpg", "x")
    for source, message in [
        ("absent", "no folder or file"),
        ("words", "no images"),
        ("cut.zip", "cannot be unpacked"),
        ("escape.zip", "points outside"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.ingest(tmp_path / source, name=name)
    assert name not in [dataset.name for dataset in api.list_datasets()]


@pytest.mark.parametrize("lost", [0, 1])
def test_trashnet_by_name_comes_from_the_hub_and_is_counted(tmp_path, monkeypatch, lost):
    snapshot = tmp_path / "hub/datasets--garythung--trashnet/snapshots/abc"
    write(snapshot.parents[1] / "refs/main", "abc")
    snapshot.mkdir(parents=True)
    with zipfile.ZipFile(snapshot / "dataset-resized.zip", "w") as archive:
        archive.writestr("__MACOSX/dataset-resized/glass/._glass1.jpg", "x")
        for label, count in trashnet.CLASS_COUNTS.items():
            for number in range(count - lost * (label == "glass")):
                archive.writestr(f"dataset-resized/{label}/{label}{number}.jpg", "x")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.chdir(tmp_path)
    if lost:
        with pytest.raises(WastebenchError, match="500 in glass instead of 501"):
            open_source("trashnet")
    else:
        assert len(open_source("trashnet").listing.entries) == 2527
        assert len(open_source(write_images(Path("trashnet"), "a/1.jpg").name).listing.entries) == 1
