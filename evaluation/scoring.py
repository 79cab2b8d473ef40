"""Scoring a run on the items that it really held out: as it was trained, and as they are now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.runs import IMPORTED, TESTED
from wastebench.datasets.splits.plan import TRAIN
from wastebench.datasets.taxonomy.bins import NO_HAZARDS_NOTE, PRESET, Bins
from wastebench.evaluation.changes import (
    LEFT_OUT,
    REPEATS_TRAINING,
    RESAVED,
    STILL_SCORED,
    Reconciled,
)
from wastebench.evaluation.formats import with_interval
from wastebench.evaluation.gates import Gated
from wastebench.evaluation.guessing import against_guessing
from wastebench.evaluation.metrics import Accuracy, Metrics, measure
from wastebench.evaluation.site import SiteResults
from wastebench.evaluation.slices import Slices, slice_results


@dataclass(frozen=True)
class Evaluation(Gated):
    """A run's figures on its test items, with the labels as they are now."""

    dataset: str
    run: str
    as_trained: Accuracy | None
    """On the test items and labels of the day of training. It never changes. It is None only for
    a run of format 1 whose labels had changed before it got a record."""
    on_original_labels: Accuracy | None
    """Once test items have been relabelled or taken out, before or after the training: the figure
    without those edits."""
    changes: dict[str, int]
    """How many test items have changed since the training, by reason."""
    renamed: dict[str, str]
    """Today's name of each of the run's classes that has been renamed or merged."""
    baseline: float
    """The accuracy of always guessing the test items' largest class."""
    beats_guessing: bool
    """Whether its lead over that is more than chance. If not, the first note says so."""
    slices: Slices
    notes: list[str]
    site: SiteResults | None = field(default=None, kw_only=True)
    """The same run on the site's own test items alone, once `pick --test` has drawn some."""

    def gated_figures(self) -> Metrics:
        """Public test items must not carry a run through a gate that the site's would fail."""
        return self.site.metrics if self.site else self


def score(
    dataset: str, found: Reconciled, bins: Mapping[str, str | None], plant: Bins = PRESET
) -> Evaluation:
    """Score a reconciled run. `bins` has the bin of each of its classes, among `plant`'s."""
    run, tested = found.run, found.rows[found.rows["role"] == TESTED]
    trained = tested[tested["in_use"]]
    as_trained = _accuracy(trained, trained["label"], trained["answer"]) if run.has_labels else None
    scored = found.items[found.items["shown_as"] == TESTED]
    if scored.empty:
        then = f" As trained, it was right on {_figure(as_trained)}." if as_trained else ""
        raise WastebenchError(
            f"None of the items that run '{run.name}' held out can still be scored: "
            f"{_tally(found.changes, LEFT_OUT)}.{then} Train again."
        )
    numbers = pd.Index(found.classes).get_indexer
    metrics = measure(
        numbers(scored["truth"]),
        found.by_class(scored["answers"]),
        scored["group"].to_numpy(str),
        found.classes,
        run.detail,
        numbers(scored["predicted"]),
    )
    original = _on_original_labels(found, tested)
    guessing = against_guessing(scored["truth"], scored["predicted"], scored["group"])
    return Evaluation(
        **vars(metrics),
        dataset=dataset,
        run=run.name,
        as_trained=as_trained,
        on_original_labels=original,
        changes=found.changes,
        renamed=found.renamed,
        baseline=guessing.baseline,
        beats_guessing=guessing.is_beaten,
        slices=slice_results(scored, run, bins, plant),
        notes=[
            *filter(None, [guessing.warning]),
            *_history(found, as_trained, original),
            *gaps_in(metrics, _never_taught(found)),
            *[NO_HAZARDS_NOTE] * (plant.hazardous is None),
        ],
    )


def _accuracy(rows: pd.DataFrame, truth: pd.Series, answers: pd.Series) -> Accuracy | None:
    return Accuracy.of(truth, answers, rows["group"]) if len(rows) else None


def _on_original_labels(found: Reconciled, tested: pd.DataFrame) -> Accuracy | None:
    is_edited = ~tested["in_use"] | (tested["original"] != tested["label"])
    since = found.changes.keys() - {REPEATS_TRAINING, RESAVED}
    if not (found.run.follows_edits or is_edited.any() or since):
        return None
    rows = tested[(tested["change"] != REPEATS_TRAINING) & tested["original"].notna()]
    if found.run.subset:
        rows = rows[rows["original"].isin(found.run.classes)]
    truth, answers = (
        rows[column].map(lambda name: found.renamed.get(name, name))
        for column in ("original", "answer")
    )
    return _accuracy(rows, truth, answers)


def _history(
    found: Reconciled, as_trained: Accuracy | None, original: Accuracy | None
) -> list[str]:
    """What a reader must know of all that has happened to the test items."""
    run, changes, notes = found.run, found.changes, []
    if run.model == IMPORTED:
        notes.append(
            "These predictions were made elsewhere, so nothing here shows that their model never "
            "saw the test items."
        )
    if not run.has_labels:
        notes.append(
            "This run is older than its record, and its items or labels had changed by then, so "
            "its figure as trained is not known."
        )
    if as_trained and (changes or found.renamed):
        which = " These are the original labels and items." if original == as_trained else ""
        notes.append(f"As trained, it was right on {_figure(as_trained)}.{which}")
    if left_out := sum(changes.get(why, 0) for why in LEFT_OUT):
        notes.append(f"Left out {counted(left_out, 'test item')}: {_tally(changes, LEFT_OUT)}.")
    if changes.keys() & STILL_SCORED:
        notes.append(f"Among the test items that are scored: {_tally(changes, STILL_SCORED)}.")
    if found.renamed:
        names = listing(f"{was} as {now}" for was, now in found.renamed.items())
        notes.append(f"Its classes are scored under today's names: {names}.")
    if original and not (original == as_trained and (changes or found.renamed)):
        notes.append(f"On the original labels and items, it is right on {_figure(original)}.")
    if run.unscored_originals:
        gone = counted(run.unscored_originals, "original test item")
        notes.append(f"{gone} could not be predicted, and no figure has them.")
    if run.tuned_on:
        notes.append(
            f"A tuning of this dataset may have seen {counted(run.tuned_on, 'test item')}. If it "
            "chose these settings, the figures are too high."
        )
    return notes


def _never_taught(found: Reconciled) -> list[str]:
    """The classes that were tested by a model which had trained on none of their items."""
    if found.run.model == IMPORTED or not found.run.has_labels:
        return []
    rows = found.rows[found.rows["in_use"]]
    labels = rows["label"].map(lambda name: found.renamed.get(name, name))
    if found.run.split.has_folds:
        is_taught = rows["part"].groupby(labels).nunique() > 1
    else:
        is_taught = (rows["part"] == TRAIN).groupby(labels).any()
    tested = set(labels[rows["role"] == TESTED])
    return [name for name in found.classes if name in tested and not is_taught[name]]


def gaps_in(metrics: Metrics, untaught: list[str]) -> list[str]:
    notes = []
    if untaught:
        notes.append(
            f"The model was tested on {listing(untaught)} without a single training photo of "
            f"{'those classes' if untaught[1:] else 'that class'}. Add photos, or split again."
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


def _tally(changes: Mapping[str, int], reasons: Mapping[str, str]) -> str:
    return listing(f"{changes[why]:,} {told}" for why, told in reasons.items() if why in changes)


def _figure(found: Accuracy) -> str:
    return f"{with_interval(found)} of {counted(found.count, 'test item')}"
