"""Several runs side by side, and whether their differences are more than chance."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import fingerprint
from wastebench.datasets.runs import IMPORTED, TESTED, Run
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.leads import Duel, Judged, Leads, judge
from wastebench.evaluation.scoring import Evaluation
from wastebench.evaluation.statistics import Paired
from wastebench.models.history import History

_LAST_EPOCHS = 10


@dataclass(frozen=True)
class Scored:
    """A run, with all that is known of it."""

    found: Reconciled
    evaluation: Evaluation
    histories: list[History]

    @property
    def run(self) -> Run:
        return self.found.run

    @property
    def predicted(self) -> pd.DataFrame:
        return self.found.predicted

    @property
    def change_notes(self) -> list[str]:
        """The evaluation's notes, if the test items are not what they were."""
        result = self.evaluation
        return result.notes if result.changes or result.renamed or result.on_original_labels else []

    @cached_property
    def all_but_seed(self) -> str:
        """What runs share that differ in their seed alone."""
        run, rows = self.run, self.found.rows
        data = rows[rows["in_use"]].set_index("content_hash")[["label"]]
        facts = [
            run.model,
            run.description,
            run.settings,
            run.versions,
            run.code,
            fingerprint(data),
        ]
        return json.dumps([*facts, repr(replace(run.split, seed=0, ratio=None))], sort_keys=True)

    @property
    def tested(self) -> pd.DataFrame:
        tested = self.predicted[self.predicted["shown_as"] == TESTED]
        return tested.assign(right=(tested["truth"] == tested["predicted"]).astype(bool))


@dataclass(frozen=True)
class Spread:
    count: int
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread | None":
        if len(values) < 2:
            return None
        return cls(len(values), float(np.mean(values)), float(np.std(values, ddof=1)))


@dataclass(frozen=True)
class Entry:
    run: str
    model: str
    evaluation: Evaluation
    parameters: int | None
    seconds: float | None
    latency_ms: float | None
    hardware: str | None
    epochs: int | None
    last_accuracy: float | None
    """The mean on validation items over the last ten epochs."""
    last_loss: float | None
    over_folds: Spread | None
    over_seeds: Spread | None
    """Over the compared runs that differ from this one in their seed alone."""


@dataclass(frozen=True)
class Difference(Paired):
    first: str
    second: str
    count: int
    corrected_p: float
    over_folds: Spread | None
    verdict: str
    """On accuracy, which the fields above are about."""
    macro_f1: Judged
    macro_f1_verdict: str
    recall: dict[str, Judged]
    """For each class that has items among those that both held out."""


@dataclass(frozen=True)
class Comparison:
    dataset: str
    runs: list[Entry]
    """The most accurate first."""
    differences: list[Difference]
    notes: list[str]


def compare_runs(dataset: str, scored: Sequence[Scored]) -> Comparison:
    for one in scored:
        if (one.run.level, one.found.classes) != (scored[0].run.level, scored[0].found.classes):
            raise WastebenchError(
                f"Runs '{scored[0].run.name}' and '{one.run.name}' have different classes, so "
                "their figures do not compare. Choose runs with the same --level and --classes."
            )
    ranked = sorted(scored, key=lambda one: -one.evaluation.accuracy)
    tested = {one.run.name: one.tested for one in ranked}
    pairs = [
        (a, b, shared)
        for a, b in combinations(tested, 2)
        if len(shared := tested[a].index.intersection(tested[b].index))
    ]
    notes = [
        f"{listing(one.run.name for one in ranked if note in one.evaluation.notes)}: {note}"
        for note in dict.fromkeys(note for one in ranked for note in one.evaluation.notes)
    ]
    if len({frozenset(table.index) for table in tested.values()}) > 1:
        notes.append(
            "The runs held out different items. Each is scored on its own, and each pair is "
            "compared on the items that both held out, if there are any."
        )
    entries = [_entry(one, tested[one.run.name], ranked) for one in ranked]
    return Comparison(dataset, entries, _differences(pairs, tested, ranked[0].found.classes), notes)


def _entry(one: Scored, tested: pd.DataFrame, everyone: Sequence[Scored]) -> Entry:
    def last_mean(figure: str) -> float | None:
        values = [getattr(epoch, figure) for epoch in kept.epochs[-_LAST_EPOCHS:]]
        return float(np.mean(values)) if values and None not in values else None

    kept = one.histories[-1] if one.histories else History()
    seeds = {
        (other.run.seed, other.run.split.seed): other.evaluation.accuracy
        for other in everyone
        if other.all_but_seed == one.all_but_seed
    }
    return Entry(
        run=one.run.name,
        model=one.run.model,
        evaluation=one.evaluation,
        parameters=kept.parameters,
        seconds=None if one.run.model == IMPORTED else one.run.seconds,
        latency_ms=kept.latency_ms,
        hardware=kept.hardware,
        epochs=len(kept.epochs) or None,
        last_accuracy=last_mean("validation_accuracy"),
        last_loss=last_mean("validation_loss"),
        over_folds=Spread.of(tested.groupby("part")["right"].mean().tolist()),
        over_seeds=Spread.of(list(seeds.values())),
    )


def _differences(
    pairs: Sequence[tuple[str, str, pd.Index]], tested: dict[str, pd.DataFrame], classes: list[str]
) -> list[Difference]:
    numbers = pd.Index(classes).get_indexer
    tables = [(tested[a].loc[shared], tested[b].loc[shared]) for a, b, shared in pairs]
    duels = [
        Duel(
            numbers(first["predicted"])[None],
            numbers(second["predicted"])[None],
            numbers(first["truth"]),
            first["group"].to_numpy(str),
        )
        for first, second in tables
    ]
    return [
        _difference(a, b, *both, leads)
        for (a, b, _), both, leads in zip(pairs, tables, judge(duels, classes), strict=True)
    ]


def _difference(
    a: str, b: str, first: pd.DataFrame, second: pd.DataFrame, leads: Leads
) -> Difference:
    ahead = first["right"].astype(int) - second["right"]
    return Difference(
        **vars(leads.accuracy),
        first_only=int((ahead > 0).sum()),
        second_only=int((ahead < 0).sum()),
        first=a,
        second=b,
        count=len(ahead),
        over_folds=Spread.of(ahead.groupby(first["part"]).mean().tolist()),
        verdict=_verdict(a, b, leads.accuracy, len(ahead)),
        macro_f1=leads.macro_f1,
        macro_f1_verdict=_verdict(a, b, leads.macro_f1, len(ahead)),
        recall=leads.recall,
    )


def _verdict(first: str, second: str, lead: Judged, count: int) -> str:
    if not lead.is_real:
        return f"{counted(count, 'test item')} cannot tell {first} from {second}."
    winner, loser = (first, second) if lead.difference > 0 else (second, first)
    return f"{winner} beats {loser}, by {100 * abs(lead.difference):.1f} points."
