"""audit and clean: find what is wrong, and set aside what is safe to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.curation.cleaning import Cleaning
from wastebench.datasets.curation.labels import score_labels
from wastebench.datasets.items import LABEL_CONFLICT, counts, fingerprint, images_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.views import save_views
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.stages.settling import settle, settled, stored_items

# Ranking doubtful labels needs less of the head than predicting does.
_LABEL_LANDMARKS = 1500
_LABEL_RIDGE = 0.1


@dataclass(frozen=True)
class Audited:
    dataset: str
    items: int
    issues: dict[str, int]
    copy_groups: int
    conflicts: list[list[str]]
    """The files of each group of copies whose labels disagree."""
    shot_groups: int
    """Groups of two or more items that show one object."""
    largest_group: int


@dataclass(frozen=True)
class Cleaned:
    dataset: str
    dry_run: bool
    kept: int
    excluded: dict[str, int]
    """The items set aside, by reason."""
    newly_excluded: list[str]
    restored: list[str]


def audit(name: str) -> Audited:
    """Find copies, conflicting and doubtful labels, and repeated shots. Nothing is removed."""
    store = Store.open(name)
    with store.editing():
        update_groups(store)
        _update_label_scores(store)
        items = settle(store)
        save_views(store, store.state.runs[-1] if store.state.runs else None)
    readable = _readable(items)
    sizes = readable["shot_group"].value_counts()
    conflicting = items[items["issues"].map(lambda found: LABEL_CONFLICT in found).astype(bool)]
    return Audited(
        dataset=name,
        items=len(readable),
        issues=counts(items["issues"].explode()),
        copy_groups=readable["copy_group"].nunique(),
        conflicts=sorted(sorted(files) for _, files in conflicting.groupby("copy_group")["name"]),
        shot_groups=int((sizes > 1).sum()),
        largest_group=max(sizes.tolist(), default=0),
    )


def clean(name: str, *, dry_run: bool = False, undo: bool = False) -> Cleaned:
    """Set aside redundant copies, and copies whose labels conflict. No file is touched.

    `undo` brings them back. What people decided, and files that cannot be read, stay as they are.
    """
    store = Store.open(name)
    cleaning: Cleaning = "undo" if undo else "apply"
    with store.editing():
        if not undo:
            update_groups(store)
        before = stored_items(store)
        after = settled(store, before, store.state.split, cleaning)
        if not dry_run:
            store.write(before, after)
    was_out = before["excluded_reason"].notna()
    return Cleaned(
        dataset=name,
        dry_run=dry_run,
        kept=int((~after["excluded"]).sum()),
        excluded=counts(after["excluded_reason"]),
        newly_excluded=sorted(after["name"][after["excluded"] & ~was_out]),
        restored=sorted(after["name"][~after["excluded"] & was_out]),
    )


def update_groups(store: Store) -> None:
    """Find copies and repeated shots, unless the images are those of the last time."""
    items = store.items()
    readable = _readable(items)
    current = fingerprint(readable[["content_hash", "photo_hash"]])
    if readable.empty or (
        store.state.done.get("groups") == current and readable["shot_group"].notna().all()
    ):
        return
    from wastebench.models.embedding import Embedder

    images = images_of(readable)
    classes = readable["source_label"].fillna("").to_numpy(str)
    embeddings = Embedder.identity(Embedder().embed(images))
    groups = find_groups(images, embeddings, classes, readable["photo_hash"].tolist())
    store.write(items, groups.set_axis(readable.index))
    store.state.done["groups"] = current
    store.save_state()


def _update_label_scores(store: Store) -> None:
    items = store.items()
    labelled = _readable(items).dropna(subset="label").sort_values(["content_hash", "name"])
    current = fingerprint(labelled[["content_hash", "label", "shot_group"]])
    if store.state.done.get("labels") == current:
        return
    scores = pd.DataFrame(columns=["label_score", "suggested_label"])
    classes = in_natural_order(labelled["label"])
    if len(classes) > 1 and labelled["shot_group"].nunique() > 1:
        from wastebench.models.embedding import Embedder
        from wastebench.models.head import fit_head

        labels = pd.Index(classes).get_indexer(labelled["label"])
        groups = np.asarray(labelled["shot_group"], dtype=str)
        _, out_of_fold = fit_head(
            Embedder().embed(images_of(labelled)),
            labels,
            groups,
            class_count=len(classes),
            seed=0,
            landmarks=_LABEL_LANDMARKS,
            ridge=_LABEL_RIDGE,
        )
        scores = score_labels(labels, groups, out_of_fold, classes).set_axis(labelled.index)
    store.write(items, scores.reindex(items.index))
    store.state.done["labels"] = current
    store.save_state()


def _readable(items: pd.DataFrame) -> pd.DataFrame:
    return items[~items["missing"] & items["unreadable"].isna()]
