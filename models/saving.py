"""A trained model on disk: arrays and JSON, never a pickle."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import replacing
from wastebench.datasets.runs import Run
from wastebench.models.contract import Adapter
from wastebench.models.registry import find_model

WEIGHTS_FILE = "model.safetensors"


def save_model(model: Adapter, run: Run, folder: Path) -> None:
    with replacing(folder / "run.json") as draft:
        draft.write_text(json.dumps(asdict(run), indent=2, ensure_ascii=False), encoding="utf-8")
    with replacing(folder / WEIGHTS_FILE) as draft:
        state = model.state()
        save_file({name: np.asarray(state[name], order="C") for name in state}, draft)


def load_model(run: Run, folder: Path) -> Adapter:
    try:
        state = load_file(folder / WEIGHTS_FILE)
    except (OSError, SafetensorError) as error:
        raise WastebenchError(
            f"The model of run '{run.name}' is missing or damaged in {folder}. "
            "Set WASTEBENCH_HOME as it was in training, or train again."
        ) from error
    model = find_model(run.model)(run.classes, seed=run.seed, settings=run.settings)
    model.restore(state)
    return model
