"""Unlabelled items get the latest run's answers as suggestions, which a person may accept."""

import shlex

import pandas as pd

from wastebench.datasets.curation.findings.unlabelled import Unlabelled
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.picks import labelled_blind
from wastebench.datasets.progress import console
from wastebench.datasets.runs import IMPORTED, Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.predictions import model_folder
from wastebench.models.saving import load_model
from wastebench.runs.results import reconciled

_SUGGESTED_BY = "suggestions"
"""The key in the state's `done` of the run that they are from."""
_UNFINISHED = "unfinished"


def suggesting_run(store: Store) -> Run | None:
    """The latest run with a model that answers in classes, since a bin cannot be a label."""
    runs = (run for run in reversed(store.state.runs) if run.model != IMPORTED)
    return next((run for run in runs if run.level == "class"), None)


def update_suggestions(store: Store) -> None:
    """Ask the latest run about the unlabelled items that it has not yet answered."""
    with store.editing():
        run, done = suggesting_run(store), store.state.done
        wanted = run and f"{run.key} {run.created}"
        if run is None and _SUGGESTED_BY not in done:
            return
        items = readable(store.items())
        due = items[items["label"].isna() & ~labelled_blind(items)]
        if done.get(_SUGGESTED_BY) == wanted:
            due = due[due["suggested_label"].isna()]
        if due.empty:
            return
        try:
            suggested = _suggested(store, run, due)
        except WastebenchError as error:
            console.print(f"The unlabelled items get no new suggestions. {error}", style="yellow")
            return
        # Half a write must not pass for the earlier run's answers.
        done[_SUGGESTED_BY] = _UNFINISHED
        store.save_state()
        store.write(due, suggested)
        settle(store)
        if wanted:
            done[_SUGGESTED_BY] = wanted
        else:
            del done[_SUGGESTED_BY]
        store.save_state()
    if run:
        command = shlex.join(["wastebench", "browse", store.name, "--issue", Unlabelled.name])
        told = f"Run '{run.name}' suggests labels for {counted(len(due), 'item')}: {command}"
        console.print(told, style="dim")


def _suggested(store: Store, run: Run | None, items: pd.DataFrame) -> pd.DataFrame:
    """With no run left, the suggestions that a deleted one made go too."""
    if run is None:
        return items.assign(suggested_label=None, suggestion_confidence=None)
    found = reconciled(store, run, current_items(store))
    answers = load_model(run, model_folder(store, run)).probabilities(images_of(items))
    by_class = found.by_class(pd.Series(list(answers)))
    return items.assign(
        suggested_label=[found.classes[best] for best in by_class.argmax(axis=1)],
        suggestion_confidence=by_class.max(axis=1).astype(float).round(4),
    )
