"""Tables that users hand back, with a row for each of a dataset's items."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pandas as pd

from wastebench.datasets.decisions import DECISIONS, RELABEL
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.exporting.folders import MANIFEST
from wastebench.datasets.records import pair_rows
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import Row, UnreadableText, read_rows
from wastebench.ingest.files import File
from wastebench.ingest.image_index import ImageIndex
from wastebench.ingest.split_names import split_named
from wastebench.ingest.tables import PATH_TITLES, parquet_rows, plain_title

_LABEL_TITLES = ("newlabel", "label", "class")


class ItemTable:
    """A CSV, Excel or Parquet file with a `path` column, and `box` if the items are boxes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header, *body = _rows(path)
        width = len(self.header)
        if long := next((row for row in body if any(row[width:])), None):
            raise UnreadableText(path, f"the row of {long[0]} has more cells than the header")
        cells = [(row + [""] * width)[:width] for row in body if row != self.header]
        # A spreadsheet export guards text that looks like a formula with an apostrophe.
        self.cells = pd.DataFrame(cells, columns=range(width), dtype=object).map(
            lambda cell: re.sub(r"^'(?=[=+@-])", "", cell)
        )
        self.titles = list(map(plain_title, self.header))
        self.photos = self.column(PATH_TITLES)

    def position(self, titles: Sequence[str]) -> int | None:
        return next((self.titles.index(title) for title in titles if title in self.titles), None)

    def column(self, titles: Sequence[str], *, needed: bool = False) -> pd.Series:
        """The first column with one of these titles, or else an empty one."""
        at = self.position(titles)
        if at is None and needed:
            raise UnreadableText(self.path, f"it has no '{titles[0]}' column")
        return pd.Series("", self.cells.index, object) if at is None else self.cells[at]

    def find(self, items: pd.DataFrame) -> pd.Series:
        """For each row, the id of the one item with that path, or enough of its end, and box."""
        inside: dict[Path, dict[tuple[int, ...], str]] = {}
        # One that is gone gives way to one that has its place now.
        for item, photo, box in items.sort_values("missing")[::-1][["path", "box"]].itertuples():
            inside.setdefault(Path(photo), {})[tuple(box or ())] = item
        photos = ImageIndex(File(one, PurePosixPath(one.as_posix())) for one in inside)
        origin = File(self.path, PurePosixPath(self.path.name))

        def item_of(text: str, box: str) -> str | None:
            photo = photos.named(text, origin) if text else None
            boxes = inside[photo.path] if photo else {}
            corners = tuple(round(float(number)) for number in re.findall(r"\d+(?:\.\d+)?", box))
            is_only_item = len(boxes) == 1 and not corners
            return next(iter(boxes.values())) if is_only_item else boxes.get(corners)

        found = map(item_of, self.photos, self.column(["box"]))
        return pd.Series(list(found), self.cells.index, object)


def read_decisions(path: Path, items: pd.DataFrame) -> list[tuple[str, str, str | None]]:
    """Each row's item, decision and label, in order. A row with no decision is passed over.

    In a table with labels and no column of decisions, each label that is new is a relabelling.
    """
    table = ItemTable(path)
    found, labels = table.find(items), table.column(_LABEL_TITLES)
    typed = table.column(["decision"], needed=table.position(_LABEL_TITLES) is None)
    if table.position(["decision"]) is None:
        typed = typed.mask((labels != "") & (labels != found.map(items["label"])), RELABEL)
    known = {plain_title(decision): decision for decision in DECISIONS}
    decisions = typed.map(plain_title).map(known)
    rows = pd.DataFrame({"item": found, "decision": decisions, "label": labels})[typed != ""]
    for row in rows.index[rows["decision"].isna()][:1]:
        raise WastebenchError(
            f"{path} has the decision '{typed[row]}' for {table.photos[row]}; choose from "
            f"{listing(DECISIONS)}. Nothing was changed."
        )
    if len(unknown := table.photos[rows.index[rows["item"].isna()]]):
        raise WastebenchError(
            f"In {path}, no single item matches {listing(unknown, 3)}. Give more of the path, and "
            "the box if the photo has several. Nothing was changed."
        )
    return [(item, decision, label or None) for item, decision, label in rows.to_numpy().tolist()]


def read_split(path: Path, items: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The `part` and the `group` of each item that the file places, and notes for the user."""
    table = ItemTable(path / MANIFEST if path.is_dir() else path)
    parts = table.column(["split", "part", "fold", "set"], needed=True).map(part_named)
    numbers = sorted({int(part) for part in parts if part.isdecimal()})
    parts = parts.replace({str(n): f"fold{at}" for at, n in enumerate(numbers, start=1)})
    rows = pd.DataFrame(
        {
            "item": table.find(items),
            "name": table.column(["nameinsource"]).replace("", None),
            "content_hash": _checksums(table, items).replace("", None),
            "part": parts.replace("", None),
            "group": table.column(["splitgroup", "group"]).replace("", None),
        }
    )
    # The bytes say more than the name does, which may since have gone to another photo.
    keys = (["item", "content_hash"], ["name", "content_hash"], ["content_hash"], ["item"])
    distinct = rows.drop_duplicates()
    found = pair_rows(distinct, items[["name", "content_hash"]].assign(item=items.index), keys)
    lost = distinct.drop(list(found)).dropna(subset="part")
    for row in lost.index[lost["item"].notna() & lost["content_hash"].isna()][:1]:
        raise UnreadableText(path, f"it lists {table.photos[row]} twice, in different ways")
    listed = rows.loc[list(found), ["part", "group"]].set_axis(list(found.values()))
    unmatched = f"{counted(len(lost), 'row')} of {path.name} matched no single item, such as "
    notes = [f"{unmatched}{listing(table.photos[lost.index[:3]])}."] if len(lost) else []
    return listed.dropna(subset="part"), notes


def _checksums(table: ItemTable, items: pd.DataFrame) -> pd.Series:
    """A manifest has the exported file's and its original's, and the dataset may hold either."""
    exported = table.column(["checksum"])
    original = table.column(["contenthash", "checksuminsource"])
    is_held = original.isin(items["content_hash"]) | ~exported.isin(items["content_hash"])
    return original.where(is_held, exported)


def part_named(text: str) -> str:
    """A part of a split, however it is spelt."""
    return split_named(text) or re.sub(r"[\s_-]", "", fold(text))


def _rows(path: Path) -> list[Row]:
    def is_header(row: Row) -> bool:
        return len(row) > 1 and any(plain_title(cell) in PATH_TITLES for cell in row)

    if not path.is_file():
        raise WastebenchError(f"There is no file '{path}'. Check the path.")
    rows = parquet_rows(path) if path.suffix.lower() == ".parquet" else read_rows(path, is_header)
    if len(rows) < 2 or not is_header(rows[0]):
        raise UnreadableText(path, "it needs a header line with a 'path' column, and rows below it")
    return rows
