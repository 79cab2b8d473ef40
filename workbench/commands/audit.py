"""audit: give each item its scores and findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.curation.overview import dataset_warnings
from wastebench.datasets.decisions import with_edits_logged
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import (
    LABEL_CONFLICT,
    counts,
    images_of,
    readable,
    with_issue,
)
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.views import save_views
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.groups import update_groups
from wastebench.options import AuditOptions
from wastebench.scores import update_scores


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
    store, force = Store.open(name), options["force"]
    with store.editing():
        if force:
            store.memory.forget()
        if options["suggest"] or options["classes"] is not None:
            _suggest_labels(store, options["classes"])
        update_groups(store, force=force)
        # Edits made in FiftyOne are logged first, with what the audit thought until now.
        store.write(before := store.items(), with_edits_logged(before))
        update_scores(store, force=force)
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
