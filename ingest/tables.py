"""Tables with a row for each photo or box: which column is which, and their entries."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from wastebench.datasets.images import IMAGE_SUFFIXES
from wastebench.datasets.taxonomy.bins import are_preset, bin_in_cell, bin_key
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import Row, Sheet, UnreadableText
from wastebench.ingest.box_columns import read_boxes
from wastebench.ingest.columns import decimal_mark, plain_numbers
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Entry, Listing
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_name, split_in_words, split_named

PATH_TITLES = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "image", "imagename"),
    *("imagefile", "img", "photo", "fname", "文件名", "路径", "图片", "imageid", "photoid"),
    *("picture", "imgname", "photoname", "photono", "photonumber", "name", "id"),
)
LABEL_TITLES = (
    *("label", "class", "classname", "labelname", "subclass", "category", "labels", "material"),
    *("target", "type", "classid", "labelid", "categoryid", "类别", "标签", "小类"),
    *("categoryname", "classlabel", "wastetype", "wasteclass", "wastecategory", "materialtype"),
)
_ROLES = {
    "bin": ("bin", "major", "大类"),
    "split": ("split", "set", "subset", "partition", "datasplit"),
}
_IMAGE_ENDINGS = tuple(IMAGE_SUFFIXES)

FindImage = Callable[[str], File | None]


def plain_title(cell: str) -> str:
    return re.sub(r"[\W_]+", "", fold(cell))


def is_image_name(cell: str) -> bool:
    return fold(cell).endswith(_IMAGE_ENDINGS)


def as_cell(value: Any) -> str:
    """A JSON or Parquet value, as a CSV file would hold it."""
    if value is None or isinstance(value, bytes | dict):
        return ""
    return (
        json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, list)
        else str(value).strip()
    )


def as_sheet(records: Sequence[Mapping[str, Any]]) -> Sheet:
    titles = list(dict.fromkeys(title for record in records for title in record))
    return Sheet([titles, *([as_cell(one.get(title)) for title in titles] for one in records)])


def open_parquet(path: Path) -> Any:
    """A Parquet file that is read a page at a time, however large its row groups are."""
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
    except (OSError, ValueError) as error:
        raise UnreadableText(path, "it is not a whole Parquet file") from error


def parquet_records(path: Path) -> list[dict[str, Any]]:
    """A Parquet file's rows, without the columns that hold bytes, such as images."""
    with open_parquet(path) as table:
        names = [it.name for it in table.schema_arrow if "binary" not in str(it.type)]
        try:
            return list(table.read(names).to_pylist())
        except (OSError, ValueError) as error:
            raise UnreadableText(path, "it is not a whole Parquet file") from error


def parquet_rows(path: Path) -> list[Row]:
    return as_sheet(parquet_records(path)).rows


def image_finder(source: SourceFiles, file: File) -> FindImage:
    """From a cell to its image. A list that the user named may point outside its folder."""

    def find(text: str) -> File | None:
        if file == source.only and is_image_name(text) and not _stays_below(text):
            path = (file.path.parent / text.replace("\\", "/")).resolve()
            if not path.is_relative_to(file.path.parent) and path.is_file():
                return File(path, PurePosixPath(*path.parts[-2:]))
        return source.images.named(text, file)

    return find


def _stays_below(text: str) -> bool:
    return ".." not in text and not re.match(r"[/\\]|.:", text)


