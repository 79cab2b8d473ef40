"""COCO's JSON, as TACO and Roboflow write it."""

import math
from pathlib import PurePosixPath
from typing import Any

from wastebench.datasets.taxonomy.names import bin_named
from wastebench.datasets.text import UnreadableText, read_json
from wastebench.ingest.files import File
from wastebench.ingest.image_index import ImageIndex
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_name


@register("coco", "COCO boxes")
def read_coco(source: SourceFiles, listing: Listing) -> None:
    for file in source.annotations(".json"):
        try:
            content = read_json(file.path)
            if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                listing.entries += _entries(content, file, source.images, listing.unmatched)
                listing.used.add(file)
        except UnreadableText as error:
            listing.refused[file] = error.reason
        except (KeyError, TypeError, AttributeError) as error:
            listing.refused[file] = f"it is not whole COCO (no usable {error})"


def _entries(
    content: dict[str, Any], file: File, images: ImageIndex, unmatched: list[str]
) -> list[Entry]:
    categories = {str(category["id"]): category for category in content["categories"]}
    photos = {str(photo["id"]): photo for photo in content["images"]}
    found = {id: images.named(photo["file_name"], file) for id, photo in photos.items()}
    unmatched += [str(PurePosixPath(photos[id]["file_name"])) for id in found if not found[id]]
    entries, part = [], split_in_name(file)
    for annotation in content["annotations"]:
        photo_id = str(annotation["image_id"])
        if photo_id not in photos:
            unmatched.append(f"image {photo_id} of {file.name}")
        if (image := found.get(photo_id)) is None:
            continue
        category = categories.get(str(annotation.get("category_id")), {})
        above = category.get("supercategory") or ""
        fields: dict[str, Any] = {"supercategory": above} if above else {}
        fields |= {"crowd": True} if annotation.get("iscrowd") == 1 else {}
        label = str(category.get("name", "")).strip() or None
        box = _box(annotation.get("bbox"), photos[photo_id])
        entries.append(Entry(image, label, part, box, fields, bin=bin_named(above)))
    return entries


def _box(bbox: Any, photo: dict[str, Any]) -> Box:
    try:
        x, y, width, height = map(float, bbox)
        sides = float(photo.get("width") or 0), float(photo.get("height") or 0)
    except (TypeError, ValueError):
        return Box((math.nan,) * 4)
    return Box((x, y, x + width, y + height), sides if min(sides) > 0 else None)
