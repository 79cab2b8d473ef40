"""train: fit a model over the split and write its predictions back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import REVIEWER, counts, fingerprint, images_of
from wastebench.datasets.runs import LEVEL_COLUMNS, Run
from wastebench.datasets.splits.plan import check_seed
from wastebench.datasets.store.dataset import Store, free_name
from wastebench.datasets.store.predictions import add_run, model_folder, new_key
from wastebench.datasets.taxonomy.names import find_class, in_natural_order
from wastebench.models.contract import Adapter, Examples
from wastebench.models.registry import DEFAULT_MODEL, find_model
from wastebench.models.saving import WEIGHTS_FILE, save_model
from wastebench.models.training import train_over_split
from wastebench.stages.evaluating import publish
from wastebench.stages.splitting import ensure_split

_LIBRARIES = ("wastebench", "fiftyone", "torch", "timm", "numpy", "scipy", "pillow")
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Trained:
    dataset: str
    run: str
    model: str
    level: str
    classes: list[str]
    counts: dict[str, int]
    seconds: float
    reused: bool
    """True if this very model had been trained on these very items before."""


def train(
    name: str,
    *,
    model: str = DEFAULT_MODEL,
    run: str | None = None,
    level: str = "class",
    classes: Sequence[str] | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Trained:
    """Train `model` on the dataset's split, making the default split if there is none.

    `level="major"` trains on the four bins, and `classes` on only those named. `run` names the
    result; by default it is named after the model.
    """
    adapter = check_options(model=model, run=run, level=level, seed=seed, settings=settings)
    store = Store.open(name)
    plan, items = ensure_split(store)
    column = LEVEL_COLUMNS[level]
    vocabulary = _vocabulary(items[items["split"].notna()], level, classes)
    # Test items that a reviewer set aside are predicted too, for the figure without the review.
    rejected = (items["excluded_reason"] == REVIEWER) & items["last_split"].notna()
    items = items[(items["split"].notna() | rejected) & items[column].isin(vocabulary)]
    items = items.dropna(subset="split_group").sort_values(["content_hash", "name"])

    def new_model() -> Adapter:
        return adapter(vocabulary, seed=seed, settings=settings)

    placed = counts(items["split"])
    wanted = Run(
        name=run or "",
        key="",
        model=model,
        description=new_model().describe(),
        settings=new_model().settings.model_dump(mode="json"),
        level=level,
        classes=vocabulary,
        subset=classes is not None,
        seed=seed,
        split=plan,
        counts={part: placed[part] for part in plan.parts if part in placed},
        fingerprint=fingerprint(items[["content_hash", column, "split", "split_group"]]),
        versions={library: version(library) for library in _LIBRARIES},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=0,
    )
    if (earlier := _reuse(store, wanted)) is not None:
        return _summary(store, earlier, reused=True)

    started = time.perf_counter()
    examples = Examples(
        images_of(items),
        pd.Index(vocabulary).get_indexer(items[column]),
        items["split_group"].to_numpy(str),
    )
    trained = train_over_split(
        new_model, examples, items["last_split"].to_numpy(str), items["split"].notna().to_numpy()
    )
    seconds = round(time.perf_counter() - started, 2)
    with store.editing():
        taken = {earlier.name for earlier in store.state.runs}
        run_name = free_name(run or model.rpartition(":")[2], taken)
        record = replace(wanted, name=run_name, key=new_key(store, run_name), seconds=seconds)
        save_model(trained.model, record, model_folder(store, record))
        add_run(store, record, items, trained.probabilities, trained.roles)
        publish(store, record)
    return _summary(store, record, reused=False)


def check_options(
    *, model: str, run: str | None, level: str, seed: int, settings: Mapping[str, Any] | None
) -> type[Adapter]:
    """The model's class, once all that can be checked without the data has been."""
    check_seed(seed)
    if level not in LEVEL_COLUMNS:
        raise WastebenchError(f"--level is 'class' or 'major', not '{level}'.")
    if run is not None and not (0 < len(run.strip()) <= _MAX_NAME_LENGTH and run.isprintable()):
        raise WastebenchError(f"A run's name takes 1 to {_MAX_NAME_LENGTH} printable characters.")
    adapter = find_model(model)
    adapter.read_settings(settings or {})
    return adapter


def _vocabulary(items: pd.DataFrame, level: str, chosen: Sequence[str] | None) -> list[str]:
    labels = items[LEVEL_COLUMNS[level]]
    if labels.isna().any():
        raise WastebenchError(
            f"No bin is known for {listing(in_natural_order(items['label'][labels.isna()]))}. "
            "Put the class folders inside bin folders (kitchen, recyclable, hazardous, other)."
        )
    classes = in_natural_order(labels)
    if chosen is not None:
        classes = in_natural_order(find_class(typed, classes) for typed in chosen)
    if len(classes) < 2:
        raise WastebenchError(
            f"Training needs at least two classes, and there is only {listing(classes) or 'none'}. "
            "Add a folder of photos for another class."
        )
    return classes


def _reuse(store: Store, wanted: Run) -> Run | None:
    """An earlier run that is the same in all but its name and time, made the latest."""
    with store.editing():
        runs = store.state.runs
        for run in reversed(runs):
            if wanted.name not in ("", run.name):
                continue
            renamed = replace(
                wanted, name=run.name, key=run.key, created=run.created, seconds=run.seconds
            )
            # Other people's code may have changed since, without any version saying so.
            is_ours = find_model(wanted.model).__module__.startswith("wastebench.")
            if renamed == run and is_ours and (model_folder(store, run) / WEIGHTS_FILE).exists():
                runs.append(runs.pop(runs.index(run)))
                store.save_state()
                publish(store, run)
                return run
            if wanted.name:
                raise WastebenchError(
                    f"There is already a different run '{run.name}'. Choose another --run, or "
                    f"remove it with `wastebench delete {store.name} --run {run.name}`."
                )
    return None


def _summary(store: Store, run: Run, *, reused: bool) -> Trained:
    return Trained(
        store.name, run.name, run.model, run.level, run.classes, run.counts, run.seconds, reused
    )
