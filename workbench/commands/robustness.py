"""robustness: a run on edited photos, with less data, and on other datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from wastebench.commands.evaluate import scored
from wastebench.commands.report import report_folder
from wastebench.datasets.balancing import sample_groups
from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import images_of, photos_of, plain, readable
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.datasets.taxonomy.names import fold, in_natural_order
from wastebench.datasets.taxonomy.published import english_name
from wastebench.evaluation.report.document import Block
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.robustness import robustness_document
from wastebench.evaluation.robustness import (
    Robustness,
    Transfer,
    learning_curve,
    stress,
    transfer_accuracy,
)
from wastebench.models.cluster import takes_ray
from wastebench.models.contract import Adapter, Examples
from wastebench.models.embedding import Embedder
from wastebench.models.registry import find_model
from wastebench.models.saving import load_model
from wastebench.models.training import fit_model, learning_items
from wastebench.runs.task import Task

_STEM = "robustness"


@dataclass(frozen=True)
class Stressed(Robustness, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        return list(robustness_document(self).blocks())


@takes_ray
def robustness(
    name: str,
    *,
    run: str | None = None,
    sizes: bool = False,
    on: Sequence[str] | str = (),
    edits: bool | None = None,
    most: int = 1000,
    trust: bool = False,
    out: str | Path | None = None,
    ray: str | None = None,
) -> Stressed:
    """Score a run on edited copies of about `most` of its test photos at most.

    `sizes` trains it again on less data, and `on` names other datasets to score it on. With either,
    the edits are done only if `edits` asks.
    """
    if most < 1:
        raise WastebenchError(f"--most must be 1 or more, not {most}.")
    store, others = (
        Store.open(name),
        [Store.open(one) for one in ([on] if isinstance(on, str) else on)],
    )
    record, items = find_run(store, run), current_items(store)
    folder = report_folder(store, out, _STEM, record.key)
    model = tested_model = load_model(record, model_folder(store, record), trust=trust)
    new_model = partial(
        find_model(record.model).create, record.classes, record.seed, record.settings
    )
    edits = not (sizes or others) if edits is None else edits
    tested, notes, conditions, curve = scored(store, record, items).tested, [], [], []
    if record.split.has_folds and (edits or sizes):
        tested = tested[tested["part"] == (first := record.split.parts[0])]
        notes.append(
            "The folds' models are not kept, so these figures are from training anew without "
            f"{first}."
        )
    labels = pd.Index(record.classes).get_indexer(tested["truth"])
    test = Examples(images_of(tested), labels, tested["group"].to_numpy(str))
    if edits:
        if record.split.has_folds:
            fit_model(tested_model := new_model(), *_training_items(store, record, model))
        some = sample_groups(test.labels, test.groups, min(1, most / len(test)), record.seed)
        conditions = stress(tested_model, test.where(some))
    if sizes:
        curve = learning_curve(new_model, *_training_items(store, record, model), test, record.seed)
    transfers = [_transfer(store, items, record, model, other) for other in others]
    found = Robustness(name, record.name, conditions, curve, transfers, notes)
    return Stressed(
        **vars(found), report=write_document(robustness_document(found), found, folder, _STEM)
    )


def _training_items(store: Store, run: Run, model: Adapter) -> tuple[Examples, Examples]:
    """The training and validation items of the run, or of its first fold."""
    task = Task.of(store, run.level, run.classes if run.subset else None)
    if task.fingerprint != run.fingerprint:
        raise WastebenchError(
            f"The items or the split have changed since run '{run.name}', so its training cannot "
            "be repeated. Train again."
        )
    examples, first = task.examples, run.split.parts[0] if run.split.has_folds else None
    train, validation = learning_items(
        examples, task.parts, task.learnable, model.uses_validation, run.seed, first
    )
    return examples.where(train), examples.where(validation)


def _transfer(store: Store, own: pd.DataFrame, run: Run, model: Adapter, other: Store) -> Transfer:
    items = current_items(other)
    items = items[~items["excluded"] & items["label"].notna()]
    both = pd.concat([readable(own), items], keys=["own", "other"])
    identities = Embedder.identity(Embedder().embed(images_of(both)))
    classes = both["source_label"].fillna("").to_numpy(str)
    found = find_groups(images_of(both), identities, classes, photos_of(both))
    groups = found["shot_group"].set_axis(both.index)
    shared = groups["other"].isin(groups["own"]) if len(items) else pd.Series(dtype=bool)
    items = items[~shared]
    if items.empty:
        raise WastebenchError(f"'{other.name}' has no labelled photo that '{store.name}' lacks.")

    names = {fold(english_name(name)): name for name in run.classes}
    labels = in_natural_order(items[run.label_column].dropna())
    matched = {label: names[key] for label in labels if (key := fold(english_name(label))) in names}
    answers = [run.classes[at] for at in model.probabilities(images_of(items)).argmax(axis=1)]
    bins, group = store.bins(pd.Series(run.classes)), groups["other"][items.index].to_numpy(str)
    truth = (
        plain(items[run.label_column].map(matched)) if run.level == "class" else [None] * len(items)
    )
    true_bins = plain(items["major"]) if any(bins.values()) else [None] * len(items)
    transfer = Transfer(
        other.name,
        by_class=transfer_accuracy(truth, answers, group),
        by_bin=transfer_accuracy(true_bins, [bins[one] for one in answers], group),
        matched=matched,
        unmatched=[label for label in labels if label not in matched],
        shared=int(shared.sum()),
    )
    if not (transfer.by_class or transfer.by_bin):
        raise WastebenchError(
            f"No class or bin of '{other.name}' is one of the run's: {listing(run.classes)}. "
            "Rename them with `wastebench taxonomy`."
        )
    return transfer
