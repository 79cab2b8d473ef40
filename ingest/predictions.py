"""Predictions made elsewhere, from a CSV or Parquet file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.runs import CONFIDENCE, LABELS, PROBABILITIES
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import Row, UnreadableText, to_share
from wastebench.ingest.item_tables import ItemTable, part_named
from wastebench.ingest.tables import PATH_TITLES, plain_title

_ANSWER = (
    *("prediction", "predicted", "pred", "predictedlabel", "predictedclass"),
    *("ypred", "predlabel", "predclass", "预测"),
)
_ANSWER_IF_ALONE = ("label", "class", "类别")
_CONFIDENCE = ("confidence", "conf", "score", "probability", "prob", "置信度")
_PROBABILITY_PREFIX = re.compile(r"(p|prob|proba|probability|score)[\s_:.-]+")


@dataclass(frozen=True)
class Imported:
    probabilities: pd.DataFrame
    """A row for each item that the file answers, and a column for each class."""
    detail: str
    parts: pd.Series
    """The part of the split that the file gives for an item, if it gives one."""
    unmatched: list[str]


def read_predictions_file(
    path: Path, items: pd.DataFrame, classes: Sequence[str], column: str | None
) -> Imported:
    """`column` names the one with the predicted class, if its title does not say so."""
    file = ItemTable(path)
    header, titles, table, photos = file.header, file.titles, file.cells, file.photos
    by_class = _class_columns(header, classes)
    if column is None and by_class:
        filled = (table[by_class] != "").any(axis=1)
        detail, rows = PROBABILITIES, _distributions(table[by_class][filled], photos, path)
    else:
        answer = _answer_column(header, titles, column, path)
        own = "confidence" + titles[answer].removeprefix("pred")
        sure, filled = file.position([own, *_CONFIDENCE]), table[answer] != ""
        detail = LABELS if sure is None else CONFIDENCE
        confidence = None if sure is None else _shares(table[[sure]][filled], photos, path)[:, 0]
        rows = _from_labels(table[answer][filled], confidence, classes, path)

    found = file.find(items)[filled]
    known = found.notna().to_numpy()
    answers = pd.DataFrame(rows[known], pd.Index(found[known]))
    distinct = answers.reset_index().drop_duplicates().iloc[:, 0]
    if len(twice := distinct[distinct.duplicated()]):
        raise UnreadableText(path, f"it has two answers for {items.at[twice.iloc[0], 'name']}")
    stated = file.column(["split"]).map(part_named)
    first = ~answers.index.duplicated()
    parts = stated[filled][known].set_axis(answers.index)[first]
    return Imported(answers[first], detail, parts[parts != ""], photos[filled][~known].tolist())


def _class_columns(header: Row, classes: Sequence[str]) -> list[int]:
    """Where each class's probability is, or nothing unless all have a column."""
    places = {fold(title): at for at, title in enumerate(header)}
    places |= {
        title[prefix.end() :]: at
        for title, at in places.items()
        if (prefix := _PROBABILITY_PREFIX.match(title))
    }
    found = [places.get(fold(name)) for name in classes]
    return [at for at in found if at is not None] if None not in found else []


def _answer_column(header: Row, titles: list[str], named: str | None, path: Path) -> int:
    if named is not None:
        choices = [[at for at, title in enumerate(titles) if title == plain_title(named)]]
    else:
        # Beside a column of predictions or of anything like truth, "label" is the true label.
        is_alone = len(set(titles) - {*PATH_TITLES, *_CONFIDENCE, "box", ""}) == 1
        choices = [
            [at for at, title in enumerate(titles) if title in _ANSWER],
            [at for at, title in enumerate(header) if fold(title).startswith("pred_")],
            [at for at, title in enumerate(titles) if title in _ANSWER_IF_ALONE and is_alone],
        ]
    found = next(filter(None, choices), [])
    if len(found) != 1:
        raise WastebenchError(
            f"{path} needs one column of predicted classes, or a column of probabilities for every "
            f"class. Choose one with --column from {listing(filter(None, header), 40)}."
        )
    return found[0]


def _shares(cells: pd.DataFrame, photos: pd.Series, path: Path) -> np.ndarray:
    values = cells.map(to_share).to_numpy(float)
    for row, column in np.argwhere(~((values >= 0) & (values <= 1)))[:1]:
        photo, cell = photos[cells.index[row]], cells.iat[row, column]
        raise UnreadableText(path, f"the row of {photo} has '{cell}' for a probability from 0 to 1")
    return values


def _distributions(cells: pd.DataFrame, photos: pd.Series, path: Path) -> np.ndarray:
    values = _shares(cells, photos, path)
    sums = values.sum(axis=1, keepdims=True)
    # Room for each value having been rounded to two decimals.
    for row in np.flatnonzero(np.abs(sums - 1) > 0.01 + 0.005 * values.shape[1])[:1]:
        photo = photos[cells.index[row]]
        raise UnreadableText(path, f"the probabilities of {photo} sum to {sums[row, 0]:g}, not 1")
    return np.asarray(values / sums)


def _from_labels(
    labels: pd.Series, confidence: np.ndarray | None, classes: Sequence[str], path: Path
) -> np.ndarray:
    """Rows that are zero but for the predicted class, which holds its confidence."""
    numbers = {fold(name): at for at, name in enumerate(classes)}
    if unknown := sorted({label for label in labels if fold(label) not in numbers}):
        raise WastebenchError(
            f"{path} predicts {listing(unknown)}, but the classes are {listing(classes, 50)}. "
            "Use those names, or set --level or --classes."
        )
    rows = np.eye(len(classes))[[numbers[fold(label)] for label in labels]]
    return rows if confidence is None else rows * confidence.clip(min=1e-9)[:, None]
