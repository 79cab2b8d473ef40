"""The confidence from which `--abstain` answers, and the items that it rests on."""

import math
from dataclasses import dataclass

import numpy as np

from wastebench.datasets.errors import counted
from wastebench.datasets.progress import console
from wastebench.datasets.runs import Run
from wastebench.datasets.splits.plan import VAL
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.picks import read_picks
from wastebench.datasets.store.predictions import model_folder, read_record
from wastebench.evaluation.abstention import items_needed, promise
from wastebench.evaluation.formats import percent
from wastebench.models.contract import Adapter
from wastebench.models.saving import load_held_back
from wastebench.runs.site import site_answers


@dataclass(frozen=True)
class Threshold:
    confidence: float = 0
    """It is infinite if evidence is `lacking`."""
    lacking: str | None = None
    rests_on: str | None = None
    """The items that chose it, in words."""


@dataclass(frozen=True)
class _Evidence:
    confidence: np.ndarray
    correct: np.ndarray
    groups: np.ndarray
    what: str
    cure: str
    """How to get more of it."""


def find_threshold(store: Store, run: Run, model: Adapter, aim: float) -> Threshold:
    """From the site's validation items if there are any, and else from the run's held-out ones."""
    evidence = _of_the_site(store, run, model) or _held_out(store, run)
    if isinstance(evidence, str):
        return _lacking(run, aim, evidence, None)
    found = promise(aim, evidence.confidence, evidence.correct, evidence.groups)
    support = (
        f"{found.count:,} of {evidence.what}, right on {percent(found.accuracy)} and so on at "
        f"least {percent(found.bound)} of their like"
    )
    if math.isfinite(found.threshold):
        told = f"Answering from a confidence of {found.threshold:.3f}. That answers {support}."
        console.print(told, style="dim")
        return Threshold(found.threshold, None, evidence.what)
    lack = f"the best evidence is {support}. Ask for less, or {evidence.cure}"
    if needed := items_needed(aim):
        lack += f": it takes {needed:,} distinct objects even with no mistake"
    return _lacking(run, aim, lack, evidence.what)


def _of_the_site(store: Store, run: Run, model: Adapter) -> _Evidence | None:
    items = site_answers(store, run, VAL, lambda: model)
    if items.empty:
        return None
    return _Evidence(
        items["confidence"].to_numpy(float),
        (items["truth"] == items["predicted"]).to_numpy(bool),
        items["group"].to_numpy(str),
        f"the site's {counted(len(items), 'validation item')}",
        "draw and label more with `wastebench pick NAME --test`",
    )


def _held_out(store: Store, run: Run) -> _Evidence | str:
    """The run's validation and out-of-fold answers, or why it has none."""
    answers, rows = load_held_back(run, model_folder(store, run)), read_record(store, run).rows
    if not len(answers.items):
        return "it has no validation items. Split with --ratio 70/15/15, and train again"
    if len(rows) < sum(run.counts.values()):
        return "its record is too old to show its validation items' groups. Train again"
    held = rows.iloc[answers.items]
    # The data's own validation part may stand for other photos than its training part does.
    is_validation = (held["part"] == VAL).to_numpy()
    used = is_validation if run.split.given and is_validation.any() else np.ones(len(held), bool)
    caveat = "" if read_picks(store) is None else " (the site has no labelled validation item)"
    return _Evidence(
        answers.probabilities.max(axis=1)[used],
        (answers.probabilities.argmax(axis=1) == answers.labels)[used],
        held["group"].to_numpy(str)[used],
        f"its {counted(int(used.sum()), 'held-out item')}{caveat}",
        "add photos and train again",
    )


def _lacking(run: Run, aim: float, lack: str, rests_on: str | None) -> Threshold:
    lacking = f"Run '{run.name}' lacks the evidence to promise {percent(aim)}: {lack}."
    console.print(f"{lacking} Every photo gets a guess and no label.", style="yellow")
    return Threshold(math.inf, lacking, rests_on)
