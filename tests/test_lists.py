"""Label lists, Huawei 2019's files, and FiftyOne datasets."""

import csv
import io
import json
from datetime import date

import fiftyone as fo
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import boxes, listing_of, read, write, write_images, write_workbook
from wastebench import WastebenchError
from wastebench.ingest.columns import extra_columns
from wastebench.ingest.sources import open_source

CLEAN = "path,label\nimg/a.jpg,玻璃瓶\nimg/b c.jpg,NA\n"
EXPECTED = [("img/a.jpg", "玻璃瓶", None), ("img/b c.jpg", "NA", None)]


@pytest.fixture(scope="module")
def shared_photos(tmp_path_factory):
    return write_images(tmp_path_factory.mktemp("photos"), *(f"{n}.jpg" for n in range(6)))


@pytest.fixture
def source(tmp_path):
    return write_images(tmp_path / "in", "img/a.jpg", "img/b c.jpg")


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\n\n,\n"),
        "Survey of May, second pass\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("path,label", " File Name , CLASS"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("img/", "D:\\work\\img\\"),
        CLEAN.replace("img/", "").replace(".jpg", "").replace("path", "id"),
        CLEAN.replace("img/", "").replace(".jpg", "").replace("path", "sample"),
        CLEAN.removeprefix("path,label\n"),
        ",img/a.jpg,玻璃瓶,\n,img/b c.jpg,NA,",
        CLEAN + "img/a.jpg,玻璃瓶\n",
    ],
)
def test_a_list_as_people_save_it(source, content):
    assert read(write(source / "labels.csv", content)) == read(source) == EXPECTED


@given(
    st.lists(
        st.text("ab =1+$.,;'\"<>苹", min_size=1, max_size=6).map(str.strip).filter(bool),
        min_size=6,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.permutations(["file", "label", "note"]),
)
def test_any_labels_in_any_dialect(shared_photos, labels, delimiter, encoding, columns):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows(
        {"file": f"{n}.jpg", "label": label, "note": "a; b, c"} for n, label in enumerate(labels)
    )
    path = write(shared_photos / "list.csv", text.getvalue().encode(encoding))
    assert [label for _, label, _ in read(path)] == labels


def test_split_and_extra_columns(api, source, name, table):
    columns = {
        "image": ["img/a.jpg", "img/b c.jpg", "img/gone.jpg"],
        "label": ["pear", "cell", "cell"],
        "bin": ["wet", "有害垃圾", "有害垃圾"],
        "split": ["Train", "test", "test"],
        "Source URL": ["http://example.com/a", None, None],
        "camera": [1, 2, 2],
        "grams": [1.5, 20, 3],
        "lot": ["007", "010", "011"],
        "tags": ["x", "y", "z"],
    }
    pd.DataFrame(columns).to_parquet(source / "list.parquet")
    found = api.ingest(source, name=name)
    assert (found.given_split, found.files.not_found) == ({"train": 1, "test": 1}, ["img/gone.jpg"])
    row = table(name).loc["img/a.jpg"]
    assert row[["major", "source_url", "camera", "grams", "lot", "given_tags"]].tolist() == [
        *("kitchen", "http://example.com/a", "1", 1.5, "007", "x")
    ]
    assert api.ingest(source, name=name).fields == found.fields


def test_a_workbook(tmp_path):
    write_images(tmp_path, *(f"photos/{number:04}.jpg" for number in (7, 8, 9)))
    rows = [
        ["Week 12"],
        [],
        ["Photo", "Material", "Taken"],
        [7, "glass", date(2026, 5, 1)],
        [8, "Glass "],
    ]
    path = write_workbook(
        tmp_path / "audit.xlsx",
        Notes=[["Ask first."]],
        Train=rows,
        Test=[["file", "label"], ["0009.jpg", 3]],
    )
    write(tmp_path / "~$audit.xlsx", "Excel's lock")
    assert [row[1:] for row in read(tmp_path)] == [("glass", "train")] * 2 + [("3", "test")]
    listing = listing_of(path)
    assert (listing.entries[0].fields, listing.refused) == ({"Taken": "2026-05-01"}, {})


def test_a_label_merged_down_a_workbooks_rows(source):
    workbook = openpyxl.Workbook()
    for row in (["file", "label"], ["a.jpg", "can"], ["b c.jpg"]):
        workbook.active.append(row)
    workbook.active.merge_cells("B2:B3")
    workbook.save(source / "labels.xlsx")
    assert [label for _, label, _ in read(source)] == ["can", "can"]


@pytest.mark.parametrize(
    ("gap", "cells", "expected"),
    [
        (";", ["1200,5", "3"], [1200.5, 3.0]),
        (";", ["1.200,5", "0,250"], [1200.5, 0.25]),
        (";", ["1,234", "2,500"], [1.234, 2.5]),
        (",", ['"1,200.5"', "3"], [1200.5, 3.0]),
        (",", ['"1,234"', '"2,500"'], ["1,234", "2,500"]),
        (",", ["13/5/2026", "1 May 2026"], ["2026-05-13", "2026-05-01"]),
        (
            ",",
            ["1.5.2026 09:30", "2026-05-02T10:00:05"],
            ["2026-05-01 09:30", "2026-05-02 10:00:05"],
        ),
        (",", ["1/5/2026", "2/5/2026"], ["1/5/2026", "2/5/2026"]),
        (",", ["1.2E+03", "n/a"], [1200, None]),
        (",", ["15.01.02", "20.01.01"], ["15.01.02", "20.01.01"]),
        (",", ["20260501", "20260502"], [20260501, 20260502]),
    ],
)
def test_numbers_and_dates_in_any_spelling(source, gap, cells, expected):
    rows = [("file", "label", "x"), ("a.jpg", "can", cells[0]), ("b c.jpg", "can", cells[1])]
    listing = listing_of(write(source / "a.csv", "\n".join(map(gap.join, rows))))
    assert extra_columns(listing.entries, lambda _: False)["x"].tolist() == expected
    assert bool(listing.notes) == (cells[0] == "1/5/2026")


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("width,height,xmin,ymin,xmax,ymax", "640,480,160,120,480,360"),
        ("xmin,ymin,xmax,ymax", "0.25,0.25,0.75,0.75"),
        ("xmin,ymin,xmax,ymax,width,height", "16,12,48,36,32,24"),
        ("width,height,xmin,ymin,xmax,ymax", '"6,400","4,800","1,600","1,200","4,800","3,600"'),
        ("x,y,w,h", "16,12,32,24"),
        ("bbox_x,bbox_y,bbox_width,bbox_height,image_width,image_height", "32,24,64,48,128,96"),
        ("x_center,y_center,width,height", "0.5,0.5,0.5,0.5"),
        ("bbox", '"[16.0, 12.0, 32.0, 24.0]"'),
    ],
)
def test_boxes_in_a_list(source, titles, cells):
    write(source / "a.csv", f"file,class,{titles}\na.jpg,can,{cells}")
    assert boxes(listing_of(source)) == {"can": [16, 12, 48, 36]}


