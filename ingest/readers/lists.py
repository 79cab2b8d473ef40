"""Label lists: CSV, TSV, Parquet, and plain lines of an image and its label."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.images import IMAGE_SUFFIXES
from wastebench.datasets.taxonomy.names import bin_named, fold
from wastebench.datasets.taxonomy.rules import Table, index
from wastebench.datasets.taxonomy.tables import published_table
from wastebench.datasets.text import Row, UnreadableText, read_rows, read_text, to_number
from wastebench.ingest.files import File
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_name, split_named

PATH_TITLES = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "image", "imagename"),
    *("imagefile", "img", "photo", "fname", "文件名", "路径", "图片", "imageid", "name", "id"),
)
_LABEL = (
    *("label", "class", "classname", "labelname", "subclass", "category", "labels", "material"),
    *("target", "type", "classid", "labelid", "categoryid", "类别", "标签", "小类"),
)
_ROLES = {
    "bin": ("bin", "major", "大类"),
    "split": ("split", "set", "subset", "partition", "datasplit"),
    "xmin": ("xmin", "x1"),
    "ymin": ("ymin", "y1"),
    "xmax": ("xmax", "x2"),
    "ymax": ("ymax", "y2"),
}
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_LINE = re.compile(r"(.+?\.[A-Za-z]\w{1,3})(?:\s*[\s,;\uff0c]\s*(.+))?")
_TRASHNET_LIST = re.compile(r"(one|zero)-indexed-files.*")


@register("list", "a label list")
def read_lists(source: SourceFiles, listing: Listing) -> None:
    """A list that the user named may point outside its folder, being their own."""
    images, label_field, only = source.images, source.label_field, source.only
    for file in source.annotations(".csv", ".tsv", ".parquet", ".txt"):
        # An image's own text file is no list, and a contest's example answers are no labels.
        is_sidecar = file.name.suffix.lower() == ".txt" and images.beside(file)
        if file != only and (is_sidecar or "submission" in fold(file.name.stem)):
            continue
        try:
            rows = _rows(file.path, label_field)
        except UnreadableText as error:
            if file == only:
                raise
            listing.refused[file] = error.reason
            continue
        if rows:
            found = _entries(rows, file, source, listing)
            listing.entries += _with_trashnet_names(file, found)
            listing.used.add(file)


def plain_title(cell: str) -> str:
    return re.sub(r"[\W_]+", "", fold(cell))


def _is_image_name(cell: str) -> bool:
    return PurePosixPath(fold(cell)).suffix in IMAGE_SUFFIXES


def _rows(path: Path, label_field: str | None) -> list[Row]:
    """A list's header and rows. There are none if the file is not a list of images."""

    def is_header(row: Row) -> bool:
        titles = set(map(plain_title, row))
        names_label = titles & ({plain_title(label_field)} if label_field else set(_LABEL))
        return len(titles) > 1 and bool(names_label or titles & set(PATH_TITLES))

    if path.suffix.lower() == ".parquet":
        return parquet_rows(path)
    rows = read_rows(
        path, lambda row: is_header(row) or (any(map(_is_image_name, row)) and len(row) > 1)
    )
    if not rows and path.suffix.lower() != ".tsv":
        lines = [
            _LINE.fullmatch(line.strip()) for line in read_text(path).splitlines() if line.strip()
        ]
        rows = [[line[1], line[2] or ""] for line in lines if line and _is_image_name(line[1])]
        rows = rows if 2 * len(rows) > len(lines) else []
    if rows and any(map(_is_image_name, rows[0])):
        roles = [
            "path" if _is_image_name(cell) else "split" if split_named(cell) else "label"
            for cell in rows[0]
        ]
        if len(set(roles)) < len(roles):
            raise UnreadableText(path, "it has no header line to say which column holds the label")
        return [roles, *rows]
    return rows


def parquet_rows(path: Path) -> list[Row]:
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(path).to_pydict()
    except (OSError, ValueError) as error:
        raise UnreadableText(path, "it is not a whole Parquet file") from error
    columns = (
        ["" if cell is None or isinstance(cell, bytes | dict) else str(cell) for cell in column]
        for column in table.values()
    )
    return [list(table), *map(list, zip(*columns, strict=True))]


