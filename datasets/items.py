"""The item table: the one shape in which every stage sees a dataset.

It is a pandas frame with a row for each item, indexed by sample id. docs/data.md describes the
columns.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from wastebench.datasets.pixels import ImageRef, image_refs

KEEP_TAG = "keep"
SET_ASIDE_TAG = "set-aside"
RELABELLED_TAG = "relabelled"

# Each `excluded_reason`. All but the last two are also findings.
UNREADABLE = "unreadable"
MISSING = "missing"
COPY = "copy"
LABEL_CONFLICT = "label_conflict"
LEAK = "leak"
REVIEWER = "reviewer"
DROPPED = "dropped"


def own_paths(items: pd.DataFrame) -> pd.Series:
    """The file with each item's own picture: its source file, or the stored crop of a box."""
    return items["path"].where(items["box"].isna(), items["display_path"])


def images_of(items: pd.DataFrame) -> list[ImageRef]:
    return image_refs(own_paths(items).tolist(), items["content_hash"].tolist())


def photos_of(items: pd.DataFrame) -> list[ImageRef]:
    """Each item's whole photo."""
    return image_refs(items["path"].tolist(), items["photo_hash"].tolist())


def readable(items: pd.DataFrame) -> pd.DataFrame:
    return items[~items["missing"] & items["unreadable"].isna()]


def holds(lists: pd.Series, value: str) -> pd.Series:
    """Whether each list in a column has `value` in it."""
    return pd.Series([value in (found or ()) for found in lists.tolist()], lists.index, dtype=bool)


def with_issue(items: pd.DataFrame, kind: str) -> pd.DataFrame:
    return items[holds(items["issues"], kind)]


def plain(column: Iterable[Any]) -> list[Any]:
    """A column as Python values, with None for each of pandas' ways to say "missing"."""
    return list(pd.Series(column, dtype=object).to_numpy(object, na_value=None).tolist())


def counts(column: pd.Series) -> dict[str, int]:
    return {str(value): int(count) for value, count in column.value_counts().items()}


def fingerprint(table: pd.DataFrame) -> str:
    """A digest of the rows' ids and values, whatever their order."""
    ordered = table.sort_index(kind="stable")
    cells = [plain(ordered.index), *(plain(ordered[column]) for column in ordered)]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()[:16]
