"""What `evaluate --on` and `robustness --on` share: a run's figures on other datasets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wastebench.datasets.cache import Memory
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.taxonomy.tables import check_table, load_table
from wastebench.evaluation.elsewhere import Elsewhere, Visitor, score_elsewhere
from wastebench.models.contract import Adapter
from wastebench.runs.results import reconciled


def scored_elsewhere(
    store: Store, run: Run, model: Adapter, others: Sequence[Store], taxonomy: str | Path | None
) -> list[Elsewhere]:
    if any(other.key == store.key for other in others):
        raise WastebenchError(f"--on takes another dataset than '{store.name}'.")
    own, theirs = current_items(store), {other.name: current_items(other) for other in others}
    visitor = Visitor(store.name, reconciled(store, run, own), model, store.state.bins, own)
    table, notes = [], []
    if taxonomy is not None:
        table = load_table(taxonomy)
        labels = [label for items in theirs.values() for label in items["label"].dropna().unique()]
        notes = check_table(taxonomy, table, [*labels, *visitor.found.classes])
    results = []
    for other in others:
        # Inside the dataset's own memory, so that it goes when the dataset does.
        memory = Memory(f"{store.key}/on-{other.key}")
        result = score_elsewhere(visitor, other.name, theirs[other.name], table, memory)
        results.append(replace(result, notes=[*result.notes, *notes]))
    return results
