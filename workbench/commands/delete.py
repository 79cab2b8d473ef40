"""delete: remove a dataset, a run, a source, or the unfinished trainings."""

from dataclasses import dataclass
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, sweep_unlisted, unlist_run
from wastebench.datasets.store.views import save_views
from wastebench.models.unfinished import discard_unfinished
from wastebench.options import DeleteOptions
from wastebench.removal import Removal, remove_source
from wastebench.runs.suggestions import update_suggestions


@dataclass(frozen=True)
class Deleted:
    dataset: str
    run: str | None
    unfinished: bool
    removal: Removal | None = None
    """What left with a source, and what that changed."""


@command
def delete(name: str, **options: Unpack[DeleteOptions]) -> Deleted:
    """Delete a dataset with its decisions and runs, or only a part of it. Source files stay.

    A source that is removed can be added again, and its items then have their decisions back.

    Args:
        name: The dataset.

    Returns:
        What was deleted.
    """
    run, unfinished, source = options["run"], options["unfinished"], options["source"]
    if (run is not None) + (source is not None) + unfinished > 1:
        raise WastebenchError("Give only one of --run, --source and --unfinished.")
    store = Store.open(name)
    if source is not None:
        return Deleted(name, None, False, remove_source(store, str(source)))
    if unfinished:
        discard_unfinished(store.unfinished_folder)
    elif run is None:
        store.delete()
    else:
        with store.editing():
            try:
                unlist_run(store, find_run(store, run))
            finally:  # If it is not found, a killed command may have got that far.
                save_views(store, store.state.runs[-1] if store.state.runs else None)
                sweep_unlisted(store)
                update_suggestions(store)
    return Deleted(name, run, unfinished)
