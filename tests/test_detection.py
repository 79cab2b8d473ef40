"""A reading must explain the source's files, and no class is invented."""

import json
import pickle
import sqlite3
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import MATERIALS, encoded, listing_of, read, voc, write, write_images
from wastebench import WastebenchError
from wastebench.ingest import readers, registry
from wastebench.ingest.layout import read_layout

STEMS = [f"IMG_{number:04}" for number in range(6)]
LABELS = dict(zip(STEMS, MATERIALS * 2, strict=True))


def sidecars(suffix, text):
    def write_all(root):
        for stem, label in reversed(LABELS.items()):
            first = write(root / f"ann/{stem}{suffix}", text.replace("LABEL", label))
        return first

    return write_all


def one_file(name, line, head=""):
    lines = [line.replace("STEM", stem).replace("LABEL", it) for stem, it in LABELS.items()]
    return lambda root: write(root / name, head + "\n".join(lines))


def database(root):
    with sqlite3.connect(root / "project.db") as connection:
        connection.execute("create table photos (file, kind)")
        connection.executemany("insert into photos values (?, ?)", LABELS.items())
    connection.close()
    return root / "project.db"


def array(name, values):
    return lambda root: np.save(root / name, np.array(values)) or root / name


UNSUPPORTED = {
    "supervisely": sidecars(".jpg.json", '{"objects": [{"classTitle": "LABEL"}]}'),
    "kitti": sidecars(".txt", "LABEL 0 0 0 10 10 50 40 0 0 0 0 0 0 0"),
    "visdrone": sidecars(".txt", "10,10,40,30,1,4,0,0"),
    "yolo in pixels": sidecars(".txt", "0 30 20 40 30"),
    "anything": sidecars("_regions.xyz", "LABEL"),
    "createml": lambda root: write(
        root / "export.json",
        json.dumps([{"image": f"{it}.jpg", "annotations": []} for it in STEMS]),
    ),
    "sagemaker": one_file("output.manifest", '{"source-ref": "s3://b/STEM.jpg", "job": "LABEL"}'),
    "yaml": one_file("sorted.yaml", "STEM: LABEL"),
    "keras yolo": one_file("_annotations.txt", "STEM.jpg 10,10,50,40,0 5,5,9,9,1"),
    "retinanet": one_file("boxes.csv", "STEM.jpg,10,10,50,40,LABEL"),
    "captions": one_file("captions.txt", "STEM.jpg some LABEL lying on a white table"),
    "dlib": one_file("set.xml", "<image file='STEM.jpg'/>", head="<dataset>"),
    "pickle": lambda root: write(root / "meta.pkl", pickle.dumps(LABELS)),
    "sqlite": database,
    "names in an array": array("x.npy", STEMS),
    "labels by id": lambda root: write(root / "meta.json", json.dumps(dict(enumerate(MATERIALS)))),
    "labels by order": array("imagelabels.npy", [0, 1, 2] * 2),
}


@pytest.mark.parametrize("folders", [["images"], ["belt"], ["site_a", "site_b"]], ids="+".join)
@pytest.mark.parametrize("format", UNSUPPORTED)
def test_a_format_with_no_reader_is_named_and_gives_no_class(tmp_path, format, folders):
    write_images(
        tmp_path, *(f"{folders[at % len(folders)]}/{it}.jpg" for at, it in enumerate(STEMS))
    )
    labels = UNSUPPORTED[format](tmp_path)
    with pytest.raises(WastebenchError, match=f"{labels.name}.*--format folders"):
        read(tmp_path)
    assert {label for _, label, _ in read(tmp_path, format="folders")} == set(folders)


def test_unread_labels_stop_even_true_class_folders(tmp_path):
    write_images(tmp_path, *(f"{label}/{stem}.jpg" for stem, label in LABELS.items()))
    UNSUPPORTED["supervisely"](tmp_path)
    with pytest.raises(WastebenchError, match="pair with 6 of the 6 photos"):
        read(tmp_path)


