"""Boxes with their whole photos, as Pascal VOC or COCO."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import pandas as pd

from wastebench.datasets.exporting.files import file_names, write_plain_image
from wastebench.datasets.items import DROPPED, MISSING, plain
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.taxonomy.names import in_natural_order


@dataclass(frozen=True)
class _Photo:
    file: Path
    size: tuple[int, int]
    part: str | None
    boxes: list[tuple[str, list[int], bool]]
    """Each one's class and corners, and whether it is set aside, so that a detector ignores it."""


def with_ignored(boxes: pd.DataFrame, everything: pd.DataFrame) -> pd.DataFrame:
    """The `boxes` in use, and after them those that are set aside on the same photos.

    Left out, those would teach a detector that their objects are background.
    """
    is_beside = everything["path"].isin(boxes["path"]) & everything[["box", "label"]].notna().all(
        axis=1
    )
    is_ignored = everything["excluded"] & ~everything["excluded_reason"].isin([MISSING, DROPPED])
    return pd.concat([boxes, everything[is_beside & is_ignored]])


def write_voc(items: pd.DataFrame, folder: Path) -> list[str]:
    photos = _write_photos(items, folder / "JPEGImages")
    for name in ("Annotations", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    lists: dict[str, list[str]] = {}
    for photo in photos:
        tree = ElementTree(_annotation(photo))
        indent(tree)
        tree.write(folder / "Annotations" / f"{photo.file.stem}.xml", "utf-8", xml_declaration=True)
        lists.setdefault(photo.part or "trainval", []).append(f"{photo.file.stem}\n")
    for part, stems in lists.items():
        (folder / "ImageSets/Main" / f"{part}.txt").write_text("".join(stems), encoding="utf-8")
    rule = {bin: in_natural_order(labels) for bin, labels in items.groupby("major")["label"]}
    _write_json(folder / "classify_rule.json", rule)
    return []


def write_coco(items: pd.DataFrame, folder: Path) -> list[str]:
    photos = _write_photos(items, folder / "images")
    bins = dict(zip(items["label"], plain(items["major"]), strict=True))
    ids = {label: number for number, label in enumerate(in_natural_order(bins), start=1)}
    categories = [
        {"id": ids[name], "name": name, "supercategory": bins[name] or "", "bin": bins[name]}
        for name in ids
    ]
    files: dict[str, dict] = {}
    for number, photo in enumerate(photos, start=1):
        empty = {"info": {}, "images": [], "annotations": [], "categories": categories}
        content = files.setdefault(photo.part or "all", empty)
        width, height = photo.size
        content["images"].append(
            {"id": number, "file_name": photo.file.name, "width": width, "height": height}
        )
        for label, (left, top, right, bottom), is_ignored in photo.boxes:
            content["annotations"].append(
                {
                    "id": len(content["annotations"]) + 1,
                    "image_id": number,
                    "category_id": ids[label],
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "iscrowd": int(is_ignored),
                }
            )
    (folder / "annotations").mkdir()
    for part, content in files.items():
        _write_json(folder / "annotations" / f"instances_{part}.json", content)
    return []


def _write_photos(items: pd.DataFrame, folder: Path) -> list[_Photo]:
    folder.mkdir()
    by_photo: dict[str, list[dict]] = {}
    for item in items.assign(split=pd.Series(plain(items["split"]), items.index, object)).to_dict(
        "records"
    ):
        by_photo.setdefault(item["photo_hash"], []).append(item)
    stems = file_names(PurePosixPath(boxes[0]["name"]).stem for boxes in by_photo.values())

    def write(job: tuple[list[dict], str]) -> _Photo:
        boxes, stem = job
        image = ImageRef(boxes[0]["path"], boxes[0]["photo_hash"])
        file, size, _ = write_plain_image(image, folder / stem, jpeg_only=True)
        part = next((box["split"] for box in boxes if box["split"]), None)
        return _Photo(
            file, size, part, [(box["label"], box["box"], box["excluded"]) for box in boxes]
        )

    return tracked_map(write, list(zip(by_photo.values(), stems, strict=True)), "Writing photos")


def _annotation(photo: _Photo) -> Element:
    def add(parent: Element, tag: str, **texts: object) -> Element:
        element = SubElement(parent, tag)
        for name, text in texts.items():
            SubElement(element, name).text = str(text)
        return element

    root = Element("annotation")
    SubElement(root, "filename").text = photo.file.name
    add(root, "size", width=photo.size[0], height=photo.size[1], depth=3)
    for label, (left, top, right, bottom), is_ignored in photo.boxes:
        found = add(
            root, "object", name=label, pose="Unspecified", truncated=0, difficult=int(is_ignored)
        )
        add(found, "bndbox", xmin=left, ymin=top, xmax=right, ymax=bottom)
    return root


def _write_json(path: Path, content: object) -> None:
    # Escaped, because the usual loaders open these files in the system's own encoding.
    path.write_text(json.dumps(content), encoding="ascii")
