"""What a source holds now, against what the dataset remembers of it."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from wastebench.datasets.progress import tracked_map
from wastebench.ingest.files import File
from wastebench.ingest.listing import Entry
from wastebench.ingest.scanning import OnDecoded, Scan, Scanner, file_stamp

_SCANNED = [field.name for field in fields(Scan)]
_FOUND_IN_PIXELS = [
    *("copy_group", "shot_group", "label_score", "suggested_label", "suggestion_confidence"),
    *("off_topic_score", "off_topic_kind", "quality_score", "flaws", "unfamiliarity"),
]
# From the surest match to the least: unchanged, moved, edited, and a box that was redrawn.
_MATCHES = (
    ["name", "photo_hash", "annotated_box", "source_label"],
    ["name", "photo_hash", "annotated_box"],
    ["photo_hash", "annotated_box"],
    ["name", "annotated_box"],
    ["photo_hash", "source_label"],
)


@dataclass(frozen=True)
class Changes:
    added: pd.DataFrame
    known: pd.DataFrame
    """The items from before, brought up to date. Their decisions and splits are untouched."""
    replaced: pd.Index
    """Those of them whose picture is now another."""


def scan_entries(
    entries: Sequence[Entry],
    known: pd.DataFrame,
    display_folder: Path,
    on_decoded: OnDecoded = None,
) -> pd.DataFrame:
    """A row for each entry. Files that have not changed are not read again."""
    remembered = {
        (path, box): Scan(*scanned)
        for path, box, *scanned in known[["path", "annotated_box", *_SCANNED]].to_numpy().tolist()
    }
    by_photo: dict[File, list[int]] = {}
    for position, entry in enumerate(entries):
        by_photo.setdefault(entry.image, []).append(position)
    scans: dict[int, Scan] = {}
    changed = []
    for photo, positions in by_photo.items():
        boxes = [entries[position].box for position in positions]
        earlier = [remembered.get((str(photo.path), box.key if box else "")) for box in boxes]
        current = [scan for scan in earlier if scan and _still_holds(scan, photo.path)]
        if len(current) == len(boxes):
            scans.update(zip(positions, current, strict=True))
        else:
            changed.append((photo.path, boxes, positions))
    scanner = Scanner(display_folder, on_decoded)
    found = tracked_map(lambda job: scanner.scan(*job[:2]), changed, "Reading images")
    for (*_, positions), fresh in zip(changed, found, strict=True):
        scans.update(zip(positions, fresh, strict=True))
    rows = [
        {
            **vars(scans[position]),
            "path": str(entry.image.path),
            "name": str(entry.image.name),
            "folder": posixpath.dirname(entry.image.name) or ".",
            "annotated_box": entry.box.key if entry.box else "",
            "source_label": entry.label,
            "given_split": entry.given_split,
            "missing": False,
        }
        for position, entry in enumerate(entries)
    ]
    return pd.DataFrame(rows, dtype=object)


def _still_holds(scan: Scan, path: Path) -> bool:
    return (
        not scan.unreadable
        and (scan.file_size, scan.modified_ns) == file_stamp(path)
        and (scan.display_path == str(path) or Path(scan.display_path).exists())
    )


def compare(known: pd.DataFrame, found: pd.DataFrame, stated: Sequence[str]) -> Changes:
    """`stated` names the columns that the source's own lists fill in."""
    pairs = pair_rows(known, found, _MATCHES)
    now = found.loc[list(pairs.values())].set_axis(list(pairs))
    before = known.loc[now.index]
    replaced = now.index[_differs(now["content_hash"], before["content_hash"])]
    relabelled = now.index[_differs(now["source_label"], before["source_label"])]
    # People may fill these in, so they change only with what they came from.
    for column in {"day", "camera"} - set(stated):
        now[column] = now[column].where(now.index.isin(replaced), before[column])
    now["folder"] = now["folder"].where(now["name"] != before["name"], before["folder"])

    updated = known.astype(object)
    updated.loc[now.index, now.columns] = now
    updated.loc[relabelled, ["label", "original_label"]] = None
    updated.loc[replaced, _FOUND_IN_PIXELS] = None
    updated.loc[known.index.difference(now.index), "missing"] = True
    return Changes(found.drop(list(pairs.values())), updated, replaced)


def pair_rows(old: pd.DataFrame, new: pd.DataFrame, keys: Sequence[list[str]]) -> dict[str, int]:
    """Pair rows off one to one, by each of `keys` in turn."""

    def numbered(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        values = table[columns].dropna().astype(object)
        return values.assign(nth=values.groupby(columns).cumcount(), row=values.index)

    pairs: dict[str, int] = {}
    for columns in keys:
        matched = numbered(old, columns).merge(numbered(new, columns), on=[*columns, "nth"])
        pairs |= dict(zip(matched["row_x"], matched["row_y"], strict=True))
        old, new = old.drop(matched["row_x"]), new.drop(matched["row_y"])
    return pairs


def _differs(first: pd.Series, second: pd.Series) -> pd.Series:
    return (first != second) & (first.notna() | second.notna())
