"""The contract, as checks that anyone can run on a model of their own."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from safetensors.numpy import load_file

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import ImageRef, Pixels, edited
from wastebench.models.contract import Adapter, Examples
from wastebench.models.registry import ModelSpec, find_model
from wastebench.models.saving import save_arrays
from wastebench.models.training import fit_model, out_of_fold

# The second has no items, which is where class numbers slip.
_CLASSES = ("red circle", "yellow star", "green square", "blue triangle")
_CORNERS = {0: 40, 2: 4, 3: 3}
_TOLERANCE = 1e-5


class BrokenContract(AssertionError):
    """The message names each rule that the model breaks."""


@dataclass(frozen=True)
class _Case:
    new_model: Callable[[], Adapter]
    model: Adapter
    train: Examples
    validation: Examples
    test: Examples
    answers: np.ndarray
    folder: Path

    def agrees(self, found: np.ndarray, expected: np.ndarray | None = None) -> bool:
        return np.allclose(found, self.answers if expected is None else expected, 0, _TOLERANCE)


def check_model(
    model: type[Adapter] | str, settings: Mapping[str, Any] | None = None, *, learns: bool = True
) -> None:
    """Fit a model on a few drawn shapes, and check that it keeps the contract.

    Args:
        model: Its class, or its name for `--model`.
        settings: As for `--set`, such as few epochs.
        learns: False if `settings` leave it too little training to tell the shapes apart.

    Raises:
        BrokenContract: It breaks a rule.
    """
    spec = find_model(model) if isinstance(model, str) else ModelSpec(model.__name__, model)
    rules = {rule: text for rule, text in _RULES.items() if learns or rule is not _learns}
    with tempfile.TemporaryDirectory() as name:
        folder, fitted = Path(name), spec.create(_CLASSES, 0, settings)
        train, validation, test = (_shapes(folder, *part) for part in ((6, 0), (2, 1), (2, 2)))
        try:
            fit_model(fitted, train, validation)
            answers = fitted.probabilities(test.images)
            out_of_fold(fitted, len(train))
            stored = fitted.settings.model_dump(mode="json")
            case = _Case(
                lambda: spec.create(_CLASSES, 0, stored),
                *(fitted, train, validation, test, answers, folder),
            )
            broken = [text for rule, text in rules.items() if not rule(case)]
        except WastebenchError as error:
            raise BrokenContract(str(error)) from error
    if broken:
        raise BrokenContract(f"{spec.name} breaks the contract: {'; '.join(broken)}.")


def _learns(case: _Case) -> bool:
    return bool((case.answers.argmax(axis=1) == case.test.labels).mean() > 0.8)


def _is_batch_invariant(case: _Case) -> bool:
    images, answers = case.test.images, case.answers
    return (
        case.agrees(case.model.probabilities(images[::-1]), answers[::-1])
        and case.agrees(case.model.probabilities(images[3:4]), answers[3:4])
        and case.agrees(case.model.probabilities([*case.train.images[:5], *images])[5:])
    )


def _reads_through_pixels(case: _Case) -> bool:
    def swapped(image: ImageRef, other: ImageRef) -> ImageRef:
        return edited(image, other.content_hash, lambda pixels: Pixels(len(pixels)).load(other))

    images = case.test.images
    shown = [swapped(*pair) for pair in zip(images, images[::-1], strict=True)]
    return case.agrees(case.model.probabilities(shown), case.answers[::-1])


def _restores(case: _Case) -> bool:
    path, restored = case.folder / "state.safetensors", case.new_model()
    save_arrays(case.model.state(), path)
    restored.restore(load_file(path))
    return case.agrees(restored.probabilities(case.test.images))


def _repeats(case: _Case) -> bool:
    again = case.new_model()
    fit_model(again, case.train, case.validation)
    return case.agrees(again.probabilities(case.test.images))


_RULES: dict[Callable[[_Case], bool], str] = {
    _learns: "it does not tell three shapes apart, where the second of four classes has no items",
    _is_batch_invariant: "an image's answer depends on the other images or on their order",
    _reads_through_pixels: "it reads files itself, and so misses flips; use Pixels or Embedder",
    _restores: "a model restored from its state answers differently",
    _repeats: "the same seed gives a different model",
}


def _shapes(folder: Path, per_class: int, seed: int) -> Examples:
    rng, labels = np.random.default_rng(seed), np.tile(list(_CORNERS), per_class)
    images: Sequence[ImageRef] = []
    for number, label in enumerate(labels):
        picture = Image.new("RGB", (160, 120), tuple(rng.integers(215, 256, 3).tolist()))
        circle = (*rng.uniform((65, 52, 38), (95, 68, 50)).tolist(),)
        colour = _CLASSES[label].split()[0]
        ImageDraw.Draw(picture).regular_polygon(circle, _CORNERS[label], fill=colour)
        picture.save(path := folder / f"{seed}-{number}.png")
        images = [*images, Pixels().admit(path)]
    return Examples(images, labels, np.array([f"{seed}-{at}" for at in range(len(labels))]))
