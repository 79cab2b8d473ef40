"""Scoring a run on the items that it really held out, as the dataset stands now."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import LEAK, REVIEWER
from wastebench.datasets.runs import IMPORTED, TESTED, Run
from wastebench.evaluation.metrics import Accuracy, Metrics, measure
from wastebench.evaluation.slices import Slices, slice_results


@dataclass(frozen=True)
class Evaluation(Metrics):
    dataset: str
    run: str
    on_original_labels: Accuracy | None
    """Once people have relabelled or set aside test items: the figure without their edits."""
    slices: Slices
    notes: list[str]


def with_predictions(items: pd.DataFrame, predictions: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The items that `run` predicted, with `truth` and `shown_as` beside the prediction.

    `shown_as` is the prediction's role, or None if it should no longer count or be shown.
    """
    joined = items.join(predictions, how="inner")
    # An audit may since have found that a held-out item has a twin on the other side.
    sides = joined.groupby("shot_group")["part"].transform("nunique")
    truth = joined[run.label_column]
    joined = joined.assign(truth=truth, has_twin=sides > 1)
    # A leak is a fact about the present split, and not about the one that this run used.
    stands = joined["excluded_reason"].isna() | (joined["excluded_reason"] == LEAK)
    shown = stands & truth.isin(run.classes) & ~joined["has_twin"]
    return joined.assign(shown_as=joined["role"].where(shown, None))[joined["role"].notna()]


def score(
    dataset: str, run: Run, predicted: pd.DataFrame, bins: Mapping[str, str | None]
) -> Evaluation:
    held_out = predicted[predicted["role"] == TESTED]
    scored = held_out[held_out["shown_as"].notna()]
    if scored.empty:
        raise WastebenchError(
            f"None of the items that run '{run.name}' held out can still be scored: they have "
            "been changed, set aside or found to repeat its training items. Train again."
        )
    metrics = measure(
        pd.Index(run.classes).get_indexer(scored["truth"]),
        np.array(scored["probabilities"].tolist()),
        scored["group"].to_numpy(str),
        run.classes,
        run.detail,
    )
    return Evaluation(
        **vars(metrics),
        dataset=dataset,
        run=run.name,
        on_original_labels=_without_review(held_out, run, bins),
        slices=slice_results(scored, run, bins),
        notes=_notes(held_out, metrics, run),
    )


def _without_review(
    held_out: pd.DataFrame, run: Run, bins: Mapping[str, str | None]
) -> Accuracy | None:
    original = held_out["original_label"]
    if run.level == "major":
        original = original.map(bins)
    rejected = held_out["excluded_reason"] == REVIEWER
    rows = (
        (held_out["excluded_reason"].isna() | held_out["excluded_reason"].isin([LEAK, REVIEWER]))
        & ~held_out["has_twin"]
        & (original.isin(run.classes) if run.subset else original.notna())
    )
    if not (rows & (rejected | (original != held_out["truth"]))).any():
        return None
    return Accuracy.of((original == held_out["predicted"])[rows], held_out["group"][rows])


def _notes(held_out: pd.DataFrame, metrics: Metrics, run: Run) -> list[str]:
    notes = []
    if run.model == IMPORTED:
        notes.append(
            "These predictions were made elsewhere, so nothing here shows that their model never "
            "saw the test items."
        )
    if twins := int(held_out["has_twin"].sum()):
        notes.append(
            f"Left out {counted(twins, 'test item')} that a later audit grouped with items "
            "on the training side."
        )
    if others := len(held_out) - metrics.count - twins:
        notes.append(
            f"Left out {counted(others, 'test item')} now set aside, or labelled with a class "
            "that this run does not have."
        )
    if absent := [row.name for row in metrics.per_class if row.count == 0]:
        notes.append(f"No test items for {listing(absent)}, so the means leave them out.")
    if never := [row.name for row in metrics.per_class if row.count and row.precision is None]:
        notes.append(
            f"The model never predicted {listing(never)}, which the mean precision counts as zero."
        )
    if metrics.group_count == 1:
        notes.append("The test items form one group, which says nothing about other groups.")
    return notes
