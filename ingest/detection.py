"""Choosing the reading that explains a source's files, and stopping where none does."""

from collections import Counter
from dataclasses import replace

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import are_waste_classes, usual_bin
from wastebench.ingest.classes import name_classes
from wastebench.ingest.columns import respell_dates
from wastebench.ingest.explained import check_explained, nothing_found
from wastebench.ingest.groups import name_groups
from wastebench.ingest.listing import RIVAL_LABELS, Entry, Listing, without_repeats
from wastebench.ingest.registry import Reader, all_readers
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.unread import unread_files

_FAR_MORE = 3
"""How many times the photos of its rival a reading must cover, to be taken without asking."""
_STRAY_SHARE = 0.2
"""Annotations of up to this share of the photos do not compete with class folders."""
_STRAY_SHARE_IN_DOUBT = 0.02
"""The same, where the folders' names do not show that they are classes."""
_MOST_NAMED = 3


def read_source(source: SourceFiles) -> Listing:
    """Read a source in the format that was asked for, or else in the one that explains it."""
    readers = all_readers()
    if source.format is None:
        listing = _detect(source, readers)
    else:
        listing = _read(readers[source.format], source)
        if not listing.entries:
            raise nothing_found(source, [listing])
        _check_label_field(source, listing)
        if readers[source.format].of_annotations and not _has_labels(listing):
            listing = _with_labels_from_names(listing, source, readers)
    name_groups(listing)
    respell_dates(listing)
    listing.notes += _notes(source, listing)
    return listing


def _read(reader: Reader, source: SourceFiles) -> Listing:
    listing = Listing(reader.format, reader.description)
    reader.read(source, listing)
    if listing.entries:
        if reader.of_annotations and (parts := source.layout.parts):
            listing.entries = [
                it
                if it.given_split
                else replace(it, given_split=parts.get(it.image.name.parts[:-1]))
                for it in listing.entries
            ]
        listing.entries = without_repeats(listing.entries)
        name_classes(source.files, listing)
    return listing


def _detect(source: SourceFiles, readers: dict[str, Reader]) -> Listing:
    readings, errors = [], []
    for reader in (reader for reader in readers.values() if reader.of_annotations):
        try:
            readings.append(_read(reader, source))
        except WastebenchError as error:
            errors.append(error)
    found = [it for it in readings if it.entries and (not source.only or source.only in it.used)]
    # One reader's trouble with a stray file must not stop another that understands the source.
    if errors and not any(_has_labels(it) and not readers[it.format].is_general for it in found):
        raise errors[0]
    if not found and (source.only or not source.files.images):
        raise nothing_found(source, readings)

    chosen = _best(source, found, readers) if found else _by_names(source, readers)
    _check_label_field(source, chosen)
    if found and not _has_labels(chosen):
        chosen = _with_labels_from_names(chosen, source, readers)
    elif found and not source.only and len(source.layout.classes) > 1:
        chosen = _against_folders(chosen, source, readers)
    if not source.only:
        check_explained(source, chosen, readings, readers[chosen.format].of_annotations)
    return chosen


def _check_label_field(source: SourceFiles, listing: Listing) -> None:
    """One table may lack the column, as a contest's test list does, but not all."""
    if source.label_field and listing.used and not listing.classes:
        titles = {title for entry in listing.entries for title in entry.fields}
        raise WastebenchError(
            f"{min(listing.used).path} has no column '{source.label_field}' with labels in it; "
            f"choose from {listed(sorted(titles)) or 'none'}."
        )


def _has_labels(listing: Listing) -> bool:
    return any(
        entry.label or entry.box or RIVAL_LABELS in entry.fields for entry in listing.entries
    )


def _best(source: SourceFiles, found: list[Listing], readers: dict[str, Reader]) -> Listing:
    """The reading of annotations that covers far more photos than any that differs from it."""
    special = {file for it in found if not readers[it.format].is_general for file in it.used}
    found = [it for it in found if not (readers[it.format].is_general and it.used <= special)]
    # Detection sets come with lists of their files, which say nothing that the boxes do not.
    found = list(filter(_has_labels, found)) or found

    def merit(it: Listing) -> tuple[int, bool, bool]:
        is_split = any(entry.given_split for entry in it.entries)
        return len(it.images), is_split, not readers[it.format].is_general

    def content(it: Listing) -> Counter:
        return Counter((one.image, fold(one.label or ""), not one.box) for one in it.entries)

    best, *others = sorted(found, key=merit, reverse=True)
    rivals = [
        it
        for it in others
        if _FAR_MORE * len(it.images) > len(best.images) and not content(it) <= content(best)
    ]
    if rivals:
        raise _ambiguous(source, [best, *rivals])
    return best