@pytest.mark.parametrize("classes", [["glass", "paper"], ["cat", "dog"]])
def test_unrelated_files_beside_class_folders_are_only_listed(tmp_path, classes):
    names = [f"{classes[number % 2]}/{number}.jpg" for number in range(1, 11)]
    write_images(tmp_path, *names)
    write(tmp_path / "prices.csv", "week,type,price\n1,bale,2\n2,loose,3\n3,bale,4\n")
    write(tmp_path / "labels.json", json.dumps({name: at for at, name in enumerate(classes)}))
    write(tmp_path / "SHA256SUMS", "\n".join(f"0f  {name}" for name in names))
    for name in names:
        write((tmp_path / name).with_suffix(".xmp"), "<x/>")
    listing = listing_of(tmp_path)
    assert listing.classes == set(classes)
    assert listing.notes == ["Not read: labels.json, prices.csv."]


def test_a_table_that_numbers_its_rows_does_not_label_numbered_photos(tmp_path):
    write_images(tmp_path, "glass/1.jpg", "glass/2.jpg", "paper/3.jpg")
    write(tmp_path / "stock.csv", "id,type\n1,bale\n2,loose\n3,bale\n")
    assert listing_of(tmp_path).classes == {"glass", "paper"}


def test_a_column_of_json_is_not_passed_over_for_folders_of_sites(tmp_path):
    write_images(tmp_path, "north/1.jpg", "south/2.jpg")
    write(tmp_path / "via.csv", 'filename,region\n1.jpg,"{""t"": 1}"\n2.jpg,"{""t"": 2}"')
    with pytest.raises(WastebenchError, match=r"via\.csv.*--format folders"):
        read(tmp_path)


def test_lists_of_bare_names_give_class_folders_their_split(tmp_path):
    write_images(tmp_path, "images/glass/a1.jpg", "images/paper/a2.jpg")
    write(tmp_path / "meta/train.txt", "glass/a1")
    write(tmp_path / "meta/test.txt", "paper/a2")
    assert [row[1:] for row in read(tmp_path)] == [("glass", "train"), ("paper", "test")]


def test_the_reading_that_explains_far_more_is_taken(tmp_path):
    for number in range(12):
        write_images(tmp_path, f"{number % 2}/img_{number}.jpg")
        write(tmp_path / f"{number % 2}/img_{number}.txt", f"img_{number}.jpg, {number % 2}")
    write(tmp_path / "stray.txt", "img_3.jpg, 7")
    listing = listing_of(tmp_path)
    assert (listing.format, listing.notes) == ("huawei-2019", ["Not read: stray.txt."])


def test_a_few_annotations_do_not_outweigh_class_folders(tmp_path):
    write_images(tmp_path, *(f"{MATERIALS[n % 3]}/{n}.jpg" for n in range(12)))
    write(tmp_path / "glass/0.xml", voc(("lid", 1, 1, 9, 9)))
    assert listing_of(tmp_path).classes == set(MATERIALS)
    for number in (3, 6, 9):
        write(tmp_path / f"glass/{number}.xml", voc(("lid", 1, 1, 9, 9)))
    with pytest.raises(WastebenchError, match=r"--format voc \(4 items.*--format folders \(12"):
        read(tmp_path)


def test_two_formats_that_say_the_same_are_not_ambiguous(tmp_path):
    write_images(tmp_path, "a.jpg")
    write(tmp_path / "a.xml", voc(("can", 26, 19, 38, 29)))
    write(tmp_path / "a.txt", "0 0.5 0.5 0.2 0.2")
    write(tmp_path / "classes.txt", "can")
    assert read(tmp_path) == [("a.jpg", "can", None)]


def test_a_second_format_for_other_photos_is_not_passed_over(tmp_path):
    write_images(tmp_path, *(f"{stem}.jpg" for stem in STEMS))
    for stem in STEMS[:4]:
        write(tmp_path / f"{stem}.xml", voc(("can", 1, 1, 9, 9)))
    for stem in STEMS[4:]:
        write(tmp_path / f"{stem}.regions", "can")
    with pytest.raises(WastebenchError, match=r"2 of the 6 photos.*IMG_0004\.regions"):
        read(tmp_path)


