"""labelme, Label Studio and CVAT."""

import base64
import csv
import io
import json

import pytest
from PIL import Image

from helpers import boxes, encoded, listing_of, read, write, write_images
from wastebench import WastebenchError


def labelme(shapes=(), path="a.jpg", **more):
    keys = ("label", "shape_type", "points", "group_id")
    shapes = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    sides = {"imageWidth": 64, "imageHeight": 48}
    return json.dumps({"shapes": shapes, "imagePath": path, "imageData": None} | sides | more)


def test_labelme_shapes(tmp_path):
    shapes = [
        ("box", "rectangle", [[30, 25], [10, 5]]),
        ("circle", "circle", [[20, 20], [23, 24]]),
        ("pieces", "polygon", [[1, 1], [5, 1], [5, 5]], 1),
        ("pieces", "polygon", [[20, 20], [25, 20], [25, 30]], 1),
        ("old", None, [[1, 2], [9, 2], [5, 8]]),
        ("mask", "mask", [[2, 2], [5, 5]]),
        ("__ignore__", "rectangle", [[0, 0], [9, 9]]),
        ("dot", "point", [[3, 3]]),
        ("broken", "rectangle", [[1], [2]]),
    ]
    write(
        write_images(tmp_path, "images/a.jpg") / "json/a.json", labelme(shapes, "..\\images\\a.jpg")
    )
    listing = listing_of(tmp_path)
    assert boxes(listing) == {
        "box": [10, 5, 30, 25],
        "circle": [15, 15, 25, 25],
        "pieces": [1, 1, 25, 30],
        "old": [1, 2, 9, 8],
        "mask": [2, 2, 6, 6],
    }
    assert [record[:7] for record in listing.bad_records] == ["shape 8", "shape 9"]


def test_labelme_flags_and_photos_inside_the_files(api, tmp_path, name):
    photo = base64.b64encode(encoded(Image.new("RGB", (64, 48), "red"))).decode()
    for stem, flags in {"a": [True, False], "b": [True, True], "c": [False, False]}.items():
        ticked = dict(zip(("can", "jar"), flags, strict=True))
        content = labelme(path=f"../../{stem}.jpg", flags=ticked, imageData=photo)
        write(tmp_path / f"{stem}.json", content)
    write(tmp_path / "cut.json", content[:50])
    found = api.ingest(tmp_path, name=name)
    assert (found.ingested, found.classes, list(found.files.set_aside)) == (
        3,
        {"can": 1},
        ["cut.json"],
    )
    assert (api.ingest(tmp_path, name=name).added, len(list(tmp_path.iterdir()))) == (0, 4)


def export(root, form, tasks):
    """Write {address: [{control: [value]}]} in one of Label Studio's three forms."""
    full, flat = [], []
    for address, answers in tasks.items():
        results = [
            [{"from_name": control, "value": it} for control in answer for it in answer[control]]
            for answer in answers
        ]
        full.append({"data": {"image": address}, "annotations": [{"result": it} for it in results]})
        for answer in answers or [{}]:
            lone = {k: v[0]["choices"][0] for k, v in answer.items() if list(v[0]) == ["choices"]}
            flat.append(
                {"image": address, "id": 1, "annotator": 1, "annotation_id": 2} | answer | lone
            )
    if form != "csv":
        return write(root / "project.json", json.dumps(full if form == "json" else flat))
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted({key for record in flat for key in record}))
    writer.writeheader()
    for record in flat:
        writer.writerow({k: json.dumps(v) if isinstance(v, list) else v for k, v in record.items()})
    return write(root / "project.csv", text.getvalue())


def choice(label, control="choice"):
    return {control: [{"choices": [label]}]}


forms = pytest.mark.parametrize("form", ["json", "json-min", "csv"])


@forms
def test_label_studio_choices(tmp_path, form):
    write_images(tmp_path, *(f"p/{stem}.jpg" for stem in ("a (1)", "b 苹", "c", "d", "e")))
    tasks = {
        "/data/upload/1/0a1b2c3d-a_1.jpg": [choice("can") | choice("wet", "state")],
        "/data/local-files/?d=p/b%20%E8%8B%B9.jpg": [choice("jar"), choice("jar")],
        "https://example.com/p/c.jpg?key=1": [choice("can"), choice("jar")],
        "s3://bucket/d.jpg": [],
        "/data/upload/1/0a1b2c3d-gone.jpg": [choice("can")],
    }
    path = export(tmp_path, form, tasks)
    listing = listing_of(tmp_path)
    assert [(it.image.name.stem, it.label, it.fields) for it in listing.entries] == [
        ("a (1)", "can", {"state": "wet"}),
        ("b 苹", "jar", {}),
        ("c", None, {"rival_labels": "can, jar"}),
        ("d", None, {}),
    ]
    assert "p/c.jpg (can, jar)" in listing.notes[0]
    assert len(listing.unmatched) == 1
    assert read(path) == read(tmp_path)
    assert listing_of(tmp_path, label_field="state").classes == {"wet"}


