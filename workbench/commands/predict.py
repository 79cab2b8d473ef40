"""predict: label new photos with a trained run."""

from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.store.dataset import Store
from wastebench.options import PredictOptions, PredictorOptions
from wastebench.runs.answers import check_target, keep_answers
from wastebench.runs.predictor import Prediction, Predictor, images_at, load_predictor


@command
def predict(name: str, *paths: str | Path, **options: Unpack[PredictOptions]) -> list[Prediction]:
    """Label new photos with a trained run.

    Args:
        name: The dataset that the run belongs to.
        paths: Image files, or folders of them.

    Returns:
        An answer for each photo, in order.
    """
    found = {Path(path).expanduser().absolute(): images_at(path) for path in paths}
    store, into = Store.open(name), options["into"]
    if into is not None:
        check_target(into)
    loaded = load_predictor(store, options, judges=into is not None)
    predictions = loaded.label([file for files in found.values() for file in files])
    if into is not None:
        keep_answers(into, found, predictions, f"{store.name}: {loaded.run.name}", store.state.bins)
    return predictions


@command
def predictor(name: str, **options: Unpack[PredictorOptions]) -> Predictor:
    """Load a run once, to call its `predict` many times.

    Args:
        name: The dataset that the run belongs to.

    Returns:
        An object whose `predict` takes paths, as `api.predict` does.
    """
    return load_predictor(Store.open(name), options)