@pytest.mark.parametrize(
    "expected",
    [
        {"images": (None, None)},
        {"raw_data/batch_1": (None, None), "raw_data/batch_2": (None, None)},
        {"glass": ("glass", None), "paper": ("paper", None), "unlabeled": (None, None)},
        {"glass/images": ("glass", None), "images/paper": ("paper", None)},
        {"glass_images": ("glass_images", None), "paper_images": ("paper_images", None)},
        {"w/a": ("a", None), "w/b": ("b", None), "w/w/a": ("a", None), "W/w/b": ("b", None)},
        {"a": ("a", None), "b": ("b", None), "copy/a": ("a", None), "copy/b": ("b", None)},
        {
            "seg_train/seg_train/a": ("a", "train"),
            "seg_test/seg_test/a": ("a", "test"),
            "seg_new/seg_new": (None, None),
        },
        {"Training Set (80%)/a": ("a", "train"), "2_WasteValidation/a": ("a", "val")},
        {"垃圾训练集/a": ("a", "train"), "测试数据/a": ("a", "test")},
        {"DATASET/TRAIN/O": ("O", "train"), "dataset/DATASET/TEST/O": ("O", "test")},
        {"train/images": (None, "train"), "test_images": (None, "test")},
        {"train/a": ("a", None), "train/b": ("b", None)},
        {
            "test tube": ("test tube", None),
            "toy train": ("toy train", None),
            "a": ("a", None),
            "b": ("b", None),
        },
        {"can_train": ("can", "train"), "jar_train": ("jar", "train"), "can_test": ("can", "test")},
        {f"{top}/{it}": (it, None) for top in ("original", "small_256") for it in MATERIALS},
        {f"{top}/{it}": (top, None) for top in ("bottle", "cup") for it in MATERIALS},
    ],
)
def test_which_folder_names_the_class(expected):
    layout = read_layout(tuple(path.split("/")) for path in expected)
    found = {
        "/".join(path): (next(iter(names), None), layout.parts.get(path))
        for path, names in layout.names.items()
    }
    assert found == expected


@given(st.lists(st.sampled_from(["wrap", "data", "Images", "v2"]), max_size=3), st.booleans())
def test_wrappers_never_change_classes_or_parts(wrappers, is_doubled):
    paths = [(part, label) for part in ("train", "test") for label in ("a", "b")]
    layout = read_layout((*wrappers, *[part] * (1 + is_doubled), label) for part, label in paths)
    assert [(layout.parts[path], *names) for path, names in layout.names.items()] == paths


def test_a_list_finds_its_photos_in_a_doubled_download(tmp_path):
    photo = encoded(Image.new("RGB", (8, 8)))
    for tree in ("Garbage/Garbage", "garbage/Garbage"):
        for label in ("glass", "paper"):
            write(tmp_path / f"{tree}/{label}/{label}1.jpg", photo)
    write(tmp_path / "one-indexed-files-notrash_train.txt", "glass1.jpg 1")
    write(tmp_path / "one-indexed-files-notrash_test.txt", "paper1.jpg 2")
    assert [row[1:] for row in read(tmp_path)] == [("glass", "train"), ("paper", "test")]


@pytest.mark.parametrize(
    "pattern",
    ["{}_{}", "{}{}", "{}.{}", "{} ({})", "{1}_{0}", "IMG_{1}_{0}", "belt_{1}_{0}", "{}_a3f9c{}"],
)
def test_the_class_in_the_files_name(tmp_path, pattern):
    classes = ["green-glass", "paper"]
    write_images(tmp_path, *(f"all/{pattern.format(it, n)}.jpg" for it in classes for n in (1, 2)))
    listing = listing_of(tmp_path)
    assert Counter(entry.label for entry in listing.entries) == dict.fromkeys(classes, 2)


def test_a_wrapper_that_mentions_waste_does_not_hide_the_files_classes(tmp_path):
    write_images(tmp_path, *(f"Trash_Photos/{it}_{n}.jpg" for it in MATERIALS for n in (1, 2)))
    assert listing_of(tmp_path).classes == set(MATERIALS)