def test_a_bad_row_costs_only_itself(api, source, name):
    write(source / "a.csv", "file,label\na.jpg,can,tin\nb c.jpg,jar")
    found = api.ingest(source, name=name)
    assert found.classes == {"jar": 1}
    assert found.notes == [f"Set aside {found.files.bad_records[0]}."]
    assert found.files.set_aside == {"img/a.jpg": "its record in a.csv was set aside"}
    assert found.files.bad_records == [
        "the row for a.jpg of a.csv: it has more cells than the header"
    ]


@pytest.mark.parametrize(("label", "encoding"), [("寶特瓶", "gbk"), ("пластик", "cp1251")])
def test_another_encoding_is_named(source, label, encoding):
    with pytest.raises(WastebenchError, match="Save the file as UTF-8"):
        read(write(source / "a.csv", f"file,label\na.jpg,{label}".encode(encoding)))


def test_trashnets_own_lists(tmp_path):
    photos = write_images(
        tmp_path / "photos", "glass/glass1.jpg", "trash/trash1.jpg", "paper/paper1.jpg"
    )
    lists = {
        "one-indexed-files-notrash_train": "glass1.jpg 1",
        "one-indexed-files-notrash_val": "paper1.jpg 2",
        "one-indexed-files-notrash_test": "trash1.jpg 6",
        "zero-indexed-files": "glass1.jpg 0\npaper1.jpg 1\ntrash1.jpg 5",
    }
    for stem, lines in lists.items():
        write(tmp_path / f"lists/{stem}.txt", lines)
    expected = [("glass", "train"), ("paper", "val"), ("trash", "test")]
    assert [row[1:] for row in read(tmp_path / "lists", images=photos)] == expected
    assert [row[1:] for row in read(tmp_path)] == expected


