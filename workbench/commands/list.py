"""list, models and delete."""

from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, sweep_unlisted, unlist_run
from wastebench.datasets.store.views import save_views
from wastebench.models.registry import DEFAULT_MODEL, find_model, known_models
from wastebench.models.unfinished import discard_unfinished, find_unfinished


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


@dataclass(frozen=True)
class ModelSummary:
    name: str
    description: str
    settings: dict[str, object]
    """Each setting's default."""
    default: bool


@dataclass(frozen=True)
class Deleted:
    dataset: str
    run: str | None
    unfinished: bool


def list_datasets() -> list[DatasetSummary]:
    """The datasets that wastebench made. Other FiftyOne datasets are not listed."""
    return [_listed(name) for name in Store.names()]


def _listed(name: str) -> DatasetSummary:
    try:
        return describe_dataset(name)
    except WastebenchError as error:  # One from a newer version should not hide the others.
        return DatasetSummary(name, 0, 0, 0, None, [], [], [], unopened=str(error))


def describe_dataset(name: str) -> DatasetSummary:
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


def list_models(model: str | None = None) -> list[ModelSummary]:
    """The built-in models and those of installed plugins, or only one `model`."""
    return [
        _describe_model(name) for name in ([find_model(model).name] if model else known_models())
    ]


def _describe_model(name: str) -> ModelSummary:
    try:
        recipe = find_model(name)
    except WastebenchError as error:  # One broken plugin should not hide the other models.
        return ModelSummary(name, str(error), {}, default=False)
    defaults = recipe.adapter.settings_type.model_construct(
        **{**recipe.adapter.defaults, **recipe.presets}
    ).model_dump(mode="json")
    return ModelSummary(recipe.name, recipe.summary(), defaults, default=name == DEFAULT_MODEL)


def delete(name: str, *, run: str | None = None, unfinished: bool = False) -> Deleted:
    """Delete a dataset with its decisions and runs, or only one `run`, or only the checkpoints of
    `unfinished` trainings. Source files stay."""
    if run is not None and unfinished:
        raise WastebenchError("Give --run or --unfinished, not both.")
    store = Store.open(name)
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
    return Deleted(name, run, unfinished)
