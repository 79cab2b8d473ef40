"""Choosing the reader for a source."""

import re
from collections.abc import Callable
from dataclasses import replace

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.readers.coco import read_coco
from wastebench.ingest.readers.fiftyone_dataset import read_exported
from wastebench.ingest.readers.folders import read_flat, read_folders
from wastebench.ingest.readers.huawei2019 import read_huawei2019
from wastebench.ingest.readers.lists import read_lists
from wastebench.ingest.readers.voc import read_voc
from wastebench.ingest.readers.yolo import read_yolo

FORMATS = ("folders", "flat", "voc", "coco", "yolo", "huawei-2019", "list", "fiftyone")


def recognise(
    files: Files, *, format: str | None, label_field: str | None, only: File | None
) -> Listing:
    """Read `files` as `format`, or as the one format that they fit."""
    annotated: dict[str, Callable[[Files], Listing]] = {
        "fiftyone": lambda files: read_exported(files, label_field),
        "voc": read_voc,
        "coco": read_coco,
        "yolo": read_yolo,
        "huawei-2019": read_huawei2019,
        "list": lambda files: read_lists(files, label_field, only),
    }
    if format is not None:
        listing = (annotated | {"folders": read_folders, "flat": read_flat})[format](files)
        if not listing.entries:
            raise _nothing_found(files, [listing], f"as {format}")
        if format == "list" and not _has_labels(listing):
            return _with_folder_labels(listing, read_folders(files))
        return listing

    readings = [read(files) for read in annotated.values()]
    found = [listing for listing in readings if listing.entries]
    # Detection sets come with lists of their files, which say nothing that the boxes do not.
    rivals = [
        listing for listing in found if listing.format != "list" or _has_labels(listing)
    ] or found
    if not rivals and not files.images:
        raise _nothing_found(files, readings, "in any known format")
    if len(rivals) > 1:
        raise _ambiguous(files, rivals)
    try:
        folders = read_folders(files)
    except WastebenchError:
        if not rivals:
            raise
        return rivals[0]
    if not rivals:
        if _suspects_annotations(readings, folders):
            raise _nothing_found(files, readings, "in any known format")
        for listing in readings:
            folders.refused |= listing.refused
        return folders
    (chosen,) = rivals
    if only is None and _competes(folders, chosen):
        raise _ambiguous(files, [chosen, folders])
    if not _has_labels(chosen) and chosen.format == "list":
        return _with_folder_labels(chosen, folders)
    return chosen


def _has_labels(listing: Listing) -> bool:
    return any(entry.label for entry in listing.entries)


def _class_count(listing: Listing) -> int:
    return len({entry.label for entry in listing.entries} - {None})


def _suspects_annotations(readings: list[Listing], folders: Listing) -> bool:
    """Whether files that gave nothing were meant as the labels, and are not just strays."""
    refused = [file for listing in readings for file in listing.refused]
    failed = len(refused) + sum(len(listing.unmatched) for listing in readings)
    return bool(failed) and (
        _class_count(folders) < 2
        or 2 * failed > len(folders.entries)
        or any(re.search("annot|instances|label", fold(file.name.stem)) for file in refused)
    )


def _competes(folders: Listing, chosen: Listing) -> bool:
    """Whether the folders are classes too, and tell another story than the annotations."""
    filed = {entry.image: fold(entry.label) for entry in folders.entries if entry.label}
    stated = [(entry.image, fold(entry.label)) for entry in chosen.entries if entry.label]
    classes = set(filed.values())
    if len(classes) < 2:
        return False
    if 2 * len(chosen.images) < len(folders.images):
        return True
    has_boxes = any(entry.box for entry in chosen.entries)
    return not has_boxes and any(
        label in classes and filed.get(image) in classes - {label} for image, label in stated
    )


def _with_folder_labels(chosen: Listing, folders: Listing) -> Listing:
    """A list without labels adds its split and columns to the class folders."""
    if _class_count(folders) < 2:
        folders = replace(chosen, entries=[Entry(image) for image in sorted(folders.images)])
    extra = {entry.image: entry for entry in chosen.entries}
    folders.entries = [
        replace(entry, given_split=row.given_split or entry.given_split, fields=row.fields)
        for entry in folders.entries
        for row in [extra.get(entry.image, entry)]
    ]
    folders.used |= chosen.used
    folders.unmatched = chosen.unmatched
    titles = {title for entry in chosen.entries for title in entry.fields}
    if titles and not _has_labels(folders):
        raise WastebenchError(
            "Say with --label-field which column of the list holds the labels "
            f"({listed(sorted(titles))}), or ingest the photos unlabelled with --format flat."
        )
    return folders


def _ambiguous(files: Files, rivals: list[Listing]) -> WastebenchError:
    ways = " or ".join(f"--format {it.format} ({len(it.entries):,} items)" for it in rivals)
    return WastebenchError(f"{files.title} can be read in more than one way. Choose with {ways}.")


def _nothing_found(files: Files, readings: list[Listing], how: str) -> WastebenchError:
    refused = [(file, why) for listing in readings for file, why in listing.refused.items()]
    unmatched = [name for listing in readings for name in listing.unmatched]
    if unmatched or any("image" in why for _, why in refused):
        return WastebenchError(
            f"The annotations in {files.title} match none of the images there. "
            "Say where the photos are with --images, or use --format folders to ignore them."
        )
    if not files.images:
        return WastebenchError(
            f"There are no images in {files.title}. Give a folder that has one folder of photos "
            "for each class."
        )
    cause = f" ({refused[0][0].name}: {refused[0][1]})" if refused else ""
    return WastebenchError(
        f"No labels in {files.title} can be read {how}{cause}. "
        f"Repair them, or choose a --format: {listed(FORMATS)}."
    )
