"""VOC, COCO and YOLO: reading boxes, cutting them out, and writing them again."""

import json
import math

import fiftyone as fo
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import drawing, edit, encoded, listing_of, read, sample, voc, write, write_images
from wastebench import WastebenchError
from wastebench.datasets.images import UnreadableImage
from wastebench.datasets.taxonomy.published import published_classes
from wastebench.ingest.boxes import place_box
from wastebench.ingest.listing import Box
from wastebench.ingest.sources import open_source

CAN = ("can", 10, 5, 30, 25)


def boxes_of(rows):
    return sorted(
        (label, list(box))
        for label, box in zip(rows["label"], rows["box"], strict=True)
        if box is not None
    )


@pytest.fixture
def scenes(tmp_path):
    """Twenty photos of two objects each."""
    materials = ["glass", "paper", "metal", "cardboard"]
    for number in range(20):
        pair = materials[number % 4], materials[(number + 1) % 4]
        photo = Image.new("RGB", (768, 288))
        for side, material in enumerate(pair):
            photo.paste(drawing(material, 2 * number + side), (384 * side, 0))
        write(tmp_path / f"in/JPEGImages/{number}.jpg", encoded(photo))
        objects = [
            (name, 384 * side + 20, 10, 384 * side + 360, 280) for side, name in enumerate(pair)
        ]
        write(tmp_path / f"in/Annotations/{number}.xml", voc(*objects, size=photo.size))
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        ("", "utf-8"),
        ("", "gbk"),
        ("GBK", "gbk"),
        ("gb2312", "gbk"),
        ("utf8", "utf-8"),
        ("utf-8", "gbk"),
        ("utf-8", "utf-8-sig"),
        ("utf-16", "utf-16"),
    ],
)
def test_xml_encodings(tmp_path, declared, encoding):
    head = f"<?xml version='1.0' encoding='{declared}'?>\n" if declared else ""
    names = [known.chinese for known in published_classes("huawei-2020")]
    for number, label in enumerate(names):
        write_images(tmp_path, f"{number:02}.jpg")
        write(tmp_path / f"{number:02}.xml", voc((label, 1, 2, 3, 4), head=head).encode(encoding))
    assert [label for _, label, _ in read(tmp_path)] == names


def test_odd_boxes(api, tmp_path, name, table):
    tmp_path /= "in"
    write_images(tmp_path, *(f"{stem}.jpg" for stem in "abc"))
    odd = [("float", 10.7, 5, 30, 25), ("swapped", 30, 25, 10, 5), ("past", -4, 40, 70, 60)]
    write(tmp_path / "a.xml", voc(*odd, ("flat", 9, 5, 9, 25), ("nan", "NaN", 5, 9, 25)))
    write(tmp_path / "b.xml", voc(("zero size", 1, 2, 33, 44), size=(0, 0), filename="a.jpg"))
    write(tmp_path / "c.xml", voc(("no size", 1, 2, 33, 44), size=None))
    found = api.ingest(tmp_path, name=name)
    rows = table(name)
    assert boxes_of(rows) == [
        ("float", [11, 5, 30, 25]),
        ("no size", [1, 2, 33, 44]),
        ("past", [0, 40, 64, 48]),
        ("swapped", [10, 5, 30, 25]),
        ("zero size", [1, 2, 33, 44]),
    ]
    assert rows.query("label == 'zero size'")["path"].item().endswith("b.jpg")
    assert sorted(rows.query("excluded")["label"]) == ["flat", "nan"]
    assert (found.ingested, found.boxes_clipped, len(found.boxes_set_aside)) == (5, 1, 2)
    assert api.ingest(tmp_path, name=name).added == 0


def test_every_annotation_fault_is_named_and_the_rest_goes_on(api, tmp_path, name):
    secret = write(tmp_path / "secret.txt", "leaked")
    source = write_images(
        tmp_path / "in", *(f"{s}.jpg" for s in ("good", "renamed", "cut", "bare", "entity"))
    )
    write(source / "good.xml", voc(CAN))
    write(source / "other.xml", voc(CAN, filename="C:\\photos\\renamed.jpg"))
    write(source / "cut.xml", voc(CAN)[:70])
    write(source / "orphan.xml", voc(CAN))
    doctype = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    write(source / "entity.xml", voc(("&x;", 1, 1, 9, 9), head=doctype))
    write(source / "sitemap.xml", "<urlset/>")
    found = api.ingest(source, name=name)
    files = found.files
    assert found.classes == {"can": 2}
    assert (files.total, files.ingested, files.annotations, files.ignored) == (11, 2, 2, 1)
    assert {file: reason[:14] for file, reason in files.set_aside.items()} == {
        "cut.xml": "it is cut off ",
        "entity.xml": "it declares XM",
        "orphan.xml": "no single imag",
        **dict.fromkeys(["cut.jpg", "bare.jpg", "entity.jpg"], "no annotation "),
    }


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("frame", ["stored", "upright"])
def test_the_crop_shows_the_object_on_a_rotated_photo(api, tmp_path, name, orientation, frame):
    upright = Image.new("RGB", (120, 200), "blue")
    upright.paste("red", (10, 20, 50, 90))
    undo = {5: "TRANSPOSE", 6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}[orientation]
    stored = upright.transpose(Image.Transpose[undo])
    exif = Image.Exif()
    exif[0x0112] = orientation
    write(tmp_path / "a.jpg", encoded(stored, exif=exif, quality=95, subsampling=0))
    annotated = stored if frame == "stored" else upright
    write(
        tmp_path / "a.xml", voc(("red", *annotated.getchannel("R").getbbox()), size=annotated.size)
    )
    api.ingest(tmp_path, name=name)
    item = sample(name, "a.jpg")
    assert item.box == [10, 20, 50, 90]
    assert np.asarray(Image.open(item.filepath))[..., 0].min() > 200
    assert Image.open(item.whole_photo).size == upright.size


