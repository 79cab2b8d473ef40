"""predict: label new photos with a trained run."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.images import UnreadableImage
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.ingest.files import find_files
from wastebench.models.saving import load_model


@dataclass(frozen=True)
class Prediction:
    path: Path
    label: str | None = None
    major: str | None = None
    confidence: float | None = None
    unreadable: str | None = None
    """Why the file has no prediction."""


def predict(name: str, *paths: str | Path, run: str | None = None) -> list[Prediction]:
    """Label image files, and the images in folders, with a run of the dataset `name`."""
    files = [file for path in paths for file in _images_at(Path(path).expanduser().absolute())]
    store = Store.open(name)
    record = find_run(store, run)
    model = load_model(record, model_folder(store, record))
    bins = store.bins(pd.Series(record.classes))
    pixels = Pixels()

    def check(file: Path) -> ImageRef | UnreadableImage:
        try:
            return pixels.admit(file)
        except UnreadableImage as error:
            return error

    checked = tracked_map(check, files, "Reading images")
    rows = iter(model.probabilities([image for image in checked if isinstance(image, ImageRef)]))
    predictions = []
    for file, image in zip(files, checked, strict=True):
        if isinstance(image, UnreadableImage):
            predictions.append(Prediction(file, unreadable=str(image)))
        else:
            row = next(rows)
            label = record.classes[row.argmax()]
            predictions.append(Prediction(file, label, bins[label], float(row.max())))
    return predictions


def _images_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise WastebenchError(f"There is no folder or file '{path}'. Check the path.")
    images = [path / image.name for image in find_files(path.resolve()).images]
    if not images:
        raise WastebenchError(f"There are no images in {path}. Give photos, or a folder of them.")
    return images
