"""Tables with a column of 0 and 1 for each class, such as Roboflow's _classes.csv."""

from functools import partial

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import are_waste_classes
from wastebench.datasets.text import Row, Sheet, read_sheets, to_number
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_name, split_in_words, split_named
from wastebench.ingest.tables import (
    LABEL_TITLES,
    PATH_TITLES,
    body_of,
    image_column,
    image_finder,
    plain_title,
)

_MARKS = {"0": False, "1": True, "false": False, "true": True, "": False, "x": True}
_MOST = 0.8


@register("one-hot", "a table with a column for each class")
def read_one_hot(source: SourceFiles, listing: Listing) -> None:
    if not source.label_field:
        _add_files(source, listing, is_asked=False)
        if not listing.entries and source.format == listing.format:
            _add_files(source, listing, is_asked=True)


def _add_files(source: SourceFiles, listing: Listing, *, is_asked: bool) -> None:
    for file in source.annotations(".csv", ".tsv", *WORKBOOK_SUFFIXES):
        is_sure = is_asked or fold(file.name.stem) == "_classes"
        if "submission" not in fold(file.name.stem):
            with listing.reading(file):
                for sheet in read_sheets(file.path, partial(_is_header, is_sure=is_sure)):
                    _add_sheet(sheet, file, source, listing, is_sure)


def _is_header(row: Row, *, is_sure: bool) -> bool:
    titles = set(map(plain_title, row))
    has_label = not is_sure and titles & set(LABEL_TITLES)
    return len(row) > 1 and bool(titles & set(PATH_TITLES)) and not has_label


def _add_sheet(
    sheet: Sheet, file: File, source: SourceFiles, listing: Listing, is_sure: bool
) -> None:
    header, body, find = sheet.rows[0], body_of(sheet), image_finder(source, file)
    column = image_column(header, body, find)
    if column is None:
        return
    body = [row for row in body if row[column]]
    others = [at for at, title in enumerate(header) if title and at != column]
    marked = [at for at in others if _share([_mark(row[at]) is not None for row in body]) > 0.5]
    classes = [at for at in marked if any(_mark(row[at]) is not None for row in body if row[at])]
    if not classes or not (is_sure or _are_classes(header, body, classes, source)):
        return
    listing.used.add(file)
    for row in body:
        if (image := find(row[column])) is None:
            listing.unmatched += [row[column]]
            continue
        with listing.reading(file, f"the row for {image.name.name}", image):
            if any(row[len(header) :]) or None in (_mark(row[at]) for at in classes):
                raise BadRecord("it does not have a 0 or a 1 for each class")
            fields = {header[at]: row[at] for at in others if at not in classes and row[at]}
            stated = (split_named(fields.pop(it)) for it in list(fields) if fold(it) == "split")
            part = next(stated, None) or split_in_words(sheet.name) or split_in_name(file)
            # Roboflow adds this column for the photos that have no class.
            labels = [
                header[at] for at in classes if _mark(row[at]) and fold(header[at]) != "unlabeled"
            ]
            listing.entries.append(Entry(image, None, part, fields=fields).labelled(labels))


def _are_classes(header: Row, body: list[Row], columns: list[int], source: SourceFiles) -> bool:
    """Columns of flags, such as wet and dirty beside class folders, are not."""
    titles = [header[at] for at in columns]
    if len(titles) < 2 or any(map(split_in_words, titles)):
        return False
    single = _share([sum(bool(_mark(row[at])) for at in columns) == 1 for row in body])
    if are_waste_classes(source.layout.classes):
        return single > _MOST and set(map(fold, titles)) >= source.layout.classes
    return single > _MOST or (single > 0.5 and are_waste_classes(titles))


def _mark(cell: str) -> bool | None:
    return _MARKS.get(cell.lower(), {0.0: False, 1.0: True}.get(to_number(cell)))


def _share(answers: list[bool]) -> float:
    return sum(answers) / max(1, len(answers))