def image_column(header: Row, body: Sequence[Row], find: FindImage) -> int | None:
    """The column whose values find the most images, or look most like their names."""
    titles = list(map(plain_title, header))
    sample = body[:: max(1, len(body) // 50)]

    def evidence(at: int) -> tuple[int, int, int]:
        named = sum(is_image_name(row[at]) for row in sample)
        is_usual = titles[at] in PATH_TITLES
        found = {find(row[at]) for row in sample if named or is_usual or not row[at].isdecimal()}
        hits = len(found - {None})
        # Under another title, a few words that match a photo's stem are chance.
        hits = hits if named or is_usual or 2 * hits > len(sample) > 1 else 0
        return hits, named, -PATH_TITLES.index(titles[at]) if is_usual else -len(PATH_TITLES)

    best = max(range(len(header)), key=evidence, default=None)
    return best if best is not None and any(evidence(best)[:2]) else None


def body_of(sheet: Sheet) -> list[Row]:
    """The rows below the header, none shorter than it. Joined tables repeat the header."""
    header = sheet.rows[0]
    rows = (row for row in sheet.rows[1:] if row != header or not (sheet.delimiter or sheet.name))
    return [row + [""] * (len(header) - len(row)) for row in rows]


def csv_records(sheet: Sheet, file: File, listing: Listing) -> list[dict[str, str]]:
    """Each sound row as a record, with its numbers in their plain spelling."""
    header, rows = sheet.rows[0], []
    for number, row in enumerate(body_of(sheet), start=1):
        with listing.reading(file, f"row {number}"):
            _check_length(row, header)
            rows.append(row)
    mark = decimal_mark(sheet)
    columns = [plain_numbers([row[at] for row in rows], mark) for at in range(len(header))]
    return [dict(zip(header, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _check_length(row: Row, header: Row) -> None:
    if any(row[len(header) :]):
        raise BadRecord("it has more cells than the header")


def add_rows(
    sheet: Sheet,
    photos: Iterable[File | None],
    file: File,
    source: SourceFiles,
    listing: Listing,
    *,
    skip: Iterable[int] = (),
) -> None:
    """Add an entry for each row of `body_of(sheet)` that has one of `photos`.

    The columns in `skip` have been dealt with. Any other that plays no role becomes a field.
    """
    header, body = sheet.rows[0], body_of(sheet)
    titles = ["" if at in skip else plain_title(title) for at, title in enumerate(header)]
    columns = _roles(titles, source.label_field)
    if {"bin", "label"} <= columns.keys() and _are_containers(
        body, columns["label"], columns["bin"]
    ):
        listing.notes.append(
            f"The column '{header[columns.pop('bin')]}' of {file.name} differs within most "
            "classes, so it is kept as a field and gives no class a bin."
        )
    mark = decimal_mark(sheet)
    boxes, box_columns = read_boxes(titles, body, mark or ".")
    taken = {*columns.values(), *box_columns, *skip}
    extras = {
        title: plain_numbers([row[at] for row in body], mark)
        for at, title in enumerate(header)
        if title and at not in taken
    }
    default_part = split_in_words(sheet.name) or split_in_name(file)
    for number, (row, image, box) in enumerate(zip(body, photos, boxes, strict=True)):
        if image is None:
            continue
        with listing.reading(file, f"the row for {image.name.name}", image):
            _check_length(row, header)
            label, bin, split = (
                row[columns[it]] if it in columns else "" for it in ("label", *_ROLES)
            )
            fields = {title: cells[number] for title, cells in extras.items() if cells[number]}
            part = _part(split) or default_part
            entry = Entry(image, label or None, part, box, fields, bin=bin_in_cell(bin))
            listing.entries.append(_with_listed_labels(entry) if label.startswith("[") else entry)
    listing.used.add(file)


def _roles(titles: list[str], label_field: str | None) -> dict[str, int]:
    columns: dict[str, int] = {}
    labels = (plain_title(label_field),) if label_field else LABEL_TITLES
    for role, names in {"label": labels, **_ROLES}.items():
        matches = [titles.index(name) for name in names if name in titles]
        if free := [at for at in matches if at not in columns.values()]:
            columns[role] = free[0]
    if "label" not in columns and "bin" in columns and not label_field:
        columns["label"] = columns["bin"]
    return columns


def _are_containers(body: Sequence[Row], label_column: int, bin_column: int) -> bool:
    """Whether the bins say where each photo was taken, and not where its class belongs."""
    pairs = {(fold(row[label_column]), bin_key(row[bin_column])) for row in body}
    pairs = {(label, bin) for label, bin in pairs if label and bin_in_cell(bin)}
    counts = Counter(label for label, _ in pairs)
    is_mixed = 2 * sum(count > 1 for count in counts.values()) > len(counts)
    return is_mixed and not are_preset(bin for _, bin in pairs)


def _part(stated: str) -> str | None:
    part = split_named(stated)
    if stated and not part and not re.fullmatch(r"(fold)?[ _]?\d+", fold(stated)):
        raise BadRecord(f"its split is '{stated}', not train, val or test")
    return part


def _with_listed_labels(entry: Entry) -> Entry:
    """A cell may hold a list of labels, as JSON or as Python prints one."""
    with suppress(ValueError):
        return entry.labelled(map(as_cell, json.loads(str(entry.label).replace("'", '"'))))
    return entry
