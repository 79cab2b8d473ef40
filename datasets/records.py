"""What a run saw, frozen, and how its rows are found again among today's items.

A record has a row for each item, with these columns:

- `item`, `name`, `path`: its sample id, its name, and the file with its own picture.
- `content_hash`, `picture`: of those bytes, and of the picture, which a re-saving leaves the same.
- `label`, `given`, `original`: its label, its source's, and the one that it had at its first run.
- `group`, `part`: where it stood in the split.
- `in_use`: false for one that was predicted only for the figure on the original items.
- `on_site`: whether it is from the user's own site. Older records lack it.
- `role`: how its answer came about, or None if it has none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import fingerprint, own_paths
from wastebench.datasets.runs import LEVEL_COLUMNS, TESTED, Run
from wastebench.datasets.taxonomy.bins import no_bin_note
from wastebench.datasets.taxonomy.names import find_class, in_natural_order
from wastebench.datasets.taxonomy.renaming import destinations, renamings


@dataclass(frozen=True)
class Record:
    rows: pd.DataFrame
    probabilities: np.ndarray
    """Rows by the run's classes, with NaN where there is no answer."""


def seen_rows(items: pd.DataFrame) -> pd.DataFrame:
    """The columns of a record that come straight from the item table, at the level of classes."""
    columns = {"original_label": "given", "split_group": "group", "last_split": "part"}
    rows = items[["name", "content_hash", "picture", "label", *columns]].rename(columns=columns)
    return rows.assign(item=items.index, path=own_paths(items)).astype(object)


def record_fingerprint(rows: pd.DataFrame) -> str:
    """A digest of all that a model is given."""
    facts = rows.assign(part=rows["part"].where(rows["in_use"])).set_index("item")
    site = [] if site_mask(rows) is None else ["on_site"]
    return fingerprint(facts[["content_hash", "label", "part", "group", *site]])


def site_mask(rows: pd.DataFrame) -> np.ndarray | None:
    """Which rows are the site's own, or None if none is."""
    return rows["on_site"].to_numpy(bool) if "on_site" in rows and rows["on_site"].any() else None


def learnt_from(run: Run, rows: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that the kept model was trained or validated on."""
    return np.asarray(rows["in_use"] & (run.split.has_folds | (rows["role"] != TESTED)))


def vocabulary(items: pd.DataFrame, level: str, chosen: Sequence[str] | None) -> list[str]:
    """The classes of a run on `items` at this `level`: all of them, or those `chosen`."""
    labels = items[LEVEL_COLUMNS[level]]
    if labels.isna().any():
        raise WastebenchError(no_bin_note(in_natural_order(items["label"][labels.isna()])))
    classes = in_natural_order(labels)
    if chosen is not None:
        classes = in_natural_order(find_class(typed, classes) for typed in chosen)
    if len(classes) < 2:
        kinds, kind = ("classes", "class") if level == "class" else ("bins", "bin")
        raise WastebenchError(
            f"Training needs at least two {kinds}, and there is only {listing(classes) or 'none'}. "
            f"Add a folder of photos for another {kind}."
        )
    return classes


def find_again(rows: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """For each row, the id of the item that shows its picture today, or None.

    That is its own sample, or else one made anew for the same picture, as after a deletion.
    """
    old = rows[["item", "name", "picture", "content_hash"]]
    new = items[["name", "picture", "content_hash"]].assign(item=items.index)
    pairs = pair_rows(old, new, (["item", "picture"], ["name", "content_hash"], ["content_hash"]))
    return pd.Series(list(map(pairs.get, rows.index.tolist())), rows.index, dtype=object)


def renamed_classes(rows: pd.DataFrame, labels: pd.Series, given: pd.Series) -> dict[str, str]:
    """Today's name of each class that was renamed or merged, in its source or in FiftyOne.

    Args:
        rows: Of a record.
        labels: Each row's label today, or None if it is gone.
        given: Each row's source's label today.
    """
    in_source = renamings(destinations(rows["given"], given))
    return in_source | renamings(destinations(rows["label"], labels))


def pair_rows(old: pd.DataFrame, new: pd.DataFrame, keys: Sequence[list[str]]) -> dict:
    """Pair rows off one to one, by each of `keys` in turn. It gives `new`'s index by `old`'s."""

    def keyed(table: pd.DataFrame, columns: list[str], taken: Iterable) -> Iterator[tuple]:
        values = table[columns].drop(list(taken)).dropna()
        cells = zip(*(values[column].tolist() for column in columns), strict=True)
        return zip(values.index.tolist(), cells, strict=True)

    pairs: dict = {}
    for columns in keys:
        if len(pairs) in (len(old), len(new)):
            break
        waiting: dict[tuple, list] = {}
        for row, key in keyed(new.iloc[::-1], columns, pairs.values()):
            waiting.setdefault(key, []).append(row)
        for row, key in keyed(old, columns, pairs):
            if waiting.get(key):
                pairs[row] = waiting[key].pop()
    return pairs