@given(st.tuples(*[st.floats(-50, 150) | st.just(math.nan)] * 4), st.integers(1, 8))
def test_a_placed_box_is_ordered_and_inside(corners, orientation):
    try:
        (left, top, right, bottom), _ = place_box(Box(corners, (100, 60)), (60, 100), orientation)
    except UnreadableImage as error:
        assert "box" in str(error)
    else:
        assert orientation >= 5
        assert 0 <= left < right <= 60
        assert 0 <= top < bottom <= 100


def test_boxes_follow_a_photo_that_was_shrunk():
    assert place_box(Box((100, 200, 300, 400), (4000, 3000)), (400, 300), 1) == (
        [10, 20, 30, 40],
        False,
    )


def test_huawei_2020_layout(tmp_path):
    tree = tmp_path / "trainval/VOC2007"
    write(
        tmp_path / "trainval/classify_rule.json",
        json.dumps({"有害垃圾": ["灯"], "厨余垃圾": ["梨"]}),
    )
    for stem, label in zip("abc", "灯梨梨", strict=True):
        write_images(tree, f"JPEGImages/{stem}.jpg")
        write(tree / f"Annotations/{stem}.xml", voc((label, 1, 1, 20, 20)))
    for part, stems in {
        "trainval": "a\r\nb\r\n",
        "val": "b\n",
        "test": "c.jpg",
        "梨_test": "a 1",
    }.items():
        write(tree / f"ImageSets/Main/{part}.txt", stems)
    assert [row[1:] for row in read(tmp_path)] == [("灯", "train"), ("梨", "val"), ("梨", "test")]
    assert open_source(tmp_path).listing.bins == {"灯": "有害垃圾", "梨": "厨余垃圾"}


def test_annotations_apart_from_their_photos(tmp_path):
    write(tmp_path / "xml/a.xml", voc(CAN))
    with pytest.raises(WastebenchError, match="--images"):
        read(tmp_path / "xml")
    photos = write_images(tmp_path / "photos", "metal/a.jpg")
    assert read(tmp_path / "xml", images=photos) == [("metal/a.jpg", "can", None)]


def test_coco_as_taco_writes_it(api, tmp_path, name, table):
    source = write_images(tmp_path / "in", "batch_1/000.jpg", "batch_2/000.JPG")
    photos = [
        {"id": at, "file_name": file, "width": 64, "height": 48}
        for at, file in enumerate(["batch_1/000.jpg", "batch_2/000.JPG", "batch_2/gone.jpg"])
    ]
    content = {
        "images": photos,
        "categories": [
            {"id": 0, "name": "Can", "supercategory": "Metal"},
            {"id": 7, "name": "Cup"},
        ],
        "annotations": [
            {"image_id": 0, "category_id": 0, "bbox": [10, 5, 20.0, 20]},
            {"image_id": 1, "category_id": 7, "bbox": [0, 0, 9, 9]},
            {"image_id": 2, "category_id": 7, "bbox": [0, 0, 9, 9]},
        ],
    }
    write(source / "annotations.json", json.dumps(content))
    write(
        source / "annotations_0_test.json",
        json.dumps(content | {"annotations": content["annotations"][:1]}),
    )
    found = api.ingest(source, name=name)
    rows = table(name)
    assert boxes_of(rows) == [("Can", [10, 5, 30, 25]), ("Cup", [0, 0, 9, 9])]
    assert rows.loc["batch_1/000.jpg", "supercategory"] == "Metal"
    assert (found.given_split, found.files.not_found) == ({"test": 1}, ["batch_2/gone.jpg"])
    assert read(source / "annotations_0_test.json") == [("batch_1/000.jpg", "Can", "test")]