def test_a_list_may_point_elsewhere_only_if_it_is_the_source(source, tmp_path):
    path = write(tmp_path / "lists/a.csv", f"path,label\n{source / 'img/a.jpg'},can\n")
    assert read(path) == [("img/a.jpg", "can", None)]
    with pytest.raises(WastebenchError, match="--images"):
        read(path.parent)


def test_lists_that_cannot_be_trusted(tmp_path):
    write_images(tmp_path, "a.jpg", "b.jpg")
    for content, message in [
        ("file,stuff,who\na.jpg,can,me", "--label-field.*stuff, who"),
        ("a.jpg,can,me", "no header"),
        ("file,label\na.jpg,can,tin", "more cells than the header"),
        ("file,label,split\na.jpg,can,later", "'later'"),
        ('file,label\na.jpg,"can\nb.jpg,tin\n', "line"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            read(write(tmp_path / "a.csv", content))
    path = write(tmp_path / "a.csv", "file,stuff,who\na.jpg,can,me")
    assert read(path, label_field="Stuff") == [("a.jpg", "can", None)]


def test_a_contests_test_list_needs_no_label_column(tmp_path):
    write_images(tmp_path, "train/1.jpg", "test/1.jpg")
    write(tmp_path / "train.csv", "id,stuff\n1,can")
    write(tmp_path / "test.csv", "id,who\n1,me")
    write(tmp_path / "sample_submission.csv", "id,stuff\n1,jar")
    expected = [("test/1.jpg", None, "test"), ("train/1.jpg", "can", "train")]
    assert read(tmp_path, label_field="stuff") == expected
    with pytest.raises(WastebenchError, match=r"no column 'kind'.*stuff, who"):
        read(tmp_path, label_field="kind")


def test_a_list_that_contradicts_the_class_folders_is_ambiguous(tmp_path):
    write_images(tmp_path, "glass/1.jpg", "paper/1.jpg")
    write(tmp_path / "predictions.csv", "path,label\nglass/1.jpg,paper\npaper/1.jpg,paper")
    with pytest.raises(WastebenchError, match=r"--format list.*--format folders"):
        read(tmp_path)
    assert [label for _, label, _ in read(tmp_path, format="folders")] == ["glass", "paper"]


@pytest.mark.parametrize("rule", [None, {"0": "其他垃圾/饭盒", "37": "有害垃圾/电池"}])
def test_huawei_2019(tmp_path, rule):
    write_images(tmp_path, *(f"train_data/img_{n}.jpg" for n in (1, 2, 3)))
    for number, line in enumerate(["img_1.jpg, 0", "img_2.jpg, 37\r\n", "damaged"], start=1):
        write(tmp_path / f"train_data/img_{number}.txt", line)
    if rule:
        write(tmp_path / "garbage_classify_rule.json", json.dumps(rule, ensure_ascii=False))
    listing = open_source(tmp_path).listing
    names = ("饭盒", "电池") if rule else ("一次性快餐盒", "干电池")
    assert listing.bins == dict(zip(names, ("other", "hazardous"), strict=True))
    assert [str(file.name) for file in listing.refused] == ["train_data/img_3.txt"]


def test_an_existing_fiftyone_dataset_is_only_read(api, source, name, table, tmp_path):
    theirs = fo.Dataset(f"{name}-theirs")
    for file, tag in (("a.jpg", "train"), ("b c.jpg", "test")):
        box = fo.Detection(label="lid", bounding_box=[0.25, 0.5, 0.5, 0.25])
        labels = {
            "kind": fo.Classification(label=tag[::-1]),
            "found": fo.Detections(detections=[box]),
        }
        theirs.add_sample(
            fo.Sample(filepath=str(source / "img" / file), tags=[tag], site=3, **labels)
        )
    before = theirs.to_dict()
    with pytest.raises(WastebenchError, match=r"--label-field.*kind, found"):
        api.ingest(f"fiftyone:{theirs.name}", name=name)
    found = api.ingest(f"fiftyone:{theirs.name}", name=name, label_field="kind")
    assert (found.classes, found.given_split) == ({"niart": 1, "tset": 1}, {"train": 1, "test": 1})
    assert table(name)["site"].tolist() == [3, 3]
    assert theirs.to_dict() == before

    theirs.export(str(tmp_path / "out"), fo.types.FiftyOneDataset, progress=False)
    api.ingest(tmp_path / "out", name=f"{name}-boxes", label_field="found")
    assert [list(box) for box in table(f"{name}-boxes")["box"]] == [[16, 24, 48, 36]] * 2
