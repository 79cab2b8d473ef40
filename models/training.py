"""Training a model over a split. This is the only place that decides what a model sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import track
from wastebench.datasets.runs import OUT_OF_FOLD, TESTED, VALIDATED
from wastebench.datasets.splits.allocation import allocate
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.models.contract import Adapter, Examples

_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Trained:
    model: Adapter
    """For new photos. After folds, it is a refit on all the items."""
    probabilities: np.ndarray
    """For each item, from a model that did not train on it; NaN where there is none."""
    roles: np.ndarray
    """How each item's probabilities came about, or None."""


def train_over_split(
    new_model: Callable[[], Adapter], examples: Examples, parts: np.ndarray, learnable: np.ndarray
) -> Trained:
    """`parts` names each item's split or fold. Items not `learnable` are only ever predicted."""
    model = new_model()
    probabilities = np.full((len(examples), len(model.classes)), np.nan)
    roles = np.full(len(examples), None, dtype=object)
    nothing = np.zeros(len(examples), bool)

    def predict(fitted: Adapter, chosen: np.ndarray, role: str) -> None:
        probabilities[chosen] = fitted.probabilities(examples.where(chosen).images)
        roles[chosen] = role

    if not np.isin(parts, (TRAIN, VAL, TEST)).any():
        folds = in_natural_order(parts)
        for fold in track(folds, "Training folds", len(folds)):
            fold_model = new_model()
            _fit(fold_model, examples, learnable & (parts != fold), nothing)
            predict(fold_model, parts == fold, TESTED)
        _fit(model, examples, learnable, nothing)
        return Trained(model, probabilities, roles)

    # Data that comes with only train and val folders is tested on val, which then chooses nothing.
    tested = parts == (TEST if (learnable & (parts == TEST)).any() else VAL)
    if not (learnable & tested).any():
        raise WastebenchError(
            "The split leaves no items to test on. Add photos, or run `wastebench split` again."
        )
    train, validation = _fit(
        model, examples, learnable & (parts == TRAIN), learnable & (parts == VAL) & ~tested
    )
    predict(model, tested, TESTED)
    predict(model, validation, VALIDATED)
    out_of_fold = model.out_of_fold()
    if out_of_fold is not None:
        probabilities[train] = model.checked(out_of_fold, int(train.sum()))
        roles[train] = OUT_OF_FOLD
    return Trained(model, probabilities, roles)


def _fit(
    model: Adapter, examples: Examples, train: np.ndarray, validation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit, and say which items ended as training and which as validation items."""
    if model.uses_validation and not validation.any():
        shares = [1 - _VALIDATION_SHARE, _VALIDATION_SHARE]
        validation = train.copy()
        validation[train] = allocate(
            examples.labels[train], examples.groups[train], shares, seed=model.seed
        )
        train = train & ~validation
    if len(np.unique(examples.labels[train])) < 2:
        raise WastebenchError(
            "The training items hold fewer than two classes, so there is nothing to tell apart. "
            "Add photos, or run `wastebench split` with other options."
        )
    model.fit(examples.where(train), examples.where(validation))
    return train, validation
