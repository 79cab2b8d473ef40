"""Training a model over a split. This is the only place that decides what a model sees."""

import gc
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import ImageRef, edited
from wastebench.datasets.progress import track
from wastebench.datasets.runs import OUT_OF_FOLD, TESTED, VALIDATED
from wastebench.datasets.splits.allocation import allocate
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.models import parallel
from wastebench.models.contract import Adapter, Examples
from wastebench.models.earlier import EarlierFit
from wastebench.models.forecast import followed_by
from wastebench.models.history import History
from wastebench.models.saving import Answers, load_fold, save_fold

_VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Trained:
    model: Adapter
    """For new photos. After folds, it is a refit on all the items."""
    probabilities: np.ndarray
    """For each item, from a model that did not train on it; NaN where there is none."""
    roles: np.ndarray
    """How each item's probabilities came about, or None."""
    histories: list[History]
    """One for each fold, and last the kept model's."""
    held_back: Answers
    """The kept model's answers for items that may choose a threshold."""


def has_folds(parts: np.ndarray) -> bool:
    return not np.isin(parts, (TRAIN, VAL, TEST)).all()


def tested_items(parts: np.ndarray, learnable: np.ndarray) -> np.ndarray:
    if has_folds(parts):
        # Items that a model picked for labelling train every fold.
        return np.asarray(parts != TRAIN)
    # Data that comes with only train and val folders is tested on val, which then chooses nothing.
    tested = parts == (TEST if (learnable & (parts == TEST)).any() else VAL)
    if not (learnable & tested).any():
        raise WastebenchError(
            "The split leaves no items to test on. Add photos, label those that `wastebench pick "
            "NAME --test` draws, or run `wastebench split` again."
        )
    return np.asarray(tested)


def train_over_split(
    new_model: Callable[[], Adapter],
    examples: Examples,
    parts: np.ndarray,
    learnable: np.ndarray,
    workspace: Path | None = None,
    earlier: EarlierFit | None = None,
) -> Trained:
    """`parts` names each item's split or fold. Items not `learnable` are only ever predicted.

    With a `workspace`, a second call goes on from where a killed one stopped. With `earlier`, a
    model may update its last fit.
    """
    model = new_model()
    probabilities = np.full((len(examples), len(model.classes)), np.nan)
    roles = np.full(len(examples), None, dtype=object)
    tested, histories = tested_items(parts, learnable), []
    roles[tested] = TESTED

    def fit(one: Adapter, name: str, fold: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        masks = learning_items(examples, parts, learnable, one.uses_validation, one.seed, fold)
        one.checkpoints = workspace and workspace / name
        if earlier:
            held_out = examples.where(masks[1] | ((parts == fold) if has_folds(parts) else tested))
            one.earlier = replace(earlier, name=name, held_out=held_out.images)
        fit_model(one, *map(examples.where, masks))
        return masks

    def answer_fold(number: int) -> tuple[np.ndarray, History]:
        fold, name = folds[number], f"fold{number}"
        if workspace and (done := load_fold(workspace / name)):
            return done
        fold_model = new_model()
        with followed_by(0 if parallel.slots() else len(folds) - number):
            fit(fold_model, name, fold)
        fold_model.history.held_out = fold
        done = fold_model.probabilities(examples.where(parts == fold).images), fold_model.history
        if workspace:
            save_fold(*done, workspace / name)
        return done

    # On a cluster it comes first, so that the folds find its embeddings and do not each make them.
    kept = fit(model, "kept") if parallel.slots() else None
    folds = in_natural_order(parts[tested]) if has_folds(parts) else []
    answers = track(parallel.spread(answer_fold, range(len(folds))), "Training folds", len(folds))
    for fold, (answered, history) in zip(folds, answers, strict=True):
        probabilities[parts == fold] = answered
        histories.append(history)
    train, validation = kept or fit(model, "kept")
    if not has_folds(parts):
        probabilities[tested] = model.probabilities(examples.where(tested).images)

    held_back = np.full_like(probabilities, np.nan)
    found = [(train, OUT_OF_FOLD, out_of_fold(model, int(train.sum())))]
    if validation.any():
        found.append(
            (validation, VALIDATED, model.probabilities(examples.where(validation).images))
        )
    for chosen, role, rows in found:
        if rows is not None:
            held_back[chosen] = rows
            if not has_folds(parts):
                probabilities[chosen], roles[chosen] = rows, role
    known = np.flatnonzero(~np.isnan(held_back).any(axis=1))
    answers_held_back = Answers(known, examples.labels[known], held_back[known])
    return Trained(model, probabilities, roles, [*histories, model.history], answers_held_back)


def learning_items(
    examples: Examples,
    parts: np.ndarray,
    learnable: np.ndarray,
    needs_validation: bool,
    seed: int,
    fold: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the training and the validation items. Under folds, `fold` is left out."""
    usable = learnable & (parts != fold if has_folds(parts) else ~tested_items(parts, learnable))
    validation = usable & (parts == VAL)
    if needs_validation and not validation.any():
        validation = carve_validation(examples, usable, seed)
    return usable & ~validation, validation


def carve_validation(examples: Examples, train: np.ndarray, seed: int) -> np.ndarray:
    """Whole groups of the training items, but never all of a class."""
    labels, groups = examples.labels[train], examples.groups[train]
    taken = allocate(labels, groups, [1 - _VALIDATION_SHARE, _VALIDATION_SHARE], seed=seed) == 1
    taken &= ~np.isin(groups, groups[~np.isin(labels, labels[~taken])])
    validation = train.copy()
    validation[train] = taken
    return validation


def fit_model(model: Adapter, train: Examples, validation: Examples) -> None:
    if len(np.unique(train.labels)) < 2:
        raise WastebenchError(
            "The training items hold fewer than two classes, so there is nothing to tell apart. "
            "Add photos, or run `wastebench split` with other options."
        )
    counts = np.bincount(train.labels, minlength=len(model.classes)).tolist()
    model.fit(train if model.balances else train.where(model.balanced(train).first), validation)
    if model.history.epochs:
        # A network's optimizer holds cycles, and with them gigabytes.
        gc.collect()
    model.history.counts, model.history.validation_count = counts, len(validation)
    model.history.has_exhibits = type(model).exhibits is not Adapter.exhibits
    model.history.balanced = model.history.balanced or counts


def measure_cost(model: Adapter, image: ImageRef) -> None:
    """Note in the model's history its size, and the time that it takes for one photo."""
    seconds = []
    for _ in range(3):
        # Under a new name, the photo's embedding is in no cache.
        unseen = edited(image, uuid.uuid4().hex, lambda pixels: pixels)
        started = time.perf_counter()
        model.probabilities([unseen])
        seconds.append(time.perf_counter() - started)
    model.history.latency_ms = round(1000 * min(seconds), 1)
    model.history.parameters = model.parameter_count()


def out_of_fold(model: Adapter, count: int) -> np.ndarray | None:
    # Repeats that balancing added come after the items themselves.
    found = model.out_of_fold()
    return None if found is None else model.checked(found[:count], count)
