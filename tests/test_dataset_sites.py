"""Hugging Face, Roboflow and img2dataset."""

import json
import shutil
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from helpers import boxes, encoded, listing_of, read, write, write_images
from wastebench import WastebenchError
from wastebench.ingest import archives
from wastebench.ingest.embedded import records
from wastebench.ingest.files import find_files

CLASSES = {"_type": "ClassLabel", "names": ["paper", "glass"]}
CARD = """---
dataset_info:
  features:
  - name: kind
    dtype:
      class_label:
        names:
          '0': paper
          '1': glass
---
"""


def photo(seed):
    return encoded(Image.frombytes("RGB", (8, 6), Random(seed).randbytes(144)).resize((64, 48)))


def shard(path, rows, **features):
    images = [{"bytes": photo(f"{path.name}{at}"), "path": "0.jpg"} for at in range(len(rows))]
    table = pa.Table.from_pylist(
        [{"image": it} | row for it, row in zip(images, rows, strict=True)]
    )
    if features:
        table = table.replace_schema_metadata(
            {"huggingface": json.dumps({"info": {"features": features}})}
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table)


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
def test_shards_that_hold_the_images(api, tmp_path, name, suffix):
    labels = {"train-00000-of-00002": [0, 1], "train-00001-of-00002": [1, 7], "test-00000": [-1]}
    for stem, numbers in labels.items():
        shard(tmp_path / f"data/{stem}{suffix}", [{"label": it} for it in numbers], label=CLASSES)
    write(tmp_path / f"data/validation-00000{suffix}", b"PAR1 cut off")
    found = api.ingest(tmp_path, name=name)
    assert (found.classes, found.unlabelled) == ({"glass": 2, "paper": 1}, 1)
    assert found.given_split == {"train": 3, "test": 1}
    assert found.files.set_aside.keys() == {
        f"data/validation-00000{suffix}",
        f"data/train-00001-of-00002{suffix}/000001.jpg",
    }
    assert found.files.bad_records[0].endswith("no class has the number 7")
    again = api.ingest(tmp_path, name=name)
    assert (again.added, again.changed, again.missing) == (0, 0, 0)


def test_a_class_label_of_any_name_may_be_in_the_card_alone(tmp_path):
    shard(tmp_path / "default/train/0000.parquet", [{"kind": 1, "site": "A"}])
    write(tmp_path / "README.md", CARD)
    ((entry,),) = [listing_of(tmp_path).entries]
    assert (entry.label, entry.given_split, entry.fields["site"]) == ("glass", "train", "A")
    assert listing_of(tmp_path, label_field="site").classes == {"A"}


@pytest.mark.parametrize(
    "objects",
    [
        {"bbox": [[10, 5, 20, 20], [1, 2, 3, 4]], "category": [0, 1]},
        [{"bbox": [10, 5, 20, 20], "category": 0}, {"bbox": [1, 2, 3, 4], "category": 1}],
        {"bbox": [[10, 5, 30, 25], [1, 2, 4, 6]], "category": [0, 1], "area": [400, 12]},
    ],
)
def test_objects_in_a_shard(tmp_path, objects):
    features = {"feature": {"category": CLASSES}, "_type": "Sequence"}
    shard(
        tmp_path / "a.parquet", [{"objects": objects, "width": 64, "height": 48}], objects=features
    )
    assert boxes(listing_of(tmp_path / "a.parquet")) == {
        "paper": [10, 5, 30, 25],
        "glass": [1, 2, 4, 6],
    }


def test_one_large_row_group_is_not_held_in_memory(tmp_path):
    table = pa.table({"image": [Random(row).randbytes(50_000) for row in range(800)]})
    pq.write_table(table, tmp_path / "a.parquet", write_batch_size=8, compression="none")
    del table
    before = pa.total_allocated_bytes()
    rows = records(find_files(tmp_path).others[0], ["image"])
    assert max(pa.total_allocated_bytes() - before for _ in rows) < 10_000_000


