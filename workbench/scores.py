"""Keeping the findings' scores up to date."""

import uuid

import pandas as pd

from wastebench.datasets import growth
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.curation.findings import findings, scored
from wastebench.datasets.items import fingerprint, readable
from wastebench.datasets.store.dataset import Store
from wastebench.models.provenance import audit_digest

_BASELINE = "baseline"
"""Its name in the memory. Under this key, `done` names the one that the stored scores go with."""


def update_scores(store: Store, *, force: bool = False) -> None:
    """Store the scores of each finding whose inputs or code have changed.

    If a few items were added to a large set, and nothing else changed, only those are scored.
    """
    items, done = readable(store.items()), store.state.done
    kinds = [kind for kind in findings().values() if kind.fields]
    digests = {
        one: audit_digest() + fingerprint(items[list(one)])
        for one in {kind.inputs for kind in kinds}
    }
    due = [
        kind for kind in kinds if force or done.get(f"score {kind.name}") != digests[kind.inputs]
    ]
    if items.empty or not due:
        return
    items = items.sort_values(["content_hash", "name"])
    # They share a baseline, so they are scored together.
    updating = [kind for kind in kinds if kind.updates] * any(kind.updates for kind in due)
    others = [kind for kind in due if not kind.updates]
    if [kind for kind in due if done.pop(f"score {kind.name}", None)]:
        # Half a write must not pass for the earlier inputs' result.
        store.save_state()
    if updating:
        found = _score_with_baseline(store, items, updating, force)
        items.loc[found.index, found.columns] = found
    if others:
        store.write(items, scored(_evidence(store, items, items), others))
    done |= {f"score {kind.name}": digests[kind.inputs] for kind in due}
    store.save_state()


def _score_with_baseline(
    store: Store, items: pd.DataFrame, kinds: list[Finding], force: bool
) -> pd.DataFrame:
    """Store and give the scores of the items added since the last full audit, or of them all."""
    done, inputs = store.state.done, sorted({one for kind in kinds for one in kind.inputs})
    notes = (
        None if force else store.memory.recall(_BASELINE, audit_digest() + done.get(_BASELINE, ""))
    )
    baseline = Baseline(notes)
    added = baseline.added(items, inputs) if notes else None
    if added is None:
        baseline = Baseline()
        if done.pop(_BASELINE, None):
            store.save_state()
    evidence = _evidence(store, items if added is None else items[added], items, baseline)
    found = scored(evidence, kinds)
    store.write(items, found)
    if evidence.overlaps is not None:
        store.state.overlaps = evidence.overlaps
    if added is None and len(items) >= growth.LEAST_ITEMS:
        baseline.note_items(items, inputs)
        done[_BASELINE] = uuid.uuid4().hex
        store.memory.keep(_BASELINE, audit_digest() + done[_BASELINE], baseline.notes)
    return found


def _evidence(
    store: Store, some: pd.DataFrame, items: pd.DataFrame, baseline: Baseline | None = None
) -> Evidence:
    from wastebench.models.embedding import Embedder

    return Evidence(some, Embedder(), store.memory, baseline, items["label"].dropna().tolist())
