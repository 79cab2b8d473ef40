"""Choosing the reader for a source."""

import re
from dataclasses import replace

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.classes import name_classes
from wastebench.ingest.files import MISNAMED, Files
from wastebench.ingest.listing import Entry, Listing, without_repeats
from wastebench.ingest.registry import all_readers
from wastebench.ingest.source_files import SourceFiles


def read_source(source: SourceFiles, format: str | None) -> Listing:
    """Read a source as `format`, or as the one format that it fits."""
    files, only, readers = source.files, source.only, all_readers()

    def read(format: str) -> Listing:
        listing = Listing(format, readers[format].description)
        readers[format].read(source, listing)
        if listing.entries:
            listing.entries = without_repeats(listing.entries)
            name_classes(files, listing)
        return listing

    if format is not None:
        listing = read(format)
        if not listing.entries:
            raise _nothing_found(files, [listing], f"as {format}")
        if format == "list" and not _class_count(listing):
            return _with_folder_labels(listing, read("folders"))
        return listing

    readings = [read(format) for format, reader in readers.items() if reader.of_annotations]
    found = [it for it in readings if it.entries and (only is None or only in it.used)]
    if only and not found:
        raise _nothing_found(files, readings, "in any known format")
    # Detection sets come with lists of their files, which say nothing that the boxes do not.
    rivals = [it for it in found if it.format != "list" or _class_count(it)] or found
    if not rivals and not files.images:
        raise _nothing_found(files, readings, "in any known format")
    if len(rivals) > 1:
        raise _ambiguous(files, rivals)
    try:
        folders = read("folders")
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
    if not _class_count(chosen) and chosen.format == "list":
        return _with_folder_labels(chosen, folders)
    return chosen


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
    if titles and not _class_count(folders):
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
    if files.misnamed and not files.images:
        return WastebenchError(f"{files.misnamed[0].name} cannot be read: {MISNAMED}.")
    if not files.images:
        return WastebenchError(
            f"There are no images in {files.title}. Give a folder that has one folder of photos "
            "for each class."
        )
    cause = f" ({refused[0][0].name}: {refused[0][1]})" if refused else ""
    return WastebenchError(
        f"No labels in {files.title} can be read {how}{cause}. "
        f"Repair them, or choose a --format: {listed(all_readers())}."
    )
