"""A run that is loaded to answer new photos, and abstains where it cannot keep a promise."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.progress import blas_on_one_thread, console
from wastebench.datasets.records import find_again, learnt_from
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder, read_record
from wastebench.datasets.text import to_share
from wastebench.ingest.files import find_files
from wastebench.models.contract import Adapter, Examples
from wastebench.models.decoding import admit_files
from wastebench.models.familiarity import Familiarity
from wastebench.models.saving import load_familiarity, load_model
from wastebench.options import PredictorOptions
from wastebench.runs.threshold import Threshold, find_threshold

UNFAMILIAR, UNSURE = "unfamiliar", "unsure"
_FEW = 32


@dataclass(frozen=True)
class Prediction:
    path: Path
    label: str | None = None
    """None if the run abstained, or the file cannot be read."""
    major: str | None = None
    confidence: float | None = None
    guess: str | None = None
    """The likeliest class, even where the run abstained."""
    unfamiliar: bool | None = None
    """Whether it is unlike all that the run learnt from. It is judged with `abstain` or `into`."""
    unreadable: str | None = None
    """Why the file has no prediction."""
    abstained: str | None = None
    """Why it has no label: "unfamiliar", "unsure", or a sentence on what evidence is lacking."""
    unfamiliarity: float | None = None


@dataclass(frozen=True)
class Predictor:
    """A loaded run. It needs the database no more, so it suits a program that keeps running."""

    run: Run
    bins: Mapping[str, str | None]
    threshold: float
    """The confidence below which it gives no label. It is infinite if evidence is `lacking`."""
    model: Adapter = field(repr=False)
    familiarity: Familiarity | None = field(repr=False)
    lacking: str | None = None
    rests_on: str | None = None
    """The items that chose the threshold, in words."""

    def predict(self, *paths: str | Path) -> list[Prediction]:
        """Label image files, and the images in folders."""
        return self.label([file for path in paths for file in images_at(path)])

    def label(self, files: list[Path]) -> list[Prediction]:
        """Label image files."""
        checked = admit_files(files, self.model.side)
        images = [one for one in checked if isinstance(one, ImageRef)]
        # After a product, BLAS threads spin on the cores that the next photo's network needs.
        with blas_on_one_thread() if len(images) <= _FEW else nullcontext():
            rows = self.model.probabilities(images)
            far = (
                self.familiarity.unfamiliarity(images).tolist()
                if self.familiarity
                else [None] * len(rows)
            )
        answers = zip(rows, far, strict=True)
        return [
            self._answer(file, *next(answers))
            if isinstance(image, ImageRef)
            else Prediction(file, unreadable=str(image))
            for file, image in zip(files, checked, strict=True)
        ]

    def _answer(self, file: Path, row: np.ndarray, unfamiliarity: float | None) -> Prediction:
        guess, confidence = self.run.classes[row.argmax()], float(row.max())
        unfamiliar = None if unfamiliarity is None else unfamiliarity > 1
        why = self.lacking
        if self.threshold and not why:
            why = UNFAMILIAR if unfamiliar else UNSURE if confidence < self.threshold else None
        label, major = (None, None) if why else (guess, self.bins[guess])
        return Prediction(
            file, label, major, confidence, guess, unfamiliar, None, why, unfamiliarity
        )


def load_predictor(store: Store, options: PredictorOptions, *, judges: bool = False) -> Predictor:
    """With `judges`, it says which photos are unfamiliar even if it does not abstain."""
    run, aim = find_run(store, options["run"]), options["abstain"]
    folder = model_folder(store, run)
    model = load_model(run, folder, trust=options["trust"])
    found = Threshold() if aim is None else find_threshold(store, run, model, _share(aim))
    is_judging = judges or aim is not None
    familiarity = load_familiarity(folder, lambda: _learnt(store, run)) if is_judging else None
    bins = store.bins(pd.Series(run.classes), run.level)
    return Predictor(run, bins, found.confidence, model, familiarity, found.lacking, found.rests_on)


def images_at(typed: str | Path) -> list[Path]:
    path = Path(typed).expanduser().absolute()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise WastebenchError(f"There is no folder or file '{path}'. Check the path.")
    files = find_files(path.resolve())
    if files.misnamed:
        names = listing((file.name for file in files.misnamed), 3)
        console.print(f"Left out, since their names are not UTF-8: {names}.", style="yellow")
    images = [path / image.name for image in files.images]
    if not images:
        raise WastebenchError(f"There are no images in {path}. Give photos, or a folder of them.")
    return images


def _share(typed: float | str) -> float:
    share = to_share(str(typed).strip())
    if not 0 < share <= 1:
        raise WastebenchError(f"--abstain takes an accuracy, such as 0.99 or 99%, not '{typed}'.")
    return share


def _learnt(store: Store, run: Run) -> Examples:
    """What a run of format 1 learnt from, as far as the dataset still has it."""
    rows, items = read_record(store, run).rows, readable(store.items())
    rows = rows.assign(today=find_again(rows, items))[learnt_from(run, rows)].dropna(subset="today")
    images = images_of(items.loc[rows["today"]])
    return Examples(images, np.zeros(len(rows), int), rows["group"].to_numpy(str))