@forms
def test_label_studio_regions(tmp_path, form):
    square = {"x": 25, "y": 25, "width": 25, "height": 25}
    regions = [
        square | {"rectanglelabels": ["box"]},
        {"points": [[0, 0], [50, 0], [25, 50]], "polygonlabels": ["outline"]},
        {"x": 50, "y": 50, "radiusX": 25, "radiusY": 25, "ellipselabels": ["ellipse"]},
        {"x": 5, "y": 5, "width": 1, "keypointlabels": ["dot"]},
    ]
    earlier = {"label": [square | {"x": 20, "rectanglelabels": ["first try"]}]}
    answer = {"label": regions, "state": [square | {"choices": ["crushed"]}]} | choice("night")
    tasks = {"a.jpg": [earlier, answer], "b.jpg": [choice("night")]}
    export(write_images(tmp_path, "a.jpg", "b.jpg"), form, tasks)
    listing = listing_of(tmp_path)
    assert boxes(listing) == {
        "box": [16, 12, 32, 24],
        "outline": [0, 0, 32, 24],
        "ellipse": [16, 12, 48, 36],
    }
    assert listing.entries[0].fields == {"photo_tags": "night", "state": "crushed"}
    assert len(listing.bad_records) == 1


def test_label_studio_turns_a_box_about_its_corner_and_trusts_ground_truth(tmp_path):
    def annotation(label, **more):
        value = {"x": 50, "y": 25, "width": 25, "height": 25, "rotation": 90, "labels": [label]}
        sides = {"original_width": 640, "original_height": 480}
        return {"result": [{"from_name": "label", "value": value} | sides]} | more

    annotations = [annotation("can", ground_truth=True), annotation("jar")]
    task = {"data": {"photo": "a.jpg"}, "annotations": annotations}
    write(write_images(tmp_path, "a.jpg") / "export.json", json.dumps([task, {"data": 7}]))
    assert boxes(listing_of(tmp_path)) == {"can": [20, 12, 32, 28]}


def test_label_studio_asks_which_of_two_controls(tmp_path):
    export(
        write_images(tmp_path, "a.jpg"),
        "json",
        {"a.jpg": [choice("x", "one") | choice("y", "two")]},
    )
    with pytest.raises(WastebenchError, match=r"--label-field.*one, two"):
        read(tmp_path)


def test_label_studios_yolo_export_finds_the_original_photos(tmp_path):
    write(write_images(tmp_path, "a.jpg") / "labels/0a1b2c3d-a.txt", "0 0.5 0.5 0.2 0.2")
    write(tmp_path / "classes.txt", "can")
    assert read(tmp_path) == [("a.jpg", "can", None)]


def cvat(*images):
    elements = (
        f'<image name="{name}" subset="{subset}" width="64" height="48">{inside}</image>'
        for name, subset, inside in images
    )
    return f"<annotations><version>1.1</version>{''.join(elements)}</annotations>"


def test_cvat_shapes(tmp_path):
    shapes = """
        <box label="box" xtl="10" ytl="5" xbr="30" ybr="25">
            <attribute name="of">tin</attribute></box>
        <box label="turned" xtl="10" ytl="20" xbr="30" ybr="24" rotation="90"/>
        <polygon label="outline" points="1.0,2.0;9.0,2.0;5.0,8.0"/>
        <ellipse label="ellipse" cx="30" cy="20" rx="10" ry="5" rotation="90"/>
        <mask label="mask" rle="0, 12" left="2" top="3" width="4" height="3"/>
        <polyline label="line" points="1,1;2,2"/><box label="cut" xtl="1"/><tag label="night"/>"""
    content = cvat(("frame_000001", "", shapes), ("b.jpg", "", ""))
    write(write_images(tmp_path, "images/frame_000001.PNG", "images/b.jpg") / "a.xml", content)
    listing = listing_of(tmp_path)
    assert boxes(listing) == {
        "box": [10, 5, 30, 25],
        "turned": [18, 12, 22, 32],
        "outline": [1, 2, 9, 8],
        "ellipse": [25, 10, 35, 30],
        "mask": [2, 3, 6, 6],
    }
    assert listing.entries[0].fields == {"photo_tags": "night", "of": "tin"}
    assert len(listing.bad_records) == 2
    assert listing_of(tmp_path, label_field="of").classes == {"tin"}
    assert listing_of(tmp_path, label_field="tags").classes == {"night"}


def test_cvat_tags_in_a_project(tmp_path):
    write_images(tmp_path, "images/Train/1.jpg", "images/Validation/1.jpg", "images/default/1.jpg")
    tags = {"Train": '<tag label="can"/>', "Validation": '<tag label="jar"/>', "default": ""}
    write(tmp_path / "annotations.xml", cvat(*(("1.jpg", *pair) for pair in tags.items())))
    assert read(tmp_path) == [
        ("images/Train/1.jpg", "can", "train"),
        ("images/Validation/1.jpg", "jar", "val"),
        ("images/default/1.jpg", None, None),
    ]


def test_cvat_for_video_is_named(tmp_path):
    write_images(tmp_path, "images/frame_000000.PNG")
    write(tmp_path / "annotations.xml", '<annotations><track label="can"/></annotations>')
    with pytest.raises(WastebenchError, match=r"annotations\.xml.*CVAT for images"):
        read(tmp_path)
