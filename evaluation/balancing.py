"""Whether balancing the classes helps: each method against none, over several seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import track
from wastebench.evaluation.leads import Duel, Judged, Leads, judge
from wastebench.evaluation.macro_f1 import Tallies
from wastebench.models import parallel
from wastebench.models.contract import Adapter, Examples
from wastebench.models.training import carve_validation, fit_model, out_of_fold

NONE = "none"
METHODS = (NONE, "weights", "ros", "smote")


@dataclass(frozen=True)
class Outcome:
    """One method's figures on some items, as means over the seeds."""

    method: str
    accuracy: float
    macro_f1: float
    macro_f1_by_seed: list[float]
    recall: dict[str, float]
    against_none: Leads | None


@dataclass(frozen=True)
class Standings:
    """Every method on the same items. The first is no balancing."""

    counts: dict[str, int]
    """The items of each class that has any."""
    baseline: float
    """The accuracy of always guessing the largest class."""
    outcomes: list[Outcome]

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    def of(self, method: str) -> Outcome:
        return next(one for one in self.outcomes if one.method == method)

    def leads(self) -> dict[str, Leads]:
        return {one.method: one.against_none for one in self.outcomes if one.against_none}

    def is_steady(self, method: str) -> bool:
        """Whether its macro F1 lies on the same side of none's at every seed. The paired test
        covers the luck of the items, and this the luck of training."""
        leads = np.subtract(self.of(method).macro_f1_by_seed, self.of(NONE).macro_f1_by_seed)
        return bool((leads > 0).all() or (leads < 0).all())

    def settled(self) -> dict[str, Judged]:
        """The leads in macro F1 that are more than chance and steady, the largest first."""
        leads = {method: one.macro_f1 for method, one in self.leads().items()}
        ranked = sorted(leads, key=lambda method: -leads[method].difference)
        return {it: leads[it] for it in ranked if leads[it].is_real and self.is_steady(it)}

    def best(self) -> str:
        return next((method for method, it in self.settled().items() if it.difference > 0), NONE)


@dataclass(frozen=True)
class Balancing:
    dataset: str
    model: str
    seeds: list[int]
    training_counts: dict[str, int]
    best: str
    """The method to use. It is "none" unless another has a higher macro F1 on `choosing`."""
    verdict: list[str]
    choosing: Standings
    """On items outside the test part, each answered by a fit that did not train on it."""
    test: Standings | None
    """On the test items, which have no say in `best`. None under folds."""
    command: str
    """Trains the model with the best method."""
    notes: list[str]


def try_methods(
    new_model: Callable[[str, int], Adapter],
    methods: Sequence[str],
    seeds: Sequence[int],
    train: Examples,
    validation: Examples,
    test: Examples,
) -> tuple[Standings, Standings | None]:
    """Fit once for each method and seed.

    The items that choose are the validation items, and the training items too where the model
    answers them out of fold. So the default model is judged on all of them for one fit's cost.

    Returns:
        The standings on the items that choose, and on the test items if there are any.
    """
    first = new_model(NONE, seeds[0])
    answers_itself = type(first).out_of_fold is not Adapter.out_of_fold
    if not len(validation) and (first.uses_validation or not answers_itself):
        taken = carve_validation(train, np.ones(len(train), bool), seeds[0])
        train, validation = train.where(~taken), train.where(taken)

    def answer(job: tuple[str, int]) -> tuple[np.ndarray, np.ndarray]:
        fit_model(model := new_model(*job), train, validation)
        held_back = [out_of_fold(model, len(train)), model.probabilities(validation.images)]
        choosing = np.vstack([rows for rows in held_back if rows is not None])
        return choosing.argmax(axis=1), model.probabilities(test.images).argmax(axis=1)

    jobs = list(product(methods, seeds))
    # On a cluster it comes first, so that the others find its embeddings and do not each make them.
    found = [answer(jobs[0])]
    found += track(parallel.spread(answer, jobs[1:]), "Methods and seeds", len(jobs) - 1)
    choosing, tested = (
        dict(zip(methods, np.split(np.array(rows), len(methods)), strict=True))
        for rows in zip(*found, strict=True)
    )
    parts = [validation] if len(found[0][0]) == len(validation) else [train, validation]
    labels = np.concatenate([part.labels for part in parts])
    groups = np.concatenate([part.groups for part in parts])
    if not len(labels):
        raise WastebenchError("There are too few items to hold any back and choose by. Add photos.")
    return (
        standings(choosing, labels, groups, first.classes),
        standings(tested, test.labels, test.groups, first.classes) if len(test) else None,
    )


def standings(
    answers: Mapping[str, np.ndarray],
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
) -> Standings:
    """Each method's `answers` are class numbers, with a row for each seed."""
    others = [method for method in answers if method != NONE]
    duels = [Duel(answers[method], answers[NONE], labels, groups) for method in others]
    leads = dict(zip(others, judge(duels, classes), strict=True))
    members = {classes[label]: labels == label for label in np.unique(labels)}
    outcomes = []
    for method, rows in answers.items():
        hits, by_seed = rows == labels, [Tallies.of(labels, row, groups).macro_f1 for row in rows]
        outcomes.append(
            Outcome(
                method=method,
                accuracy=float(hits.mean()),
                macro_f1=float(np.mean(by_seed)),
                macro_f1_by_seed=by_seed,
                recall={name: float(hits[:, own].mean()) for name, own in members.items()},
                against_none=leads.get(method),
            )
        )
    counts = {name: int(own.sum()) for name, own in members.items()}
    return Standings(counts, max(counts.values()) / len(labels), outcomes)
