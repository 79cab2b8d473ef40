"""Scoring a run on another dataset, whose classes and bins may differ from its own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wastebench.datasets.cache import Memory
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import LEAK, REVIEWER, counts, images_of
from wastebench.datasets.taxonomy.bins import NO_BIN, Bins, in_bin_order
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.datasets.taxonomy.rules import Table
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.formats import with_interval
from wastebench.evaluation.guessing import against_guessing
from wastebench.evaluation.matching import Matching
from wastebench.evaluation.metrics import Accuracy, measure
from wastebench.evaluation.scoring import Evaluation, gaps_in
from wastebench.evaluation.slices import Slices, slice_results
from wastebench.evaluation.unseen import find_overlap
from wastebench.models.contract import Adapter


@dataclass(frozen=True)
class Elsewhere(Evaluation):
    """A run's figures on the items of another dataset that it has not learnt from."""

    on: str
    level: str
    """Of the figures: "class", or "major" if the run answers in bins or only bins match."""
    matched: dict[str, str]
    """The run's class for each of the other dataset's that has one."""
    unmatched: dict[str, int]
    """How many items each of the others has."""
    shared: int
    """Items left out because the run learnt from them, a copy, or another shot of their object."""
    shared_names: list[str]


@dataclass(frozen=True)
class Visitor:
    """A run, with all of its own dataset that it needs to be scored on another."""

    dataset: str
    found: Reconciled
    model: Adapter
    bins: Bins
    items: pd.DataFrame


def score_elsewhere(
    visitor: Visitor, name: str, items: pd.DataFrame, table: Table, memory: Memory
) -> Elsewhere:
    """Score a run on another dataset, without the photos that it learnt from.

    Args:
        visitor: The run.
        name: The other dataset's name.
        items: The other dataset's items.
        table: Renames, merges and drops classes, of both the run and the other dataset.
        memory: What an earlier comparison of the two datasets' photos measured.

    Returns:
        The figures by class, or by bin if no class matches.
    """
    found = visitor.found
    matching = Matching(found.classes, found.run.level, visitor.bins, table)
    items = _candidates(items, matching, name)
    _level(items[items["in_use"]], matching, name)  # So that it fails before the slow work.

    overlap = find_overlap(found, visitor.items, items, memory)
    left_out = sorted(items["name"][overlap.is_learnt & items["in_use"]])
    items = items.assign(group=overlap.groups)[~overlap.is_learnt]
    if not items["in_use"].any():
        raise WastebenchError(f"'{name}' has no labelled photo that the run did not learn from.")
    level = _level(items[items["in_use"]], matching, name)
    items = _answered(items, visitor, matching, level)
    used = items[items["in_use"]]
    scored = used.dropna(subset="truth")

    answers = matching.answers[level]
    classes = (in_natural_order if level == "class" else in_bin_order)([*answers, *scored["truth"]])
    numbers = pd.Index(classes).get_indexer
    metrics = measure(
        numbers(scored["truth"]),
        found.by_class(scored["answers"]) @ np.eye(len(classes))[numbers(answers)],
        scored["group"].to_numpy(str),
        classes,
        predicted=numbers(scored["predicted"]),
    )
    guessing = against_guessing(scored["truth"], scored["predicted"], scored["group"])
    original = _on_original_labels(items, matching, level)
    meanings = used["class" if matching.has_classes else "major"]
    matched, unmatched = meanings.groupby(used["label"]).first().dropna(), used[meanings.isna()]
    renamed = dict(zip(found.classes, matching.answers["class"], strict=True))
    result = Elsewhere(
        **vars(metrics),
        dataset=visitor.dataset,
        run=found.run.name,
        as_trained=None,
        on_original_labels=original,
        changes={},
        renamed={was: now for was, now in renamed.items() if was != now},
        baseline=guessing.baseline,
        beats_guessing=guessing.is_beaten,
        slices=_slices(used, visitor, dict(zip(answers, matching.answers["major"], strict=True))),
        notes=[],
        on=name,
        level=level,
        matched={label: matched[label] for label in in_natural_order(matched.index)},
        unmatched=counts(unmatched["label"]),
        shared=len(left_out),
        shared_names=left_out,
    )
    notes = _notes(result, matching, overlap.unchecked)
    return replace(result, notes=[*filter(None, [guessing.warning]), *notes, *gaps_in(metrics, [])])


