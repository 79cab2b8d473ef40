"""The card, the folder export and the portable copy: what is handed to others."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import timm.data
import yaml
from huggingface_hub import DatasetCard
from PIL import Image, ImageOps
from torchvision.datasets import ImageFolder

from helpers import cli_here, draw_into, encoded, stored, write
from wastebench import WastebenchError
from wastebench.datasets.home import home
from wastebench.datasets.records import record_fingerprint
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import read_record
from wastebench.ingest import trashnet

NAME, PLACE, TUBES = "published", b"Secret Valley", "test tubes <b>"
LOAD = """
import json, sys, datasets
found = [datasets.load_dataset("imagefolder", data_dir=sys.argv[1])]
found += map(datasets.load_dataset, sys.argv[1:])
for one in found:
    assert all(rows[0]["image"].size for rows in one.values())
    print(json.dumps({part: [len(it), it.features["label"].names] for part, it in one.items()}))
"""


@pytest.fixture(scope="module")
def desk(api, plain_photos, tmp_path_factory):
    """Two sources that share a picture. The phone's photos are geotagged, and some are turned."""
    folder = tmp_path_factory.mktemp("publishing")
    draw_into(folder / "crawl", "metal", range(8), TUBES)
    draw_into(folder / "crawl", "glass", [0])
    write(folder / "crawl/glass/broken.jpg", b"<html>")
    rows = ["path,label,mask"]
    for at, path in enumerate(sorted(plain_photos.glob("[gp]*/*.jpg"))):
        exif = Image.Exif()
        exif.update({0x0112: 6 if at % 3 == 1 else 1, 0x8825: {1: "N", 28: PLACE}})
        write(folder / "phone" / path.name, encoded(Image.open(path), exif=exif, quality=95))
        rows.append(f"{path.name},{path.parent.name},{folder}/masks/{path.stem}.png")
    api.ingest(write(folder / "phone/phone.csv", "\n".join(rows)), name=NAME)
    api.ingest(folder / "crawl", name=NAME, add=True)
    api.taxonomy(NAME, write(folder / "bins.csv", f"from,to,bin\n{TUBES},{TUBES},hazardous\n"))
    api.review(NAME, ["paper3.jpg"], "set-aside")
    api.review(NAME, ["paper4.jpg"], "keep")
    api.clean(NAME)
    api.split(NAME, ratio="2:1:1")
    api.train(NAME, model="spies:MeanColour")
    api.credit(NAME, "phone", authors="A | *team*", licence="CC BY 4.0")
    api.export(NAME, folder / "out")
    return folder


def assert_private(folder, *places):
    for file in filter(Path.is_file, folder.rglob("*")):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content = pd.read_parquet(file).to_csv().encode()
        for secret in (PLACE, bytes(home()), *map(bytes, places)):
            assert secret not in content, file


def parts_of(name):
    return stored(name).dropna(subset="split")["split"].sort_index().to_dict()


def test_the_card_accounts_for_every_item(api, desk):
    card, items = api.card(NAME, out=desk / "card"), api.items(NAME)
    final = items[~items["excluded"]]
    assert (card.found, card.items) == (38, 35)
    assert card.left_out["unreadable"] == {"crawl": 1} and card.left_out["reviewer"] == {"phone": 1}
    assert [(it.first, it.second, it.pictures) for it in card.overlaps] == [("phone", "crawl", 1)]
    assert [(it.bin, it.name) for it in card.classes] == [
        ("recyclable", "glass"),
        ("recyclable", "paper"),
        ("hazardous", TUBES),
    ]
    for one in card.classes:
        assert one.parts == final["split"][final["label"] == one.name].value_counts().to_dict()
    page, readme = card.report.html.read_text("utf-8"), card.report.markdown.read_text("utf-8")
    assert page.count("data:image/jpeg") == 18 and "tubes <b>" not in page
    assert "data:image" not in readme and r"| phone | A \| \*team\* | CC BY 4.0 |" in readme
    assert "The licence of crawl is unknown" in readme
    assert DatasetCard.load(desk / "card/README.md").data.license == "unknown"
    assert_private(desk / "card", desk)


def test_credits_are_kept_changed_and_taken_back(api, desk):
    def licence():
        return yaml.safe_load(api.card(NAME).report.markdown.read_text("utf-8").split("---")[1])

    assert "Ours" in cli_here("credit", NAME, "Crawl", "--license", "Ours")
    assert licence()["license"] == ["cc-by-4.0", "other"]
    phone, crawl = api.credit(NAME, "crawl", licence="").sources
    assert (phone.licence, crawl.licence) == ("CC BY 4.0", None)
    with pytest.raises(WastebenchError, match="choose from phone, crawl"):
        api.credit(NAME, licence="MIT")
    names = [
        f"{it}/{it}{n + 1}.jpg" for it, all in trashnet.CLASS_COUNTS.items() for n in range(all)
    ]
    assert trashnet.are_its_photos(names) and not trashnet.are_its_photos([*names, "mine.jpg"])


