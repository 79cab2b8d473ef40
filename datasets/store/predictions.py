"""Runs in the store: their predictions on the samples, and their FiftyOne evaluations."""

import io
import re
import shutil
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import fiftyone as fo
import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import fingerprint, plain
from wastebench.datasets.runs import LABELS, PROBABILITIES, TESTED, Run
from wastebench.datasets.store import samples, schema
from wastebench.datasets.store.dataset import Store, sluggable

_ATTRIBUTES = ("confidence", "probabilities", "role", "part", "group")


def prediction_field(run: Run) -> str:
    return f"pred_{run.key}"


def role_field(run: Run) -> str:
    return f"role_{run.key}"


def heat_field(run: Run) -> str:
    return f"heat_{run.key}"


def evaluation_key(run: Run) -> str:
    return f"eval_{run.key}"


def truth_field(run: Run) -> str:
    return schema.COLUMNS[run.label_column].field


def model_folder(store: Store, run: Run) -> Path:
    return store.folder / "runs" / run.key


def find_run(store: Store, name: str | None) -> Run:
    """The run of that name, or the latest."""
    runs = store.state.runs
    if not runs:
        raise WastebenchError(
            f"The dataset '{store.name}' has no runs yet; make one with `wastebench train`."
        )
    for run in reversed(runs):
        if name in (None, run.name):
            return run
    raise WastebenchError(
        f"The dataset '{store.name}' has no run '{name}'; "
        f"choose from {listing(run.name for run in runs)}."
    )


def new_key(store: Store, name: str) -> str:
    """An identifier for a new run that neither another run nor a user's own field has."""
    stem = re.sub(r"\W+", "_", sluggable(name), flags=re.ASCII).strip("_").lower() or "run"
    fields = store.dataset.get_field_schema()
    taken = {run.key for run in store.state.runs} | {
        field.split("_", 1)[1]
        for field in fields
        if field.startswith(("pred_", "role_", "eval_", "heat_"))
    }
    keys = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(key for key in keys if key not in taken)


def add_run(
    store: Store, run: Run, items: pd.DataFrame, probabilities: np.ndarray, roles: np.ndarray
) -> None:
    """Write the predictions, and only then list the run, so half a run is never a result.

    Each item also keeps the part and group that it had, so a later split cannot hide them.
    """
    dataset, ours = store.dataset, {"run": run.name}
    dataset.add_sample_field(
        prediction_field(run), fo.EmbeddedDocumentField, fo.Classification, info=ours
    )
    dataset.add_sample_field(role_field(run), fo.StringField, info=ours)
    predicted, shown_as = prediction_field(run), role_field(run)

    def paths(part: str, group: str, role: str | None, row: np.ndarray) -> dict[str, Any]:
        answer = {} if role is None else _answer(run, row)
        prediction = schema.classification(part=part, group=group, role=role, **answer)
        return {predicted: prediction, shown_as: role}

    parts, groups = plain(items["last_split"]), plain(items["split_group"])
    changes = map(paths, parts, groups, roles, probabilities)
    samples.update(dataset, zip(items.index, changes, strict=True))
    store.state.runs.append(run)
    store.save_state()


def _answer(run: Run, probabilities: np.ndarray) -> dict[str, Any]:
    best = probabilities.argmax()
    answer = {"label": run.classes[best], "probabilities": probabilities.tolist()}
    if run.detail != LABELS:
        answer["confidence"] = float(probabilities[best])
    if run.detail == PROBABILITIES:
        logits = np.log(np.maximum(probabilities, 1e-30)).astype(np.float32)
        # FiftyOne's form for an array. Its own function is slower than the database.
        answer["logits"] = zlib.compress(_npy_header(len(logits)) + logits.tobytes(), 0)
    return answer


@cache
def _npy_header(length: int) -> bytes:
    saved = io.BytesIO()
    np.save(saved, np.zeros(length, np.float32))
    return saved.getvalue()[: -4 * length]


def write_heat(store: Store, run: Run, maps: Mapping[str, np.ndarray]) -> None:
    field, dataset = heat_field(run), store.dataset
    if not dataset.has_sample_field(field):
        dataset.add_sample_field(
            field, fo.EmbeddedDocumentField, fo.Heatmap, info={"run": run.name}
        )
    labels = {item: fo.Heatmap(map=one, range=[0, 255]) for item, one in maps.items()}
    dataset.set_values(field, labels, key_field="id")


def read_predictions(store: Store, run: Run) -> pd.DataFrame:
    field = prediction_field(run)
    paths = {"predicted": f"{field}.label"} | {name: f"{field}.{name}" for name in _ATTRIBUTES}
    return samples.read(store.dataset, paths, where={field: {"$ne": None}}, numbers="probabilities")


def forget_predictions(store: Store, items: Iterable[str]) -> None:
    """For items whose picture has changed since the runs saw it."""
    fields = [name(run) for run in store.state.runs for name in (prediction_field, role_field)]
    fields += filter(store.dataset.has_sample_field, map(heat_field, store.state.runs))
    if fields:
        samples.update(store.dataset, ((item, dict.fromkeys(fields)) for item in items))


def register_evaluation(store: Store, run: Run, predicted: pd.DataFrame) -> None:
    """Make the App's Model Evaluation panel, which shows a snapshot, agree with `predicted`."""
    key, dataset = evaluation_key(run), store.dataset
    current = fingerprint(predicted[["shown_as", "truth"]])
    if store.state.done.get(key) == current and dataset.has_evaluation(key):
        return
    stored = samples.read(dataset, {"role": role_field(run)}, where={})["role"]
    wanted = plain(predicted["shown_as"].reindex(stored.index))
    rows = zip(stored.index, stored, wanted, strict=True)
    samples.update(
        dataset, ((item, {role_field(run): now}) for item, was, now in rows if was != now)
    )
    if dataset.has_evaluation(key):
        dataset.delete_evaluation(key)
    dataset.match({role_field(run): TESTED}).evaluate_classifications(
        prediction_field(run),
        gt_field=truth_field(run),
        eval_key=key,
        classes=run.classes,
        method="simple",
        progress=False,
    )
    store.state.done[key] = current
    store.save_state()


def unlist_run(store: Store, run: Run) -> None:
    store.state.runs.remove(run)
    store.state.done.pop(evaluation_key(run), None)
    store.save_state()


def sweep_unlisted(store: Store) -> None:
    """Remove the files and fields of runs that were deleted, or killed before they were listed."""
    dataset, listed = store.dataset, {run.key for run in store.state.runs}
    for folder in store.folder.glob("runs/*/"):
        if folder.name not in listed:
            shutil.rmtree(folder, ignore_errors=True)
    for name, field in dataset.get_field_schema().items():
        kind, _, key = name.partition("_")
        if kind in ("pred", "role", "heat") and "run" in (field.info or {}) and key not in listed:
            if dataset.has_evaluation(f"eval_{key}"):
                dataset.delete_evaluation(f"eval_{key}")
            dataset.delete_sample_field(name)