def test_a_shard_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    pq.write_table(pa.table({"image": [bytes(100_000)] * 100}), tmp_path / "a.parquet")
    with pytest.raises(WastebenchError, match="past the limit"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (
            "metadata.jsonl",
            '{"file_name": "i/1.jpg", "label": "can", "g": 1.5}\n'
            '{"file_na\n\n{"file_name": "i/2.jpg"}',
        ),
        ("metadata.csv", "file_name;label;g\ni/1.jpg;can;1,5\nx;y;z;too many\ni/2.jpg;;"),
    ],
)
def test_metadata_beside_the_photos(tmp_path, file, content):
    write_images(tmp_path, "train/i/1.jpg", "test/i/1.jpg", "test/i/2.jpg")
    for part in ("train", "test"):
        write(tmp_path / part / file, content)
    listing = listing_of(tmp_path)
    assert read(tmp_path) == [
        ("test/i/1.jpg", "can", "test"),
        ("test/i/2.jpg", None, "test"),
        ("train/i/1.jpg", "can", "train"),
    ]
    assert (listing.entries[0].fields, listing.unmatched) == ({"g": "1.5"}, ["i/2.jpg"])
    assert len(listing.bad_records) == 2


def test_captions_in_metadata_leave_the_classes_to_the_folders(tmp_path):
    write_images(tmp_path, "can/1.jpg", "jar/1.jpg")
    write(tmp_path / "metadata.jsonl", '{"file_name": "can/1.jpg", "text": "dented"}')
    assert [(it.label, it.fields) for it in listing_of(tmp_path).entries] == [
        ("can", {"text": "dented"}),
        ("jar", {}),
    ]


@pytest.mark.parametrize("gap", [",", ", ", ";"])
def test_roboflows_one_hot_table(tmp_path, gap):
    rows = [
        "filename,Unlabeled,glass,material",
        "a.jpg,0,1,0",
        "b.jpg,0,1,1",
        "c.jpg,1,0,0",
        "d.jpg,0,0,1",
        "e.jpg,0,1,0",
        "f.jpg,0,?,0",
    ]
    write_images(tmp_path, *(f"valid/{stem}.jpg" for stem in "abcdef"))
    write(tmp_path / "valid/_classes.csv", "\n".join(rows).replace(",", gap))
    listing = listing_of(tmp_path)
    assert [it.label for it in listing.entries] == ["glass", None, None, "material", "glass"]
    assert {it.given_split for it in listing.entries} == {"val"}
    assert "f.jpg" in listing.notes[0]
    assert "b.jpg (glass, material)" in listing.notes[1]


def test_columns_of_flags_are_classes_only_where_nothing_else_is(tmp_path):
    write_images(tmp_path, "flat/a.jpg", "flat/b.jpg", "filed/glass/a.jpg", "filed/paper/b.jpg")
    for folder in ("flat", "filed"):
        write(tmp_path / folder / "truth.csv", "image,wet,dry\na,1.0,0.0\nb,0.0,1.0")
    assert listing_of(tmp_path / "flat").classes == {"wet", "dry"}
    assert listing_of(tmp_path / "filed").classes == {"glass", "paper"}


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("labels", "1 0.25 0.5 0.5 0.25 0.75 0.5 0.5 0.75"),
        ("labelTxt", "16 24 32 12 48 24 32 36 tin can 0"),
        ("labels", "imagesource:drone\ngsd:0.1\n16 24 32 12 48 24 32 36 tin can"),
        ("labels", "1 0.5 0.5 0.5 0.5 0.1 0.1 2 0.9 0.9 1"),
        ("labels", "1 0.5 0.5 0.5 0.5 0.1 0.1 1"),
    ],
)
def test_oriented_boxes_and_poses(tmp_path, folder, line):
    write(tmp_path / "data.yaml", "train: /content/set-3/train/images\nnames: [jar, tin can]")
    write(write_images(tmp_path, "train/images/a.jpg") / f"train/{folder}/a.txt", f"{line}\noops")
    listing = listing_of(tmp_path)
    assert boxes(listing) == {"tin can": [16, 12, 48, 36]}
    assert (listing.entries[0].given_split, len(listing.notes)) == ("train", 1)