def test_names_that_may_not_be_classes_are_only_offered(tmp_path):
    write_images(tmp_path, *(f"photos/{it}_{n}.jpg" for it in ("north", "south") for n in (1, 2)))
    listing = listing_of(tmp_path)
    assert not listing.classes
    assert any("--format file-names" in note for note in listing.notes)
    assert listing_of(tmp_path, format="file-names").classes == {"north", "south"}


def mask(format="PNG"):
    picture = Image.new("L", (64, 48))
    picture.paste(255 if format == "JPEG" else 2, (16, 16, 40, 32))
    return encoded(picture, format)


@pytest.mark.parametrize(
    "place",
    [
        "{}/masks/{}.png",
        "{}/{}_mask.png",
        "{}/{}_L.png",
        "Y/{}/{}.png",
        "{}/gt/{}.jpg",
        "{}/mask-{}.png",
    ],
)
def test_masks_are_not_items(tmp_path, place):
    for stem, label in LABELS.items():
        write_images(tmp_path, f"{label}/{stem}.jpg")
        write(tmp_path / place.format(label, stem), mask("PNG" if "png" in place else "JPEG"))
    assert read(tmp_path) == sorted((f"{it}/{stem}.jpg", it, None) for stem, it in LABELS.items())


def test_masks_alone_are_named_and_face_masks_are_a_class(tmp_path):
    write_images(tmp_path, "set/images/1.jpg", "faces/masks/1.jpg", "faces/gloves/1.jpg")
    write(tmp_path / "set/masks/1.png", mask())
    write(tmp_path / "faces/masks/1.png", encoded(Image.new("RGB", (40, 40), "white"), "PNG"))
    with pytest.raises(WastebenchError, match=r"masks/1\.png"):
        read(tmp_path / "set")
    assert read(tmp_path / "set", format="flat") == [("images/1.jpg", None, None)]
    assert [label for _, label, _ in read(tmp_path / "faces")] == ["gloves", "masks", "masks"]


def groups(root, *names):
    by_group = {}
    for entry in listing_of(write_images(root, *names)).entries:
        by_group.setdefault(entry.group, []).append(names.index(str(entry.image.name)))
    return sorted(sorted(members) for group, members in by_group.items() if group)


def test_augmented_copies_share_their_originals_group(tmp_path):
    folders = ["train/can", "train/can", "train/jar", "test/can"]
    exported = [f"{folder}/7_jpg.rf.{at:032x}.jpg" for at, folder in enumerate(folders)]
    assert groups(tmp_path / "roboflow", *exported) == [[0, 1]]
    edited = [
        "can/c7.jpg",
        "can/c7_flip.jpg",
        "can/aug_2_c7.jpg",
        "jar/j_aug_1.jpg",
        "jar/j_aug_2.jpg",
    ]
    assert groups(tmp_path / "edited", *edited) == [[0, 1, 2]]


def test_frames_of_one_clip_share_a_group(tmp_path):
    clips = ["can/v1_frame_{}", "jar/v1_frame_{}", "can/take/frame{}", "jar/v2_mp4-{}"]
    names = [f"{clip.format(frame)}.jpg" for clip in clips for frame in (0, 10)]
    assert groups(tmp_path / "many", *names) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert groups(tmp_path / "few", *names[:4]) == []
    assert "too few clips" in listing_of(tmp_path / "few").notes[0]


NEW_READER = """
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles


@register("tags", "a tag file for each photo")
def read_tags(source: SourceFiles, listing: Listing) -> None:
    for file in source.annotations(".tag"):
        with listing.reading(file):
            if image := source.images.beside(file):
                listing.entries.append(Entry(image, label=source.text(file).strip()))
                listing.used.add(file)
"""


def test_a_new_reader_is_one_new_file(tmp_path, monkeypatch):
    source = write_images(tmp_path / "in", "images/a.jpg")
    write(source / "a.tag", "can")
    with pytest.raises(WastebenchError, match=r"a\.tag"):
        read(source)
    folder = write(tmp_path / "readers/tags.py", NEW_READER).parent
    monkeypatch.setattr(registry, "_READERS", registry.all_readers())
    monkeypatch.setattr(readers, "__path__", [*readers.__path__, str(folder)])
    assert read(source) == read(source, format="tags") == [("images/a.jpg", "can", None)]
