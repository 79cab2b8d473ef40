"""list: the datasets and their runs."""

from dataclasses import dataclass

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.models.unfinished import find_unfinished


@dataclass(frozen=True)
class DatasetSummary:
    name: str
    items: int
    excluded: int
    classes: int
    split: str | None
    runs: list[str]
    sources: list[str]
    unfinished: list[str]
    """The models whose training `train --resume` can go on with."""
    unopened: str | None = None
    """Why nothing more is known of it."""


@command
def list_datasets() -> list[DatasetSummary]:
    """List the datasets that wastebench made, and not FiftyOne's others.

    Returns:
        A summary of each.
    """
    return [_listed(name) for name in Store.names()]


def _listed(name: str) -> DatasetSummary:
    try:
        return describe_dataset(name)
    except WastebenchError as error:  # One from a newer version should not hide the others.
        return DatasetSummary(name, 0, 0, 0, None, [], [], [], unopened=str(error))


@command
def describe_dataset(name: str) -> DatasetSummary:
    """Summarise one dataset.

    Args:
        name: The dataset.

    Returns:
        Its counts, split, runs and sources.
    """
    store = Store.open(name)
    state, dataset = store.state, store.dataset
    return DatasetSummary(
        name=name,
        items=len(dataset),
        excluded=len(dataset.match({"excluded": True})),
        classes=len(dataset.distinct("ground_truth.label")),
        split=state.split.describe() if state.split else None,
        runs=[run.name for run in state.runs],
        sources=[source.origin for source in state.sources],
        unfinished=[one.options["model"] for one in find_unfinished(store.unfinished_folder)],
    )