def _by_names(source: SourceFiles, readers: dict[str, Reader]) -> Listing:
    """The labels in the folders' names, or if those give none, in the photos' own."""
    folders = _read(readers["folders"], source)
    if len(folders.classes) > 1 or any(map(usual_bin, folders.classes)):
        return folders
    named = _read(readers["file-names"], source)
    if len(named.classes) > 1 and are_waste_classes(named.classes):
        return named
    if len(named.classes) > 1 and not are_waste_classes(folders.classes):
        folders.notes.insert(
            0,
            f"The photos' names hold {listed(sorted(named.classes), 5)}. "
            "If those are classes, ingest with --format file-names.",
        )
    return folders


def _against_folders(chosen: Listing, source: SourceFiles, readers: dict[str, Reader]) -> Listing:
    """The annotations, unless the folders are classes that explain more or say otherwise."""
    try:
        folders = _read(readers["folders"], source)
    except WastebenchError:
        return chosen
    filed = {entry.image: fold(entry.label) for entry in folders.entries if entry.label}
    stated = [(filed.get(it.image), fold(it.label)) for it in chosen.entries if it.label]
    classes, covered = set(filed.values()), len(chosen.images)
    has_boxes = any(entry.box for entry in chosen.entries)
    if 2 * covered < len(filed):
        if not has_boxes and all(folder == label for folder, label in stated):
            return _merged(folders, chosen)
        share = _STRAY_SHARE if are_waste_classes(classes) else _STRAY_SHARE_IN_DOUBT
        if covered <= max(1, share * len(filed)):
            return folders
    elif has_boxes or not any(
        label in classes and folder not in (label, None) for folder, label in stated
    ):
        return chosen
    raise _ambiguous(source, [chosen, folders])


def _with_labels_from_names(
    chosen: Listing, source: SourceFiles, readers: dict[str, Reader]
) -> Listing:
    """Annotations without labels add their split and columns to the classes that names give."""
    named, is_list = _by_names(source, readers), readers[chosen.format].is_general
    columns: dict[str, set[str]] = {}
    for entry in chosen.entries:
        for title, value in entry.fields.items():
            columns.setdefault(title, set()).add(str(value))
    # Numbered folders may be shards, and a column of waste or of JSON outweighs "site_a".
    could_be_classes = len(named.classes) > 1 and (
        is_list or not "".join(named.classes).isdecimal()
    )
    has_rival = is_list and any(
        are_waste_classes(values) or max(values).startswith("{") for values in columns.values()
    )
    if are_waste_classes(named.classes) or (could_be_classes and not has_rival):
        return _merged(named, chosen)
    if columns and is_list:
        lists = listed(sorted(file.name for file in chosen.used), _MOST_NAMED)
        other = "folders for the folders' names" if could_be_classes else "flat for no labels"
        raise WastebenchError(
            f"Say with --label-field which column of {lists} holds the labels "
            f"({listed(sorted(columns))}), or use --format {other}."
        )
    unlisted = [Entry(image) for image in source.files.images]
    chosen.entries = without_repeats([*chosen.entries, *unlisted])
    return chosen


def _merged(named: Listing, table: Listing) -> Listing:
    rows = {entry.image: entry for entry in table.entries}
    named.entries = [
        replace(entry, given_split=row.given_split or entry.given_split, fields=row.fields)
        for entry in named.entries
        for row in [rows.pop(entry.image, entry)]
    ] + list(rows.values())
    named.used |= table.used
    named.unmatched, named.bad_records = table.unmatched, table.bad_records
    named.notes += table.notes
    return named


def _ambiguous(source: SourceFiles, rivals: list[Listing]) -> WastebenchError:
    def way(it: Listing) -> str:
        files = f", from {listed(sorted(file.name for file in it.used), 1)}" if it.used else ""
        return f"--format {it.format} ({counted(len(it.entries), 'item')}{files})"

    return WastebenchError(
        f"{source.files.title} can be read in more than one way. "
        f"Choose with {' or '.join(map(way, rivals))}."
    )


def _notes(source: SourceFiles, listing: Listing) -> list[str]:
    notes = [f"Set aside {record}." for record in listing.bad_records[:_MOST_NAMED]]
    if more := listing.bad_records[_MOST_NAMED:]:
        notes.append(f"Set aside {counted(len(more), 'more record')}; --json lists them all.")
    undecided = [
        f"{entry.image.name} ({entry.fields[RIVAL_LABELS]})"
        for entry in listing.entries
        if RIVAL_LABELS in entry.fields
    ]
    if undecided:
        notes.append(
            f"Left without a label, because the source gives several: {listed(undecided, 5)}. "
            f"The field {RIVAL_LABELS} keeps them."
        )
    titles = {title for entry in listing.entries for title in entry.fields} - {RIVAL_LABELS}
    if titles and not listing.classes:
        notes.append(f"If a field holds the labels ({listed(sorted(titles))}), give --label-field.")
    if masks := source.files.masks:
        notes.append(f"Left out {counted(len(masks), 'mask')}, such as {masks[0].name}.")
    unread = [] if source.only else unread_files(source, listing)
    if names := [file.name for file in unread if file not in listing.refused]:
        notes.append(f"Not read: {listed(names, _MOST_NAMED)}.")
    return notes
