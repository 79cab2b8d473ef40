"""An ensemble of earlier runs. It averages what they stored, so nothing is trained again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder, read_record
from wastebench.models.ensemble import Ensemble
from wastebench.models.registry import ENSEMBLE
from wastebench.models.saving import Answers, load_held_back, load_model, save_run
from wastebench.models.training import measure_cost
from wastebench.runs.task import Task, refuse_taken


def combine_runs(store: Store, names: Sequence[str], given: Mapping[str, Any], force: bool) -> Run:
    runs = [find_run(store, name) for name in dict.fromkeys(map(str.strip, names))]
    if len(runs) < 2:
        raise WastebenchError("An ensemble takes two runs or more, as in ensemble:probe,resnet50.")
    if given.keys() & {"settings", "classes"} or given.get("level", runs[0].level) != runs[0].level:
        raise WastebenchError("An ensemble takes its classes and settings from its runs.")
    task = Task.of(store, runs[0].level, runs[0].classes if runs[0].subset else None)
    wanted = (task.fingerprint, task.classes)
    if stale := [run.name for run in runs if (run.fingerprint, run.classes) != wanted]:
        raise WastebenchError(
            f"An ensemble's runs must share the present items, classes and split, or one might "
            f"have trained on another's test items. Train {listing(stale)} again."
        )
    members = [{"model": run.model, "settings": run.settings, "seed": run.seed} for run in runs]
    loaded = [load_model(run, model_folder(store, run)) for run in runs]
    model = Ensemble(task.classes, settings={"members": members})
    model.members = loaded

    records = [read_record(store, run) for run in runs]
    role_table = pd.concat([one.rows["role"] for one in records], axis="columns")
    shared = role_table.notna().all(axis=1) & (role_table.nunique(axis=1) == 1)
    probabilities = np.mean([one.probabilities for one in records], axis=0)
    probabilities[~shared] = np.nan
    roles = records[0].rows["role"].where(shared, None).to_numpy(object)
    held_back = _mean_answers([load_held_back(run, model_folder(store, run)) for run in runs])

    measure_cost(model, task.examples.images[0])

    def save(run: Run, folder: Path) -> None:
        save_run(run, model, [model.history], held_back, folder)

    record = task.run(
        given.get("run"),
        model=ENSEMBLE,
        description=f"The mean of the runs {listing(run.name for run in runs)}.",
        settings=model.settings.model_dump(mode="json"),
        seed=0,
        set_by_hand=True,
    )
    refuse_taken(store, record)
    timed = replace(record, seconds=round(sum(run.seconds for run in runs), 2))
    return task.finish(timed, ENSEMBLE, probabilities, roles, save, force=force)


def _mean_answers(answers: Sequence[Answers]) -> Answers:
    items = reduce(np.intersect1d, (one.items for one in answers))
    places = [np.searchsorted(one.items, items) for one in answers]
    rows = [one.probabilities[at] for one, at in zip(answers, places, strict=True)]
    return Answers(items, answers[0].labels[places[0]], np.mean(rows, axis=0))
