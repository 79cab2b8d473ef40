"""Bringing a dataset of an earlier format up to today's. A killed migration starts again."""

import uuid
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from wastebench.datasets.decisions import BEFORE_THE_LOG, with_edits_logged
from wastebench.datasets.items import COPY, LABEL_CONFLICT, REVIEWER
from wastebench.datasets.records import Record, record_fingerprint, seen_rows
from wastebench.datasets.runs import Run
from wastebench.datasets.store import mongo, predictions, schema
from wastebench.datasets.store.base import BaseStore
from wastebench.datasets.store.state import FORMAT_VERSION


def migrate(store: BaseStore) -> None:
    if store.state.format_version < FORMAT_VERSION:
        _from_format_1(store)


def _from_format_1(store: BaseStore) -> None:
    state, before = store.state, store.items()
    reason = before["excluded_reason"]
    items = before.assign(
        picture=before["content_hash"], cleaned_as=reason.where(reason.isin([COPY, LABEL_CONFLICT]))
    )
    state.runs = [_with_record(store, run, items) for run in state.runs]
    fields = store.dataset.get_field_schema()
    of_runs = [name for run in state.runs for name in predictions.fields_of(run) if name in fields]
    for name in (*state.extra_fields, *(n for n in of_runs if "run" in (fields[n].info or {}))):
        schema.mark_as_ours(store.dataset, name)
    if "predicted_by" in state.extra_fields:
        flat = (source for source in state.sources if source.options.get("format") == "flat")
        state.predicted_sources = [source.name for source in flat]
    if any(store.folder.glob("studies/*.db")):
        # Which items those studies saw was not kept, so it may have been any.
        predictions.note_tuning(store, items["picture"].dropna())
    state.done.pop("placing", None)
    state.deal, state.format_version = uuid.uuid4().hex, 2
    store.write(before, with_edits_logged(items, BEFORE_THE_LOG), with_state=True)


def _with_record(store: BaseStore, run: Run, items: pd.DataFrame) -> Run:
    """Format 1 kept each item's part, group and answer on its sample, but not its label.

    The run's fingerprint shows whether the labels that it saw are among those that we still have.
    """
    field = predictions.prediction_field(run)
    paths = {name: f"{field}.{name}" for name in ("part", "group", "role", "probabilities")}
    stored = mongo.read(store.dataset, paths).dropna(subset="part")
    items = items.loc[stored.index.intersection(items.index)].sort_values(["content_hash", "name"])
    stored = stored.loc[items.index]

    def at_level(labels: pd.Series) -> pd.Series:
        return labels.map(store.bins(labels)) if run.level == "major" else labels

    given = at_level(items["original_label"])
    labels = [at_level(items[column]) for column in ("label", "original_label", "source_label")]
    guesses = [
        seen_rows(items).assign(
            label=label, given=given, part=stored["part"], group=stored["group"], in_use=in_use
        )
        for label, in_use in product(labels, (items["excluded_reason"] != REVIEWER, True))
    ]
    proven = [rows for rows in guesses if record_fingerprint(rows) == run.fingerprint]
    rows = (proven or guesses)[0]
    unanswered = [np.nan] * len(run.classes)
    answers = [row or unanswered for row in stored["probabilities"]]
    # A source's label that the run did not know was given by a taxonomy that came later.
    original = given.where(given.isin(run.classes), rows["label"])
    record = Record(
        rows.assign(original=original, role=stored["role"]).reset_index(drop=True),
        np.array(answers, float).reshape(len(rows), len(run.classes)),
    )
    predictions.save_record(store, run, record)
    return replace(run, has_labels=bool(proven))