def _entries(rows: list[Row], file: File, source: SourceFiles, listing: Listing) -> list[Entry]:
    def image_at(text: str) -> File | None:
        outside = (
            (file.path.parent / text.replace("\\", "/")).resolve()
            if file == source.only and _is_image_name(text)
            else None
        )
        if outside and not outside.is_relative_to(file.path.parent) and outside.is_file():
            return File(outside, PurePosixPath(*outside.parts[-2:]))
        return source.images.named(text, file)

    header = rows[0]
    body = [row + [""] * (len(header) - len(row)) for row in rows[1:] if row != header]
    columns = _columns(header, body, image_at, source.label_field, file)
    if "path" not in columns:
        return []
    extras = {title: at for at, title in enumerate(header) if title and at not in columns.values()}
    found = []
    for row in body:
        cells = {role: row[at] for role, at in columns.items()}
        if any(row[len(header) :]):
            raise UnreadableText(
                file.path, f"the row of {cells['path']} has more cells than the header"
            )
        if (image := image_at(cells["path"])) is None:
            listing.unmatched += filter(None, [cells["path"]])
            continue
        stated = cells.get("split", "")
        if (
            stated
            and not split_named(stated)
            and not re.fullmatch(r"(fold)?[ _]?\d+", fold(stated))
        ):
            raise UnreadableText(
                file.path, f"the split of {cells['path']} is '{stated}', not train, val or test"
            )
        fields = {title: row[at] for title, at in extras.items() if row[at]}
        part = split_named(stated) or split_in_name(file)
        bin = bin_named(cells.get("bin", ""))
        found.append(Entry(image, cells.get("label") or None, part, _box(cells), fields, bin=bin))
    return found


def _columns(
    header: Row,
    body: list[Row],
    image_at: Callable[[str], File | None],
    label_field: str | None,
    file: File,
) -> dict[str, int]:
    """Which column plays which role. The images' column is the one whose values find images."""
    titles = list(map(plain_title, header))
    sample = body[:: max(1, len(body) // 50)]

    def evidence(at: int) -> tuple[int, int, int]:
        named = sum(_is_image_name(row[at]) for row in sample)
        is_usual = titles[at] in PATH_TITLES
        hits = sum(image_at(row[at]) is not None for row in sample) if named or is_usual else 0
        return hits, named, -PATH_TITLES.index(titles[at]) if is_usual else -len(PATH_TITLES)

    path = max(range(len(header)), key=evidence)
    if not any(evidence(path)[:2]):
        return {}
    columns = {"path": path}
    labels = (plain_title(label_field),) if label_field else _LABEL
    for role, names in {"label": labels, **_ROLES}.items():
        matches = [titles.index(name) for name in names if name in titles]
        if free := [at for at in matches if at not in columns.values()]:
            columns[role] = free[0]
    if not set(_EDGES) <= columns.keys():
        columns = {role: at for role, at in columns.items() if role not in _EDGES}
    if "label" not in columns and "bin" in columns:
        columns["label"] = columns.pop("bin")
    if label_field and "label" not in columns:
        raise WastebenchError(
            f"{file.path} has no column '{label_field}'; choose from {listed(header)}."
        )
    return columns


def _box(cells: dict[str, str]) -> Box | None:
    if not any(cells.get(edge) for edge in _EDGES):
        return None
    x1, y1, x2, y2 = (to_number(cells[edge]) for edge in _EDGES)
    return Box((x1, y1, x2, y2))


def _with_trashnet_names(file: File, entries: list[Entry]) -> list[Entry]:
    """TrashNet's lists give ids alone, counted from one or zero as their names say."""
    counting = _TRASHNET_LIST.fullmatch(file.name.stem)
    if counting is None:
        return entries
    table: Table = published_table("trashnet", first_id=int(counting[1] == "one"))
    names = {code: rule.new for code, rule in index(table).items() if rule.new}
    return [replace(entry, label=names.get(entry.label or "", entry.label)) for entry in entries]