def _candidates(items: pd.DataFrame, matching: Matching, name: str) -> pd.DataFrame:
    """The labelled items, with their `class` and `major` in the run's terms.

    Those that a person set aside are not `in_use`, and count for the figure on the original items.
    """
    reason = items["excluded_reason"]
    # A leak is a fact about the other dataset's own split.
    items = items[(reason.isna() | reason.isin([LEAK, REVIEWER])) & items["label"].notna()]
    items = items.loc[[not matching.is_dropped(label) for label in items["label"]]]
    items = items.assign(in_use=items["excluded_reason"] != REVIEWER)
    if not items["in_use"].any():
        raise WastebenchError(f"'{name}' has no labelled item to score. Label some in the App.")
    return items.assign(**matching.truths(items, "label"))


def _level(items: pd.DataFrame, matching: Matching, name: str) -> str:
    if level := next((one for one in ("class", "major") if items[one].notna().any()), None):
        return level
    raise WastebenchError(
        f"The classes of '{name}' ({listing(in_natural_order(items['label']))}) match neither the "
        f"run's ({listing(in_natural_order(matching.answers['class']))}) nor its bins. Give "
        "--taxonomy a table with the columns from and to, or from and bin."
    )


def _answered(
    items: pd.DataFrame, visitor: Visitor, matching: Matching, level: str
) -> pd.DataFrame:
    probabilities = visitor.model.probabilities(images_of(items))
    best = visitor.found.numbers[probabilities.argmax(axis=1)]
    return items.assign(
        truth=items[level],
        predicted=np.array(matching.answers[level], object)[best],
        sent_to=np.array(matching.answers["major"], object)[best],
        confidence=probabilities.max(axis=1),
        answers=pd.Series(list(probabilities), items.index, object),
    )


def _slices(items: pd.DataFrame, visitor: Visitor, sent_to: dict[str, str]) -> Slices:
    """The figures by bin also have the items of a class that the run does not know."""
    run, bins = visitor.found.run, {bin: None if bin == NO_BIN else bin for bin in sent_to.values()}
    by_bin = items.assign(truth=items["major"], predicted=items["sent_to"])
    scored = slice_results(items.dropna(subset="truth"), run, {})
    return replace(
        slice_results(by_bin, run, bins, visitor.bins),
        by=scored.by,
        class_bins={name: bins[bin] for name, bin in sent_to.items()},
        calibration=scored.calibration,
        coverage=scored.coverage,
    )


def _on_original_labels(items: pd.DataFrame, matching: Matching, level: str) -> Accuracy | None:
    is_relabelled = items["original_label"].notna() & (items["label"] != items["original_label"])
    if items["in_use"].all() and not is_relabelled.any():
        return None
    # For an item that came without a label, the one that a person gave is the original.
    items = items.assign(original_label=items["original_label"].fillna(items["label"]))
    truth = matching.truths(items, "original_label")[level].dropna()
    rows = items.loc[truth.index]
    return Accuracy.of(truth, rows["predicted"], rows["group"]) if len(rows) else None


def _notes(result: Elsewhere, matching: Matching, unchecked: int) -> list[str]:
    notes = []
    if result.shared:
        notes.append(
            f"Left out {counted(result.shared, 'item')} for copying a photo that the run learnt "
            "from, or looking like another shot of its object: "
            f"{listing(result.shared_names, 3)}."
        )
    if unchecked:
        notes.append(
            f"{counted(unchecked, 'training photo')} can no longer be read, so only exact copies "
            "of those are left out."
        )
    if result.unmatched:
        names = listing((f"{label} ({count:,})" for label, count in result.unmatched.items()), 50)
        lack = "class" if matching.has_classes else "bin"
        so = "those are not in the accuracy"
        so = "the figures are by bin" if matching.has_classes and result.level == "major" else so
        notes.append(f"The run has no {lack} for {names}, so {so}. --taxonomy can match them.")
    if result.renamed:
        names = listing(f"{was} as {now}" for was, now in result.renamed.items())
        notes.append(f"The run's classes are scored under the table's names: {names}.")
    if original := result.on_original_labels:
        notes.append(
            f"On the original labels and items of '{result.on}', it is right on "
            f"{with_interval(original)} of {counted(original.count, 'item')}."
        )
    return notes
