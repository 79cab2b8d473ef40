"""Runs in the store: their records, and the copies of their answers that FiftyOne shows."""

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
from wastebench.datasets.records import Record
from wastebench.datasets.runs import LABELS, PROBABILITIES, TESTED, Run
from wastebench.datasets.store import mongo, schema
from wastebench.datasets.store.base import BaseStore
from wastebench.datasets.store.names import sluggable

_TUNED = "tuned"


def prediction_field(run: Run) -> str:
    return f"pred_{run.key}"


def role_field(run: Run) -> str:
    return f"role_{run.key}"


def heat_field(run: Run) -> str:
    return f"heat_{run.key}"


def fields_of(run: Run) -> list[str]:
    return [prediction_field(run), role_field(run), heat_field(run)]


def evaluation_key(run: Run) -> str:
    return f"eval_{run.key}"


def truth_field(run: Run) -> str:
    return schema.COLUMNS[run.label_column].field


def model_folder(store: BaseStore, run: Run) -> Path:
    return store.folder / "runs" / run.key


def find_run(store: BaseStore, name: str | None) -> Run:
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


def new_key(store: BaseStore, name: str) -> str:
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


def save_record(store: BaseStore, run: Run, record: Record) -> None:
    store.blobs.put_table(f"rows-{run.key}", record.rows)
    store.blobs.put(f"answers-{run.key}", record.probabilities.astype("<f8").tobytes())


def read_record(store: BaseStore, run: Run) -> Record:
    rows, answers = store.blobs.get_table(f"rows-{run.key}"), store.blobs.get(f"answers-{run.key}")
    if rows is None or answers is None:
        raise WastebenchError(
            f"The database has no record of run '{run.name}'. To move a dataset with its runs, "
            "use `wastebench export --format portable`."
        )
    return Record(rows, np.frombuffer(answers, "<f8").reshape(len(rows), len(run.classes)))


def save_originals(store: BaseStore, originals: pd.DataFrame) -> None:
    store.blobs.put_table("originals", originals)


def read_originals(store: BaseStore) -> pd.DataFrame | None:
    return store.blobs.get_table("originals")


def note_tuning(store: BaseStore, pictures: Iterable[str]) -> None:
    """Remember that these pictures helped to choose settings."""
    store.blobs.put(_TUNED, "\n".join(sorted({*tuned_on(store), *pictures})).encode())


def tuned_on(store: BaseStore) -> set[str]:
    return set((store.blobs.get(_TUNED) or b"").decode().split())


def show_run(store: BaseStore, run: Run, predicted: pd.DataFrame, classes: list[str]) -> None:
    """Make the samples' answers and the App's Model Evaluation panel agree with `predicted`."""
    key, dataset = evaluation_key(run), store.dataset
    answer, role = prediction_field(run), role_field(run)
    current = fingerprint(predicted[["shown_as", "truth", "predicted"]])
    is_whole = dataset.has_evaluation(key) and all(map(dataset.has_sample_field, (answer, role)))
    if store.state.done.get(key) == current and is_whole:
        return
    if store.state.done.pop(key, None):
        store.save_state()
    schema.claim(
        dataset, {answer: fo.EmbeddedDocumentField(fo.Classification), role: fo.StringField()}
    )
    stored = mongo.read(dataset, {"predicted": f"{answer}.label", "shown_as": role})
    wanted = predicted[["predicted", "shown_as", "role", "answers"]].reindex(stored.index)

    def changes() -> Iterable[tuple[str, dict[str, Any]]]:
        cells = zip(
            *(plain(table[one]) for table in (stored, wanted) for one in table), strict=True
        )
        for item, (was, was_shown, label, shown_as, how, row) in zip(
            stored.index.tolist(), cells, strict=True
        ):
            if was != label:
                yield item, {answer: label and _answer(run, label, how, row), role: shown_as}
            elif was_shown != shown_as:
                yield item, {role: shown_as}

    mongo.update(dataset, changes(), stamped=False)
    if dataset.has_evaluation(key):
        dataset.delete_evaluation(key)
    dataset.match({role: TESTED}).evaluate_classifications(
        answer, truth_field(run), eval_key=key, classes=classes, method="simple", progress=False
    )
    store.state.done[key] = current
    store.save_state()


def _answer(run: Run, label: str, role: str, probabilities: np.ndarray) -> dict[str, Any]:
    answer = {"label": label, "role": role, "probabilities": probabilities.tolist()}
    if run.detail != LABELS:
        answer["confidence"] = float(probabilities.max())
    if run.detail == PROBABILITIES:
        logits = np.log(np.maximum(probabilities, 1e-30)).astype(np.float32)
        # FiftyOne's form for an array. Its own function is slower than the database.
        answer["logits"] = zlib.compress(_npy_header(len(logits)) + logits.tobytes(), 0)
    return mongo.classification(**answer)


@cache
def _npy_header(length: int) -> bytes:
    saved = io.BytesIO()
    np.save(saved, np.zeros(length, np.float32))
    return saved.getvalue()[: -4 * length]


def write_heat(store: BaseStore, run: Run, maps: Mapping[str, np.ndarray]) -> None:
    schema.claim(store.dataset, {heat_field(run): fo.EmbeddedDocumentField(fo.Heatmap)})
    labels = {item: fo.Heatmap(map=one, range=[0, 255]) for item, one in maps.items()}
    store.dataset.set_values(heat_field(run), labels, key_field="id")


def forget_predictions(store: BaseStore, items: Iterable[str]) -> None:
    """For items that show another picture than the runs saw."""
    ours = schema.our_fields(store.dataset)
    if fields := [name for run in store.state.runs for name in fields_of(run) if name in ours]:
        mongo.update(store.dataset, ((item, dict.fromkeys(fields)) for item in items))


def unlist_run(store: BaseStore, run: Run) -> None:
    store.state.runs.remove(run)
    store.state.done.pop(evaluation_key(run), None)
    store.save_state()


def sweep_unlisted(store: BaseStore) -> None:
    """Remove all that is left of runs that were deleted, or killed before they were listed."""
    dataset, listed = store.dataset, {run.key for run in store.state.runs}
    for folder in store.folder.glob("runs/*/"):
        if folder.name not in listed:
            shutil.rmtree(folder, ignore_errors=True)
    for name in store.blobs.names():
        kind, _, key = name.partition("-")
        if kind in ("rows", "answers") and key not in listed:
            store.blobs.put(name, None)
    for name in schema.our_fields(dataset):
        kind, _, key = name.partition("_")
        if kind in ("pred", "role", "heat") and key not in listed:
            if dataset.has_evaluation(f"eval_{key}"):
                dataset.delete_evaluation(f"eval_{key}")
            dataset.delete_sample_field(name)
