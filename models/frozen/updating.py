"""Bringing a kernel head up to date with a few changed items, without fitting it again.

The normal equations are sums over the items, so an item is added or taken out exactly. The
landmarks, the standardisation, the ridge and the temperature stay as the last full fit chose them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import softmax

from wastebench.datasets import growth
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import ImageRef
from wastebench.models.contract import Examples, prefixed, unprefixed
from wastebench.models.earlier import EarlierFit
from wastebench.models.frozen.head import KernelHead, Workings

Embed = Callable[[Sequence[ImageRef]], np.ndarray]


@dataclass(frozen=True)
class Updated:
    head: KernelHead
    out_of_fold: np.ndarray
    changed: int
    """How many items were added or taken out since the last full fit."""


def keep_fit(
    earlier: EarlierFit, train: Examples, head: KernelHead, answers: np.ndarray, workings: Workings
) -> None:
    """Note a full fit, with its out-of-fold `answers`."""
    arrays = prefixed("head", head.arrays()) | prefixed("workings", vars(workings))
    earlier.keep(train.images, arrays | {"labels": train.labels, "answers": answers})


def update_fit(earlier: EarlierFit, train: Examples, embed: Embed) -> Updated | None:
    """None if the head must be fitted afresh."""
    if not (recalled := earlier.recall()):
        return None
    images, notes = recalled
    head = KernelHead(**unprefixed("head", notes))
    workings, labels = Workings(**unprefixed("workings", notes)), notes["labels"]
    before, now = _identities(images, labels), _identities(train.images, train.labels)
    old_rows = pd.Index(before).get_indexer(now)
    old_folds = np.where(old_rows < 0, -1, workings.fold_of[old_rows])
    # A group stays in the inner fold that left it out. Any of them has left out a new group.
    folds = pd.Series(old_folds).groupby(train.groups).transform("max").to_numpy()
    regrouped = int(((old_rows >= 0) & (folds != old_folds)).sum())
    change = growth.small_change(before, now, train.labels, also_changed=regrouped)
    if change is None or set(labels) != set(train.labels):
        return None
    added, gone = np.flatnonzero(change.is_added), np.flatnonzero(change.is_gone)
    changed = [*train.where(added).images, *(images[row] for row in gone)]
    try:
        kernel = head.kernel(embed(changed), np.float32)
    except WastebenchError:  # A photo that is gone may have left the cache too.
        return None
    signs = np.repeat([1, -1], [len(added), len(gone)])
    changed_labels = np.concatenate([train.labels[added], labels[gone]])
    answers = notes["answers"][old_rows]
    answers[added] = _out_of_fold(head, workings, kernel[: len(added)], folds[added])
    kept = ~change.is_gone[workings.chosen]
    updated = _solved(head, workings, kernel, changed_labels, signs, kept)
    return Updated(updated, answers, len(changed))


def _identities(images: Sequence[ImageRef], labels: np.ndarray) -> np.ndarray:
    table = pd.DataFrame({"hash": [image.content_hash for image in images], "label": labels})
    return growth.row_hashes(table.assign(copy=table.groupby("hash").cumcount()))


def _solved(
    head: KernelHead,
    workings: Workings,
    kernel: np.ndarray,
    labels: np.ndarray,
    signs: np.ndarray,
    kept: np.ndarray,
) -> KernelHead:
    """The head with the items of sign 1, without those of -1, and on the landmarks `kept`."""
    class_count, signed = len(head.offsets), signs[:, None] * kernel
    system = signed.T @ kernel
    system += workings.system
    moments = workings.moments + signed.T @ (np.eye(class_count) - 1 / class_count)[labels]
    if not kept.all():
        system = system.compress(kept, 0).compress(kept, 1)
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    weights = workings.scale * linalg.cho_solve(factor, moments[kept], check_finite=False)
    return replace(head, landmarks=head.landmarks[kept], weights=weights, _units={})


def _out_of_fold(
    head: KernelHead, workings: Workings, kernel: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    scores = np.empty((len(kernel), len(head.offsets)))
    for fold in np.unique(folds):
        scores[folds == fold] = kernel[folds == fold] @ workings.fold_weights[fold]
    return softmax(workings.scale * scores + head.offsets, axis=1)