def test_a_card_needs_no_label_audit_or_split_and_replaces_no_readme(api, desk, name, tmp_path):
    api.ingest(desk / "crawl", name=name, format="flat")
    assert api.card(name).left_out["unlabelled"] == {"crawl": 9}
    write(tmp_path / "README.md", "Mine")
    with pytest.raises(WastebenchError, match="would be replaced"):
        api.card(name, out=tmp_path)


def test_exported_photos_have_their_pixels_and_checksums_and_no_position(desk):
    manifest = pd.read_csv(desk / "out/manifest.csv")
    assert dict(zip(manifest["name_in_source"], manifest["part"], strict=True)) == parts_of(NAME)
    assert manifest["path"].str.endswith(".png").any() and manifest["group"].notna().all()
    for row in manifest.itertuples():
        file, source = desk / "out" / row.path, desk / row.source / row.name_in_source
        assert hashlib.sha256(file.read_bytes()).hexdigest() == row.checksum
        assert Image.open(file).tobytes() == ImageOps.exif_transpose(Image.open(source)).tobytes()
    assert_private(desk / "out", desk)


def test_three_libraries_load_an_export_by_class_or_by_bin(api, desk):
    api.export(NAME, desk / "bins", level="major")
    sizes = pd.Series(parts_of(NAME)).value_counts().to_dict()
    # In a folder and a process of its own, because this repository has a folder `datasets` too.
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(desk / "cache")}
    command = [sys.executable, "-c", LOAD, desk / "out", desk / "bins"]
    done = subprocess.run(command, cwd=desk, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for folder, line in zip(["out", "out", "bins"], done.stdout.splitlines(), strict=True):
        for part, size in sizes.items():
            vision = ImageFolder(desk / folder / part)
            assert json.loads(line)[part.replace("val", "validation")] == [size, vision.classes]
            assert (
                len(vision) == len(timm.data.create_dataset("", str(desk / folder), part)) == size
            )
    assert vision.classes == ["hazardous", "recyclable"]
    with pytest.raises(WastebenchError, match="only for class folders"):
        api.export(NAME, desk / "items.csv", level="major")


def test_the_manifest_restores_the_split_on_the_export_and_on_the_originals(api, desk, name):
    manifest = pd.read_csv(desk / "out/manifest.csv")
    received = Path(shutil.copytree(desk / "out", desk / "received"))
    assert api.ingest(received, name=name).classes.keys() == {"glass", "paper", TUBES}
    api.split(name, folds=2)
    assert api.split(name, from_file=received).notes == []
    assert parts_of(name) == dict(zip(manifest["path"], manifest["part"], strict=True))

    api.ingest(desk / "phone/phone.csv", name=f"{name}-phone")
    api.split(f"{name}-phone", from_file=received / "manifest.csv")
    theirs = {key: part for key, part in parts_of(NAME).items() if "/" not in key}
    assert theirs.items() <= parts_of(f"{name}-phone").items()


def test_a_portable_copy_keeps_decisions_and_runs_without_positions_or_paths(api, desk, name):
    copy = api.export(NAME, desk / "copy", format="portable").path
    assert_private(copy, desk)
    api.ingest(copy, name=name)
    items, store = stored(name), Store.open(name)
    for path, checksum, size in items[["path", "photo_hash", "file_size"]].to_numpy():
        content = Path(path).read_bytes()
        assert (hashlib.sha256(content).hexdigest(), len(content)) == (checksum, size)
    assert items.loc["paper5.jpg", ["orientation", "mask"]].tolist() == [
        stored(NAME).at["paper5.jpg", "orientation"],
        "paper5.png",
    ]
    ours, theirs = api.evaluate(NAME), api.evaluate(name)
    assert (theirs.changes, theirs.confusion) == ({}, ours.confusion)
    rows = read_record(store, run := store.state.runs[0]).rows
    assert record_fingerprint(rows) == run.fingerprint
    assert all(Path(path).exists() for path in rows["path"])
    assert [one.lapsed for one in api.review(name, list=True).decisions] == [False, False]
    api.audit(name)
    assert parts_of(name) == parts_of(NAME)
    assert api.credit(name).sources == api.credit(NAME).sources