def test_key_points_without_visibility_are_known_from_the_yaml(tmp_path):
    write(tmp_path / "data.yaml", "kpt_shape: [2, 2]\nnames: [can]")
    write(write_images(tmp_path, "a.jpg") / "a.txt", "0 0.5 0.5 0.5 0.5 0.1 0.1 0.9 0.9")
    assert boxes(listing_of(tmp_path)) == {"can": [16, 12, 48, 36]}


@pytest.mark.parametrize(
    ("config", "lists"),
    [
        ("train: images/site_a\nval: [images/site_b]", {}),
        ("path: D:\\sets\ntrain: C:\\Users\\x\\images\\site_a\nval: ../images/site_b/", {}),
        ("train: one.txt\nval: /home/x/two.txt", {"one.txt": "a.jpg", "two.txt": "/home/x/b.jpg"}),
        (
            "",
            {
                "autosplit_train.txt": "./images/site_a/a.jpg",
                "autosplit_val.txt": "./images/site_b/b.jpg",
            },
        ),
    ],
)
def test_yolo_keeps_its_split_and_the_yamls_names(tmp_path, config, lists):
    for place in ("site_a/a", "site_b/b"):
        write(
            write_images(tmp_path, f"images/{place}.jpg") / f"labels/{place}.txt", "0 .5 .5 .2 .2"
        )
    for file, text in {
        "data.yaml": f"{config}\nnames: [can]",
        "classes.txt": "stale",
        **lists,
    }.items():
        write(tmp_path / file, text)
    assert [row[1:] for row in read(tmp_path)] == [("can", "train"), ("can", "val")]
    assert read(tmp_path / "data.yaml") == read(tmp_path)


def download(root, form):
    """A shard as img2dataset writes it, of two photos and one failure."""
    rows = [
        {"caption": f"shot {at}", "url": f"https://example.com/{at}.jpg", "key": f"{at:09}"}
        | {"status": "failed_to_download" if at == 1 else "success", "width": 64}
        for at in range(3)
    ]
    for row in rows[::2]:
        for suffix, content in {
            "jpg": photo(root.name + row["key"]),
            "json": json.dumps(row),
            "txt": row["caption"],
        }.items():
            write(root / f"00000/{row['key']}.{suffix}", content)
    if form == "parquet":
        rows = [
            row | {"jpg": None if at == 1 else photo(root.name * at)} for at, row in enumerate(rows)
        ]
    if form == "webdataset":
        shutil.make_archive(root / "00000", "tar", root / "00000")
    if form in ("parquet", "webdataset"):
        shutil.rmtree(root / "00000")
    if form != "files alone":
        pq.write_table(pa.Table.from_pylist(rows), root / "00000.parquet")
        write(root / "00000_stats.json", '{"count": 3}')


@pytest.mark.parametrize("form", ["files", "files alone", "webdataset", "parquet"])
def test_img2dataset(tmp_path, form):
    for label in ("cat", "dog"):
        download(tmp_path / label, form)
    listing = listing_of(tmp_path / "cat")
    assert [(it.label, it.fields) for it in listing.entries] == [
        (None, {"caption": f"shot {at}", "url": f"https://example.com/{at}.jpg"}) for at in (0, 2)
    ]
    assert not any("Not read" in note for note in listing.notes)
    assert [label for _, label, _ in read(tmp_path)] == ["cat", "cat", "dog", "dog"]


def test_a_source_with_nothing_but_an_unknown_file_names_it(tmp_path):
    write(tmp_path / "train.tfrecord", b"\0\1\2")
    with pytest.raises(WastebenchError, match=r"train\.tfrecord"):
        read(tmp_path)