def test_coco_without_a_bbox_takes_the_polygons_and_goes_on_past_a_bad_record(tmp_path):
    polygon = {"image_id": 1, "category_id": 1, "bbox": [], "segmentation": [[1, 2, 9, 2, 5, 8]]}
    content = {
        "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2}],
        "categories": [{"id": 1, "name": "can"}],
        "annotations": [{"bbox": [1, 1, 1, 1]}, polygon],
    }
    listing = listing_of(write(write_images(tmp_path, "a.jpg") / "a.json", json.dumps(content)))
    assert [(it.label, it.box.corners) for it in listing.entries] == [("can", (1, 2, 9, 8))]
    assert listing.bad_records == [
        "image 2 of a.json: it has no 'file_name'",
        "annotation 1 of a.json: it has no 'image_id'",
    ]


@pytest.mark.parametrize(
    ("images", "labels", "file", "names"),
    [
        ("images/{}", "labels/{}", "data.yaml", "names:\n  0: can\n  1: no"),
        ("{}/images", "{}/labels", "data.yaml", "nc: 2\nnames: ['can', 'no']"),
        ("{}", "{}", "classes.txt", "can\nno\n"),
    ],
)
def test_yolo(api, tmp_path, name, table, images, labels, file, names):
    source = write(tmp_path / "in" / file, names).parent
    lines = {"train": "0 0.5 0.5 0.5 0.25\r\n", "valid": "1 0.25 0.25 0.75 0.25 0.5 0.75"}
    for part, line in lines.items():
        write_images(source, f"{images.format(part)}/1.jpg")
        write(source / labels.format(part) / "1.txt", line)
    assert [row[1:] for row in read(source)] == [("can", "train"), ("no", "val")]
    api.ingest(source, name=name)
    assert boxes_of(table(name)) == [("can", [16, 18, 48, 30]), ("no", [16, 12, 48, 36])]


def test_damaged_annotations_never_pass_for_class_folders(tmp_path):
    write_images(tmp_path, "batch_1/a.jpg", "batch_1/b.jpg", "batch_2/c.jpg")
    write(tmp_path / "annotations.json", '{"images": [')
    with pytest.raises(WastebenchError, match=r"annotations\.json: it is not valid JSON"):
        read(tmp_path)


def test_an_ambiguous_source_names_the_option(tmp_path):
    write_images(tmp_path, "a.jpg")
    write(tmp_path / "a.xml", voc(CAN))
    write(tmp_path / "a.txt", "0 0.5 0.5 0.2 0.2")
    with pytest.raises(WastebenchError, match=r"--format voc.*--format yolo"):
        read(tmp_path)
    assert read(tmp_path, format="voc") == [("a.jpg", "can", None)]
    assert read(tmp_path, format="flat") == [("a.jpg", None, None)]


def test_boxes_of_one_photo_share_a_split_and_survive_edits(api, scenes, name, table):
    job = api.run(scenes, name=name, ratio="7:3")
    rows = table(name)
    assert job.evaluation.count == (rows["split"] == "test").sum() > 0
    assert rows.groupby("path")[["split", "split_group"]].nunique().max().max() == 1
    assert not rows["excluded"].any()
    config = fo.load_dataset(name, reload=True).app_config
    assert (config.grid_media_field, config.modal_media_field) == ("filepath", "whole_photo")

    edit(name, "JPEGImages/0.jpg", tags=["keep"])
    write(scenes / "Annotations/0.xml", voc(("glass", 25, 15, 350, 270), size=(768, 288)))
    found = api.ingest(scenes, name=name)
    assert (found.added, found.changed, found.missing) == (0, 1, 1)
    item = sample(name, "JPEGImages/0.jpg")
    assert (item.tags, item.box) == (["keep"], [25, 15, 350, 270])


@pytest.mark.parametrize("format", ["voc", "coco"])
def test_exported_boxes_read_back_here_and_in_fiftyone(api, scenes, name, table, tmp_path, format):
    api.ingest(scenes, name=name)
    api.split(name, ratio="7:3")
    out = api.export(name, tmp_path / "out", format=format).path
    again = api.run(out, name=f"{name}-again")
    before, after = table(name), table(again.dataset)
    assert again.ingest.format == format
    for part in ("train", "test"):
        assert boxes_of(after[after["split"] == part]) == boxes_of(before[before["split"] == part])

    if format == "voc":
        kind, data, labels = fo.types.VOCDetectionDataset, "JPEGImages", "Annotations"
    else:
        kind, data, labels = (
            fo.types.COCODetectionDataset,
            "images",
            "annotations/instances_test.json",
        )
    theirs = fo.Dataset.from_dir(
        dataset_type=kind,
        data_path=str(out / data),
        labels_path=str(out / labels),
        label_field="truth",
        progress=False,
    )
    field = next(iter(theirs.get_field_schema(embedded_doc_type=fo.Detections)))
    lefts = theirs.values(f"{field}.detections.bounding_box")
    assert {round(768 * box[0]) for boxes in lefts for box in boxes} == {20, 404}
