"""A run's accuracy on parts of its test items, and what its confidence is worth."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.curation.findings import (
    findings,
)
from wastebench.datasets.items import holds
from wastebench.datasets.runs import LABELS, Run
from wastebench.datasets.taxonomy.bins import NO_BIN, PRESET, Bins, in_bin_order
from wastebench.evaluation.metrics import CALIBRATION_BINS, Accuracy

_COVERAGE_POINTS = 200


@dataclass(frozen=True)
class Astray:
    """Hazardous items of one class that went to another bin."""

    label: str
    sent_to: str
    count: int


@dataclass(frozen=True)
class Slices:
    by: dict[str, dict[str, Accuracy]]
    """For each way to divide the items that gives several parts, each part's accuracy."""
    class_bins: dict[str, str | None]
    """The bin of each of the run's classes."""
    bins: list[str]
    bin_confusion: list[list[int]]
    right_bin: Accuracy | None
    """On the items whose class has a bin."""
    hazardous_bins: list[str] | None
    """None if the user has not said which of their own bins are."""
    hazardous_count: int
    hazardous_astray: list[Astray]
    calibration: list[tuple[float, float, int]]
    """Mean confidence, accuracy and count in each bin of confidence that has items."""
    coverage: list[tuple[float, float, float]]
    """The share answered, the accuracy on those, and the least confidence among them."""


def slice_results(
    tested: pd.DataFrame, run: Run, bins: Mapping[str, str | None], plant: Bins = PRESET
) -> Slices:
    right = (tested["truth"] == tested["predicted"]).astype(bool)
    divisions = {
        "Source": tested["source"],
        "Object size": _thirds(_sides(tested[tested["box"].notna()]), "{:.0f} to {:.0f} px"),
        "Photo size": _thirds(_sides(tested[tested["box"].isna()]), "{:.0f} to {:.0f} px"),
        "Quality score": _thirds(tested["quality_score"].astype(float), "{:.2f} to {:.2f}"),
        "Flaw": _flaws(tested),
    }
    by = {
        title: {
            str(part): _accuracy(tested.loc[rows.index])
            for part, rows in parts.groupby(parts, observed=True)
        }
        for title, parts in divisions.items()
        if parts.nunique() > 1
    }
    true_bin, sent_to = tested["major"], tested["predicted"].map(bins).fillna(NO_BIN)
    known = true_bin.notna()
    names = in_bin_order([*true_bin[known], *sent_to[known]])
    matrix = pd.crosstab(true_bin, sent_to).reindex(index=names, columns=names, fill_value=0)
    by_bin = tested.assign(truth=true_bin, predicted=sent_to)[known]
    is_hazardous = true_bin.isin(plant.hazardous or [])
    is_astray = is_hazardous & (sent_to != true_bin)
    astray = tested.assign(sent_to=sent_to)[is_astray].value_counts(["label", "sent_to"])
    sure = tested["confidence"].astype(float) if run.detail != LABELS else pd.Series(dtype=float)
    return Slices(
        by=by,
        class_bins=dict(bins),
        bins=names,
        bin_confusion=matrix.to_numpy(int).tolist(),
        right_bin=_accuracy(by_bin) if len(by_bin) else None,
        hazardous_bins=plant.hazardous,
        hazardous_count=int(is_hazardous.sum()),
        hazardous_astray=[Astray(label, to, int(count)) for (label, to), count in astray.items()],
        calibration=_calibration(sure, right[sure.index]),
        coverage=_coverage(sure, right[sure.index]),
    )


def _accuracy(rows: pd.DataFrame) -> Accuracy:
    return Accuracy.of(rows["truth"], rows["predicted"], rows["group"])


def _sides(items: pd.DataFrame) -> pd.Series:
    """The side of a square of the same area."""
    return (items["width"] * items["height"]).astype(float) ** 0.5


def _thirds(values: pd.Series, template: str) -> pd.Series:
    values = values.dropna()
    if values.nunique() < 2:
        return values[:0]
    third = np.searchsorted(values.quantile([1 / 3, 2 / 3]).to_numpy(), values)
    names = {at: template.format(some.min(), some.max()) for at, some in values.groupby(third)}
    parts = pd.Categorical([names[at] for at in third], list(dict.fromkeys(names.values())))
    return pd.Series(parts, values.index)


def _flaws(items: pd.DataFrame) -> pd.Series:
    found = pd.Series("none", items.index, object)
    for kind in reversed(findings().values()):
        found[holds(items["flaws"], kind.name)] = kind.title
    return found


def _calibration(confidence: pd.Series, right: pd.Series) -> list[tuple[float, float, int]]:
    bin_of = (confidence * CALIBRATION_BINS).astype(int).clip(upper=CALIBRATION_BINS - 1)
    return [
        (float(some.mean()), float(right[some.index].mean()), len(some))
        for _, some in confidence.groupby(bin_of)
    ]


def _coverage(confidence: pd.Series, right: pd.Series) -> list[tuple[float, float, float]]:
    # By level, since a threshold cannot part items of equal confidence.
    levels = right.groupby(confidence).agg(["size", "sum"]).iloc[::-1].cumsum()
    shown = (
        levels.iloc[
            np.unique(np.linspace(0, len(levels) - 1, _COVERAGE_POINTS).round()).astype(int)
        ]
        if len(levels)
        else levels
    )
    return [(size / len(right), hits / size, level) for level, size, hits in shown.itertuples()]
