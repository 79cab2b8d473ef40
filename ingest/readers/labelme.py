"""labelme: a JSON file for each photo, with shapes, flags, and often the photo itself."""

import base64
import math
import posixpath
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from wastebench.ingest.archives import kept_image
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Box, Entry, Listing, Point
from wastebench.ingest.registry import register
from wastebench.ingest.shapes import Annotated, add_annotated, around_ellipse
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders

_NO_CLASS = ("__ignore__", "_background_")


@register("labelme", "labelme's annotations")
def read_labelme(source: SourceFiles, listing: Listing) -> None:
    photos, annotated = [], {file.name.with_suffix("") for file in source.ending_in(".json")}
    for file, content in source.json_with({"shapes", "imagePath"}, listing):
        with listing.reading(file):
            image = _image(file, content, source, annotated)
            photo = Entry(image, given_split=split_in_folders(file))
            tags = [flag for flag in _ticked(content) if flag not in _NO_CLASS]
            photos.append(Annotated(photo, tags, _shapes(photo, file, content, listing)))
            listing.used.add(file)
    add_annotated(listing, photos, use_tags=source.label_field in ("flags", "tags"))


def _image(
    file: File, content: dict[str, Any], source: SourceFiles, annotated: set[PurePosixPath]
) -> File:
    stated = str(content["imagePath"] or "").replace("\\", "/")
    name = PurePosixPath(posixpath.normpath(file.name.parent / stated))
    image = source.images.beside(file) or source.images.named(stated, file)
    # A photo elsewhere that has an annotation of its own only shares the name.
    if image and (
        image.name.parent == file.name.parent or image.name.with_suffix("") not in annotated
    ):
        return image
    if not content.get("imageData"):
        raise BadRecord("no single image matches it")
    if name.is_absolute() or ".." in name.parts or ":" in stated or not name.suffix:
        name = file.name.with_suffix(".jpg")
    return File(kept_image(base64.b64decode(content["imageData"]), name), name)


def _ticked(record: dict[str, Any]) -> list[str]:
    return [flag for flag, is_ticked in (record.get("flags") or {}).items() if is_ticked is True]


def _shapes(photo: Entry, file: File, content: dict[str, Any], listing: Listing) -> list[Entry]:
    frame = (float(content.get("imageWidth") or 0), float(content.get("imageHeight") or 0))
    objects: dict[object, tuple[Entry, list[Point]]] = {}
    for number, shape in enumerate(content["shapes"] or [], start=1):
        with listing.reading(file, f"shape {number}", photo.image):
            label, kind = str(shape["label"] or "").strip(), shape.get("shape_type") or "polygon"
            if label in _NO_CLASS:
                continue
            points = _outline(kind, [(float(x), float(y)) for x, y in shape["points"]])
            fields: dict[str, Any] = dict.fromkeys(_ticked(shape), True)
            fields |= {"note": shape["description"]} if shape.get("description") else {}
            # Outlines with one label and group are the visible pieces of one object.
            is_piece = kind == "polygon" and shape.get("group_id") is not None
            key = (label, shape["group_id"]) if is_piece else number
            entry = replace(photo, label=label or None, fields=fields)
            objects.setdefault(key, (entry, []))[1].extend(points)
    return [replace(entry, box=Box.around(points, frame)) for entry, points in objects.values()]


def _outline(kind: str, points: list[Point]) -> list[Point]:
    if kind in ("point", "points", "line", "linestrip") or len(points) < 2:
        raise BadRecord(f"this {kind} has no area")
    if kind == "circle":
        centre, rim = points
        return around_ellipse(centre, (math.dist(centre, rim),) * 2)
    if kind == "mask":
        first, (x, y) = points
        return [first, (x + 1, y + 1)]  # The first pixel and the last.
    return points
