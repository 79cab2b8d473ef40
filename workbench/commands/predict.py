"""predict: label new photos with a trained run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.images import UnreadableImage
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import console, tracked_map
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.datasets.text import to_share
from wastebench.evaluation.report.formats import percent
from wastebench.ingest.files import find_files
from wastebench.models.calibration import threshold_for
from wastebench.models.cluster import takes_ray
from wastebench.models.contract import Adapter
from wastebench.models.saving import load_held_back, load_model
from wastebench.runs.answers import Prediction, check_shelf, shelve
from wastebench.startup import open_for_models


@dataclass(frozen=True)
class Predictor:
    """A loaded run. It needs the database no more, so it suits a program that keeps running."""

    run: Run
    bins: Mapping[str, str | None]
    threshold: float
    """The confidence below which it gives no label."""
    model: Adapter = field(repr=False)

    def predict(self, *paths: str | Path) -> list[Prediction]:
        """Label image files, and the images in folders."""
        return self.label([file for path in paths for file in _images_at(path)])

    def label(self, files: list[Path]) -> list[Prediction]:
        pixels = Pixels(self.model.side)

        def check(file: Path) -> ImageRef | UnreadableImage:
            try:
                return pixels.admit(file)
            except UnreadableImage as error:
                return error

        checked = tracked_map(check, files, "Reading images")
        rows = iter(self.model.probabilities([one for one in checked if isinstance(one, ImageRef)]))
        predictions = []
        for file, image in zip(files, checked, strict=True):
            if isinstance(image, UnreadableImage):
                predictions.append(Prediction(file, unreadable=str(image)))
                continue
            row = next(rows)
            guess, confidence = self.run.classes[row.argmax()], float(row.max())
            label, major = (
                (guess, self.bins[guess]) if confidence >= self.threshold else (None, None)
            )
            predictions.append(Prediction(file, label, major, confidence, guess))
        return predictions


def predictor(
    name: str, *, run: str | None = None, abstain: float | str | None = None, trust: bool = False
) -> Predictor:
    """Load a run once, to call its `predict` many times. The options are those of `predict`."""
    return _load(open_for_models(name), run, abstain, trust)


@takes_ray
def predict(
    name: str,
    *paths: str | Path,
    run: str | None = None,
    abstain: float | str | None = None,
    into: str | None = None,
    trust: bool = False,
    ray: str | None = None,
) -> list[Prediction]:
    """Label image files, and the images in folders, with a run of the dataset `name`.

    `abstain` is the accuracy to aim for, such as 0.99: photos get no label below the confidence at
    which validation items reached it. `into` names a dataset to hold the photos and their answers,
    with unfamiliar ones flagged. `trust` lets a run from a portable copy import the module that it
    names.
    """
    found = {Path(path).expanduser().absolute(): _images_at(path) for path in paths}
    store = open_for_models(name)
    if into is not None:
        check_shelf(into)
    loaded = _load(store, run, abstain, trust)
    predictions = loaded.label([file for files in found.values() for file in files])
    return predictions if into is None else shelve(into, found, predictions, store, loaded.run)


def _load(store: Store, name: str | None, abstain: float | str | None, trust: bool) -> Predictor:
    run = find_run(store, name)
    model = load_model(run, model_folder(store, run), trust=trust)
    threshold = 0 if abstain is None else _threshold(store, run, _share(abstain))
    return Predictor(run, store.bins(pd.Series(run.classes)), threshold, model)


def _share(typed: float | str) -> float:
    share = to_share(str(typed).strip())
    if not 0 < share <= 1:
        raise WastebenchError(f"--abstain takes an accuracy, such as 0.99 or 99%, not '{typed}'.")
    return share


def _threshold(store: Store, run: Run, accuracy: float) -> float:
    answers = load_held_back(run, model_folder(store, run))
    if not len(answers.items):
        raise WastebenchError(
            f"Run '{run.name}' has no validation items to choose a confidence on. Split with a "
            "validation part, as in --ratio 70/15/15, and train again."
        )
    confidence = answers.probabilities.max(axis=1)
    correct = answers.probabilities.argmax(axis=1) == answers.labels
    threshold = threshold_for(accuracy, confidence, correct)
    if threshold is None:
        raise WastebenchError(
            f"At no confidence is run '{run.name}' right on {percent(accuracy)} of its validation "
            "items. Ask for less, or train a better model."
        )
    answered = confidence >= threshold
    console.print(
        f"Answering from a confidence of {threshold:.3f}. That answers {percent(answered.mean())} "
        f"of {counted(len(answered), 'validation item')}, {percent(correct[answered].mean())} of "
        "them rightly.",
        style="dim",
    )
    return threshold


def _images_at(typed: str | Path) -> list[Path]:
    path = Path(typed).expanduser().absolute()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise WastebenchError(f"There is no folder or file '{path}'. Check the path.")
    images = [path / image.name for image in find_files(path.resolve()).images]
    if not images:
        raise WastebenchError(f"There are no images in {path}. Give photos, or a folder of them.")
    return images
