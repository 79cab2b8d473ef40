"""Label lists: CSV, TSV, Excel, Parquet, and plain lines of an image and its label."""

import re
from dataclasses import replace

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import are_waste_classes
from wastebench.datasets.taxonomy.rules import index
from wastebench.datasets.taxonomy.tables import published_table
from wastebench.datasets.text import Row, Sheet, UnreadableText, read_sheets
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES
from wastebench.ingest.files import File
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_words, split_named
from wastebench.ingest.tables import (
    LABEL_TITLES,
    PATH_TITLES,
    add_rows,
    body_of,
    image_column,
    image_finder,
    is_image_name,
    parquet_rows,
    plain_title,
)

_LINE = re.compile(r"(.+?\.[A-Za-z]\w{1,3})(?:\s*[\s,;\uff0c]\s*(.+))?")
_NO_CLASS = re.compile(r".*[{}].*|(.*\b\d[\d.]*[ ,;]+){2}.*|[01][ ,][01]")
"""What follows a name in formats of boxes or of several flags."""
_TRASHNET_LIST = re.compile(r"(one|zero)-indexed-files.*")
_MOST_WORDS = 4


@register("list", "a label list", is_general=True)
def read_lists(source: SourceFiles, listing: Listing) -> None:
    for file in source.annotations(".csv", ".tsv", ".parquet", ".txt", *WORKBOOK_SUFFIXES):
        # An image's own text file is no list, and a contest's example answers are no labels.
        is_sidecar = file.name.suffix.lower() == ".txt" and source.images.with_stem(file.name.stem)
        if not source.only and (is_sidecar or "submission" in fold(file.name.stem)):
            continue
        before = len(listing.entries)
        with listing.reading(file):
            for sheet in _sheets(file, source):
                _add_sheet(sheet, file, source, listing)
        listing.entries[before:] = _with_trashnet_names(file, listing.entries[before:])


def _sheets(file: File, source: SourceFiles) -> list[Sheet]:
    """A file's tables, each with a header. There are none if it is not a list of images."""
    labels = {plain_title(source.label_field)} if source.label_field else set(LABEL_TITLES)

    def is_start(row: Row) -> bool:
        titles = set(map(plain_title, row))
        is_header = len(titles) > 1 and bool(titles & {*labels, *PATH_TITLES})
        return is_header or (len(row) > 1 and any(map(is_image_name, row)))

    suffix = file.name.suffix.lower()
    if suffix == ".parquet":
        return [Sheet(parquet_rows(file.path))]
    sheets = read_sheets(file.path, is_start)
    if not sheets and suffix in (".txt", ".csv"):
        sheets = _lines(file, source)
    return [_with_header(it, file) if any(map(is_image_name, it.rows[0])) else it for it in sheets]


def _lines(file: File, source: SourceFiles) -> list[Sheet]:
    """Lines such as "a.jpg glass", or in a list for one part, names such as "glass/a" alone."""
    lines = [line.strip() for line in source.text(file).splitlines() if line.strip()]
    found = filter(None, map(_LINE.fullmatch, lines))
    rows = [[line[1], line[2] or ""] for line in found if is_image_name(line[1])]
    if 2 * len(rows) > len(lines):
        return [Sheet(rows)]
    is_for_folders = split_in_words(file.name.stem) and len(source.layout.classes) > 1
    if lines and is_for_folders and source.images.named(lines[0], file):
        return [Sheet([["path"], *([line] for line in lines)])]
    return []


def _with_header(sheet: Sheet, file: File) -> Sheet:
    """A list without a header may have a column each for the image, the label and the split."""
    roles = [
        "path" if is_image_name(cell) else "split" if split_named(cell) else "label"
        for cell in sheet.rows[0]
    ]
    # Spreadsheets pad rows with empty cells.
    filled = {at for row in sheet.rows for at, cell in enumerate(row) if cell}
    roles = [role if at in filled else "" for at, role in enumerate(roles)]
    if any(roles.count(role) > 1 for role in roles if role):
        raise UnreadableText(file.path, "it has no header line to say which column holds the label")
    labels = [row[roles.index("label")] for row in sheet.rows if "label" in roles[: len(row)]]
    odd = [
        label
        for label in labels
        if is_image_name(label) or _NO_CLASS.fullmatch(label) or len(label.split()) > _MOST_WORDS
    ]
    if 2 * len(odd) > len(labels):
        raise UnreadableText(file.path, f"'{odd[0][:40]}' after a photo's name is not a class")
    return replace(sheet, rows=[roles, *sheet.rows])


def _add_sheet(sheet: Sheet, file: File, source: SourceFiles, listing: Listing) -> None:
    body, find = body_of(sheet), image_finder(source, file)
    column = image_column(sheet.rows[0], body, find)
    if column is None:
        return
    names = [row[column] for row in body]
    photos = list(map(find, names))
    is_numbering = plain_title(sheet.rows[0][column]) == "id" and "".join(names).isdecimal()
    if is_numbering and _is_unrelated(sheet, photos, source):
        return
    listing.unmatched += [
        name for name, photo in zip(names, photos, strict=True) if name and not photo
    ]
    add_rows(sheet, photos, file, source, listing, skip=[column])


def _is_unrelated(sheet: Sheet, photos: list[File | None], source: SourceFiles) -> bool:
    """Any table may number its rows, and any class folder its photos."""
    classes = source.layout.classes
    if source.only or source.format or source.label_field or len(classes) < 2:
        return False
    if any(fold(cell) in classes for row in sheet.rows for cell in row):
        return False
    if set(map(plain_title, sheet.rows[0])) & set(LABEL_TITLES):
        return are_waste_classes(classes)
    return 2 * len(set(photos) - {None}) <= max(len(photos), len(source.files.images))


def _with_trashnet_names(file: File, entries: list[Entry]) -> list[Entry]:
    """TrashNet's lists give ids alone, counted from one or zero as their names say."""
    counting = _TRASHNET_LIST.fullmatch(file.name.stem)
    if counting is None:
        return entries
    table = published_table("trashnet", first_id=int(counting[1] == "one"))
    names = {code: rule.new for code, rule in index(table).items() if rule.new}
    return [replace(entry, label=names.get(entry.label or "", entry.label)) for entry in entries]
