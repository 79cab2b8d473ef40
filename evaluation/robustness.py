"""How a model fares on edited photos, with less training data, and on another dataset."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial

import cv2
import numpy as np
import pandas as pd

from wastebench.datasets.augmentation.pipeline import Augmenter
from wastebench.datasets.augmentation.presets import KIND, PATCH_SCALE
from wastebench.datasets.balancing import sample_groups
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import own_paths, readable
from wastebench.datasets.pixels import ImageRef, edited, image_refs
from wastebench.datasets.progress import track
from wastebench.datasets.records import site_mask
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.elsewhere import Elsewhere
from wastebench.evaluation.metrics import Accuracy
from wastebench.evaluation.statistics import LEVEL, compare_paired
from wastebench.models.contract import Adapter, Examples
from wastebench.models.training import fit_model, learning_items

ORIGINAL = "original"
SHARES = (0.05, 0.1, 0.25, 0.5, 1.0)


def _scaled(pixels: np.ndarray) -> np.ndarray:
    side, margin = len(pixels), round(len(pixels) * (1 - 1 / 1.25) / 2)
    return cv2.resize(pixels[margin:-margin, margin:-margin], (side, side))


def _blurred(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), 2 * len(pixels) / PATCH_SCALE)


def _drawn(steps: str) -> Callable[[np.ndarray, int], np.ndarray]:
    augment = Augmenter(steps)
    return lambda pixels, seed: augment(pixels, (seed,))


_NOISE = json.dumps([{KIND: "GaussNoise", "p": 1, "std_range": [0.08, 0.08]}])
# What each does, and how. Each is given the pixels and a seed from the photo's content.
EDITS: dict[str, tuple[str, Callable[[np.ndarray, int], np.ndarray]]] = {
    "flipped": ("mirrored and upside down", lambda pixels, _: pixels[::-1, ::-1]),
    "scaled": ("enlarged 1.25 times about the centre", lambda pixels, _: _scaled(pixels)),
    "4×4 shuffled": ("patches of 4 px at 224 px", _drawn("patches:4")),
    "32×32 shuffled": ("patches of 32 px at 224 px", _drawn("patches:32")),
    "blurred": ("Gaussian, 2 px at 224 px", lambda pixels, _: _blurred(pixels)),
    "noisy": ("Gaussian, 8% of the range", _drawn(_NOISE)),
    "darkened": ("to 40% of each value", lambda pixels, _: cv2.convertScaleAbs(pixels, alpha=0.4)),
}


@dataclass(frozen=True)
class Condition(Accuracy):
    name: str
    change: float
    """Against the same items unedited."""
    change_interval: tuple[float, float]


@dataclass(frozen=True)
class Size(Accuracy):
    train_count: int


@dataclass(frozen=True)
class Transfer:
    dataset: str
    by_class: Accuracy | None
    by_bin: Accuracy | None
    matched: dict[str, str]
    """The run's class for each of the other dataset's that has one."""
    unmatched: list[str]
    shared: int
    """Items left out because the run learnt from them, a copy, or another shot of their object."""
    beats_guessing: bool
    """If not, the first note says so."""
    notes: list[str]

    @classmethod
    def of(cls, result: Elsewhere) -> "Transfer":
        figures = {field.name: getattr(result, field.name) for field in fields(Accuracy)}
        return cls(
            dataset=result.on,
            by_class=Accuracy(**figures) if result.level == "class" else None,
            by_bin=result.slices.right_bin,
            matched=result.matched,
            unmatched=in_natural_order(result.unmatched),
            shared=result.shared,
            beats_guessing=result.beats_guessing,
            notes=result.notes,
        )


@dataclass(frozen=True)
class Robustness:
    dataset: str
    run: str
    conditions: list[Condition]
    sizes: list[Size]
    transfers: list[Transfer]
    notes: list[str]


def under(condition: str, images: Sequence[ImageRef]) -> list[ImageRef]:
    if condition == ORIGINAL:
        return list(images)
    how, edit = EDITS[condition]
    return [
        edited(image, f"{condition} {how}", partial(_apply, edit, image.seed)) for image in images
    ]


def _apply(
    edit: Callable[[np.ndarray, int], np.ndarray], seed: int, pixels: np.ndarray
) -> np.ndarray:
    return edit(pixels, seed)


def stress(model: Adapter, test: Examples, numbers: np.ndarray) -> list[Condition]:
    """The accuracy under each edit. `numbers` gives each of the model's classes as a test label."""
    names = [ORIGINAL, *EDITS]
    answers = {
        name: numbers[model.probabilities(under(name, test.images)).argmax(axis=1)]
        for name in track(names, "Edits", len(names))
    }
    conditions, unedited = [], answers[ORIGINAL] == test.labels
    for name, given in answers.items():
        paired = compare_paired(given == test.labels, unedited, test.groups, 1 - LEVEL / len(EDITS))
        conditions.append(
            Condition(
                **vars(Accuracy.of(test.labels, given, test.groups)),
                name=name,
                change=paired.difference,
                change_interval=(0, 0) if name == ORIGINAL else paired.interval,
            )
        )
    return conditions


def learning_curve(
    new_model: Callable[[], Adapter],
    train: Examples,
    validation: Examples,
    test: Examples,
    numbers: np.ndarray,
    seed: int,
) -> list[Size]:
    """Each training set holds the smaller ones, and whole groups only."""
    sizes: dict[int, Size] = {}
    for share in track(SHARES, "Training sets", len(SHARES)):
        some = train.where(sample_groups(train.labels, train.groups, share, seed))
        if len(some) not in sizes:
            fit_model(model := new_model(), some, validation)
            answers = numbers[model.probabilities(test.images).argmax(axis=1)]
            accuracy = Accuracy.of(test.labels, answers, test.groups)
            sizes[len(some)] = Size(**vars(accuracy), train_count=len(some))
    return list(sizes.values())


def training_items(found: Reconciled, needs_validation: bool) -> tuple[Examples, Examples]:
    """The very items that a run, or its first fold, was trained and validated on."""
    run, rows = found.run, found.rows[found.rows["in_use"]]
    first = run.split.parts[0] if run.split.has_folds else None
    today = readable(found.items).reindex(rows["today"]).set_axis(rows.index)
    examples = Examples(
        image_refs(
            own_paths(today).fillna(rows["path"]),
            today["content_hash"].fillna(rows["content_hash"]),
        ),
        pd.Index(run.classes).get_indexer(rows["label"]),
        rows["group"].to_numpy(str),
        site_mask(rows),
    )
    parts, everyone = rows["part"].to_numpy(str), np.ones(len(rows), bool)
    train, validation = learning_items(examples, parts, everyone, needs_validation, run.seed, first)
    if not run.has_labels or today["path"][train | validation].isna().any():
        raise WastebenchError(
            f"The items have changed since run '{run.name}', so its training cannot be repeated. "
            "Train again."
        )
    return examples.where(train), examples.where(validation)
