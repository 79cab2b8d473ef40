"""COCO's JSON, as TACO and Roboflow write it."""

import math
from typing import Any

from wastebench.datasets.taxonomy.names import bin_named
from wastebench.ingest.files import File
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_name
from wastebench.ingest.tables import as_cell

Record = dict[str, Any]


@register("coco", "COCO boxes")
def read_coco(source: SourceFiles, listing: Listing) -> None:
    for file, content in source.json_with({"images", "annotations"}, listing):
        with listing.reading(file):
            _add_file(content, file, source, listing)
            listing.used.add(file)


def _add_file(content: Record, file: File, source: SourceFiles, listing: Listing) -> None:
    # A supercategory is most often no bin, so our export gives a user's own under `bin` too.
    categories = {
        str(it["id"]): (it, as_cell(it.get("bin")) or bin_named(it.get("supercategory") or ""))
        for it in content["categories"]
    }
    photos: dict[str, tuple[Record, File | None]] = {}
    for number, photo in enumerate(content["images"], start=1):
        with listing.reading(file, f"image {number}"):
            photos[str(photo["id"])] = (
                photo,
                (image := source.images.named(photo["file_name"], file)),
            )
            listing.unmatched += [] if image else [photo["file_name"]]
    part = split_in_name(file)
    for number, annotation in enumerate(content["annotations"], start=1):
        with listing.reading(file, f"annotation {number}"):
            photo_id = str(annotation["image_id"])
            if photo_id not in photos:
                listing.unmatched.append(f"image {photo_id} of {file.name}")
            photo, image = photos.get(photo_id, ({}, None))
            if image is None:
                continue
            category, bin = categories.get(str(annotation.get("category_id")), ({}, None))
            above = category.get("supercategory")
            fields: Record = {"supercategory": above} if above else {}
            fields |= {"crowd": True} if annotation.get("iscrowd") == 1 else {}
            label = as_cell(category.get("name")) or None
            # Sets for classifying, such as iNaturalist, annotate whole photos.
            box = (
                _box(annotation, photo)
                if annotation.keys() & {"bbox", "segmentation", "segments_info", "keypoints"}
                else None
            )
            listing.entries.append(Entry(image, label, part, box, fields, bin=bin))


def _box(annotation: Record, photo: Record) -> Box:
    try:
        sides = float(photo.get("width") or 0), float(photo.get("height") or 0)
        if any(annotation.get("bbox") or ()):
            x, y, width, height = map(float, annotation["bbox"])
            return Box((x, y, x + width, y + height), sides if min(sides) > 0 else None)
        outlines = annotation["segmentation"]
        numbers = [it for one in outlines for it in (one if isinstance(one, list) else [one])]
        return Box.around(zip(numbers[::2], numbers[1::2], strict=True), sides)
    except (KeyError, TypeError, ValueError):
        return Box((math.nan,) * 4)
