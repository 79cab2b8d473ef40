"""What a source holds now, against what the dataset remembers of it."""

from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import tracked_map
from wastebench.ingest.listing import Entry
from wastebench.ingest.scanning import Scan, file_stamp, scan_file
from wastebench.ingest.sources import OpenSource

_SCANNED = [field.name for field in fields(Scan)]
_FOUND_IN_PIXELS = ["copy_group", "shot_group", "label_score", "suggested_label"]


@dataclass(frozen=True)
class Changes:
    added: pd.DataFrame
    known: pd.DataFrame
    """The items from before, brought up to date. Their decisions and splits are untouched."""
    replaced: pd.Index
    """Those of them whose picture is now another."""


def scan_source(source: OpenSource, known: pd.DataFrame, display_folder: Path) -> pd.DataFrame:
    """A row for each of the source's items. Files that have not changed are not read again."""
    remembered = {
        row["path"]: Scan(**{name: row[name] for name in _SCANNED})
        for row in known.to_dict("records")
    }
    pixels = Pixels()

    def row(entry: Entry) -> dict[str, object]:
        path = source.files.root / entry.name
        scan = remembered.get(str(path))
        if (
            scan is None
            or scan.unreadable
            or (scan.file_size, scan.modified_ns) != file_stamp(path)
            or not Path(scan.display_path).exists()
        ):
            scan = scan_file(path, display_folder, pixels)
        return {
            **vars(scan),
            "path": str(path),
            "name": str(entry.name),
            "folder": str(entry.name.parent),
            "original_label": entry.label,
            "given_split": entry.given_split,
            "missing": False,
        }

    return pd.DataFrame(tracked_map(row, source.listing.entries, "Reading images"), dtype=object)


def compare(known: pd.DataFrame, found: pd.DataFrame) -> Changes:
    """Pair files with items: by name and content, by content alone (moved), by name (edited)."""
    waiting, new = known, found
    pairs: dict[str, int] = {}
    for columns in (["name", "content_hash"], ["content_hash"], ["name"]):
        matched = _numbered(waiting, columns).merge(_numbered(new, columns), on=[*columns, "nth"])
        pairs |= dict(zip(matched["row_x"], matched["row_y"], strict=True))
        waiting, new = waiting.drop(matched["row_x"]), new.drop(matched["row_y"])

    now = found.loc[list(pairs.values())].set_axis(list(pairs))
    before = known.loc[now.index]
    replaced = now.index[_differs(now["content_hash"], before["content_hash"])]
    relabelled = now.index[_differs(now["original_label"], before["original_label"])]
    # People may fill these in, so they change only with what they came from.
    same_picture = now.index.difference(replaced)
    now.loc[same_picture, ["day", "camera"]] = before.loc[same_picture, ["day", "camera"]]
    now["folder"] = now["folder"].where(now["name"] != before["name"], before["folder"])

    updated = known.astype(object)
    updated.loc[now.index, now.columns] = now
    updated.loc[relabelled, "label"] = now.loc[relabelled, "original_label"]
    updated.loc[replaced, _FOUND_IN_PIXELS] = None
    updated.loc[waiting.index, "missing"] = True
    return Changes(new.assign(label=new["original_label"]), updated, replaced)


def _numbered(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """The key columns, with a count that pairs off rows whose keys are the same."""
    keys = table[columns].dropna().astype(object)
    return keys.assign(nth=keys.groupby(columns).cumcount(), row=keys.index)


def _differs(first: pd.Series, second: pd.Series) -> pd.Series:
    return (first != second) & (first.notna() | second.notna())
