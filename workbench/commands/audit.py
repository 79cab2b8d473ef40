"""audit: give each item its scores and findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from wastebench.command import command
from wastebench.datasets.curation.graphics import example_graphics
from wastebench.datasets.curation.labels import score_labels
from wastebench.datasets.curation.off_topic import score_off_topic
from wastebench.datasets.curation.opinion import Opinion
from wastebench.datasets.curation.overview import dataset_warnings, overlapping_classes
from wastebench.datasets.curation.quality import judge_quality
from wastebench.datasets.curation.traits import traits_of
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import (
    LABEL_CONFLICT,
    counts,
    fingerprint,
    images_of,
    readable,
    with_issue,
)
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.views import save_views
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.groups import update_groups
from wastebench.models.provenance import audit_digest
from wastebench.options import AuditOptions
from wastebench.startup import open_for_models

_LABEL_COLUMNS = ["label_score", "suggested_label", "suggestion_confidence"]


@dataclass(frozen=True)
class Audited:
    dataset: str
    items: int
    issues: dict[str, int]
    """How many items wait for review, by kind of finding."""
    copy_groups: int
    conflicts: list[list[str]]
    """The files of each group of copies whose labels disagree."""
    shot_groups: int
    """Groups of two or more items that show one object."""
    largest_group: int
    warnings: list[str]
    """Trouble with the dataset as a whole."""
    suggested: dict[str, int]
    """The labels suggested for unlabelled items."""


@command
def audit(name: str, **options: Unpack[AuditOptions]) -> Audited:
    """Find copies, repeated shots, doubtful labels, and off-topic and poor images.

    Nothing is removed.

    Args:
        name: The dataset.

    Returns:
        How many items have each finding, and warnings about the dataset as a whole.
    """
    store, force = open_for_models(name), options["force"]
    with store.editing():
        if force:
            store.memory.forget()
        if options["suggest"] or options["classes"] is not None:
            _suggest_labels(store, options["classes"])
        update_groups(store, force=force)
        # Edits made in FiftyOne are logged first, with what the audit thought until now.
        store.write(before := store.items(), with_edits_logged(before))
        _step(store, "quality", ["content_hash"], _judge_quality, force)
        _step(store, "labels", ["content_hash", "label", "shot_group"], _judge_by_looks, force)
        items = settle(store)
        save_views(store, store.state.runs[-1] if store.state.runs else None)
    usable = readable(items)
    sizes = usable["shot_group"].value_counts()
    conflicting = with_issue(items, LABEL_CONFLICT).groupby("copy_group")["name"]
    return Audited(
        dataset=name,
        items=len(usable),
        issues=counts(items["issues"].explode()),
        copy_groups=usable["copy_group"].nunique(),
        conflicts=sorted(sorted(files) for _, files in conflicting),
        shot_groups=int((sizes > 1).sum()),
        largest_group=max(sizes.tolist(), default=0),
        warnings=dataset_warnings(items, store.state.overlaps),
        suggested=counts(usable["suggested_label"][usable["label"].isna()]),
    )


def _step(
    store: Store,
    step: str,
    inputs: list[str],
    judge: Callable[[Store, pd.DataFrame], pd.DataFrame],
    force: bool,
) -> None:
    """Store the columns that `judge` gives, unless its `inputs` and its code are as before."""
    items = readable(store.items())
    current = audit_digest() + fingerprint(items[inputs])
    if items.empty or (store.state.done.get(step) == current and not force):
        return
    items = items.sort_values(["content_hash", "name"])
    found = judge(store, items).set_axis(items.index)
    if store.state.done.pop(step, None):
        # Half a write must not pass for the earlier inputs' result.
        store.save_state()
    store.write(items, found)
    store.state.done[step] = current
    store.save_state()


def _embed(items: pd.DataFrame) -> np.ndarray:
    from wastebench.models.embedding import Embedder

    return Embedder().embed(images_of(items))


def _judge_quality(store: Store, items: pd.DataFrame) -> pd.DataFrame:
    sizes = items[["width", "height"]].to_numpy(float)
    measures = traits_of(images_of(items), store.memory).measures
    return judge_quality(measures, sizes, items["box"].notna().to_numpy())


def _judge_by_looks(store: Store, items: pd.DataFrame) -> pd.DataFrame:
    """Label scores and off-topic scores, which share one model's out-of-fold predictions."""
    from wastebench.models.embedding import Embedder

    embeddings, groups = _embed(items), items["shot_group"].to_numpy(str)
    labelled = items["label"].notna().to_numpy()
    classes = in_natural_order(items["label"][labelled])
    labels = pd.Index(classes).get_indexer(items["label"])
    # Unlabelled items keep what was suggested for them.
    scores = items[_LABEL_COLUMNS].reset_index(drop=True).astype(object)
    scores.loc[labelled] = None
    subjects, store.state.overlaps = Embedder.identity(embeddings), []
    if len(classes) > 1 and len(set(groups[labelled])) > 1:
        given = labels[labelled]
        opinion = Opinion(embeddings[labelled], subjects[labelled], given)
        found, likeliest = score_labels(opinion, given, groups[labelled], classes)
        scores.loc[labelled] = found.to_numpy(object)
        store.state.overlaps = overlapping_classes(given, likeliest, classes)
    graphics = Embedder().embed(example_graphics())
    return scores.join(
        score_off_topic(
            embeddings, subjects, graphics, labels=labels, classes=classes, groups=groups
        )
    )


def _suggest_labels(store: Store, chosen: Sequence[str] | None) -> None:
    items = readable(store.items())
    names = items["label"].dropna() if chosen is None else filter(None, map(str.strip, chosen))
    classes = in_natural_order(names)
    if len(classes) < 2:
        raise WastebenchError(
            "Suggesting labels needs two or more classes. Name them with --classes."
        )
    unlabelled = items[items["label"].isna()]
    if unlabelled.empty:
        return
    from wastebench.models.frozen.zero_shot import ZeroShot

    model = ZeroShot(classes)
    model.read_names()
    probabilities = model.probabilities(images_of(unlabelled))
    suggested = unlabelled.assign(
        suggested_label=[classes[best] for best in probabilities.argmax(axis=1)],
        suggestion_confidence=probabilities.max(axis=1).astype(float).round(4),
    )
    store.write(unlabelled, suggested)
