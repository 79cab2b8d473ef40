"""How a run fares on the site's own test items, beside the runs that had fewer site labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.errors import counted
from wastebench.datasets.runs import LABELS
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.evaluation.formats import interval, percent, with_interval
from wastebench.evaluation.guessing import against_guessing
from wastebench.evaluation.metrics import Accuracy, Metrics, measure
from wastebench.evaluation.statistics import Paired, compare_paired


@dataclass(frozen=True)
class Answered:
    """One run's answers. Its `items` have `truth`, `predicted` and `group`."""

    run: str
    labels: int
    items: pd.DataFrame

    @property
    def right(self) -> pd.Series:
        return self.items["truth"] == self.items["predicted"]


@dataclass(frozen=True)
class Round(Accuracy):
    run: str
    labels: int
    """The site's labels that the run trained on."""


@dataclass(frozen=True)
class SiteResults:
    """Every figure is on the same items: the site's test items, with today's labels."""

    after: Round
    before: Round | None
    """The same model's last run with fewer site labels."""
    change: Paired | None
    """`after` against `before`."""
    curve: list[Round]
    """By the labels spent, ending with `after`."""
    beats_guessing: bool
    metrics: Metrics
    """`after` in full, with each class's figures."""
    notes: list[str]

    def headline(self) -> str:
        after = self.after
        return (
            f"On the site's {counted(after.count, 'test item')}: {percent(after.accuracy)} (95% "
            f"interval {interval(after.accuracy_interval)}), after "
            f"{counted(after.labels, 'site label')}."
        )

    def comparisons(self) -> list[str]:
        """Against the run before, and against guessing unless a note warns of that."""
        told = []
        if self.before and self.change:
            low, high = self.change.interval
            verdict = "" if low > 0 or high < 0 else ", which these items cannot tell from chance"
            told.append(
                f"Before, with {counted(self.before.labels, 'site label')}: "
                f"{with_interval(self.before)}. The change is {100 * self.change.difference:+.1f} "
                f"points ({100 * low:+.1f} to {100 * high:+.1f}){verdict}.",
            )
        if self.beats_guessing:
            baseline = percent(self.after.baseline)
            told.append(f"Always guessing their largest class would score {baseline}.")
        return told


def site_results(
    latest: Answered, earlier: Sequence[Answered], classes: Sequence[str], notes: list[str]
) -> SiteResults:
    """Compare runs on the items that `latest` answered.

    Args:
        latest: The run in question.
        earlier: Oldest first. Of those with equally many labels the last counts. One is left out
            if it had no fewer than `latest`, or cannot be scored on all the items.
        classes: Those of `latest`. The site may have others.
        notes: What a reader must know of the items.
    """
    items = latest.items
    usable = {
        one.labels: Answered(one.run, one.labels, one.items.loc[items.index])
        for one in earlier
        if one.labels < latest.labels and items.index.isin(one.items.index).all()
    }
    rounds = [*(usable[labels] for labels in sorted(usable)), latest]
    curve = []
    for one in rounds:
        accuracy = Accuracy.of(one.items["truth"], one.items["predicted"], items["group"])
        curve.append(Round(**vars(accuracy), run=one.run, labels=one.labels))
    before, change = None, None
    if usable:
        now, then = (one.right.to_numpy(bool) for one in (latest, rounds[-2]))
        before, change = curve[-2], compare_paired(now, then, items["group"].to_numpy(str))
    guessing = against_guessing(items["truth"], items["predicted"], items["group"])
    return SiteResults(
        after=curve[-1],
        before=before,
        change=change,
        curve=curve,
        beats_guessing=guessing.is_beaten,
        metrics=_measured(items, in_natural_order([*classes, *items["truth"]])),
        notes=[*filter(None, [guessing.warning]), *notes],
    )


def _measured(items: pd.DataFrame, classes: list[str]) -> Metrics:
    truth, answers = (pd.Index(classes).get_indexer(items[one]) for one in ("truth", "predicted"))
    marks = np.eye(len(classes))[answers]
    return measure(truth, marks, items["group"].to_numpy(str), classes, LABELS)
