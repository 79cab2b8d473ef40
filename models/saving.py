"""A run on disk: arrays and JSON, never a pickle."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import replacing
from wastebench.datasets.runs import IMPORTED, Run
from wastebench.models.contract import Adapter, Examples, as_array
from wastebench.models.familiarity import Familiarity
from wastebench.models.frozen.sklearn_head import holds_trees
from wastebench.models.history import History
from wastebench.models.registry import find_model, imports_by_path

WEIGHTS_FILE = "model.safetensors"
_HELD_BACK_FILE = "held-back.safetensors"
_FAMILIARITY_FILE = "familiarity.safetensors"
_HISTORY_FILE = "history.json"


@dataclass(frozen=True)
class Answers:
    items: np.ndarray
    """Positions among the items that the run was given."""
    labels: np.ndarray
    probabilities: np.ndarray


def save_run(
    run: Run, model: Adapter, histories: Sequence[History], held_back: Answers, folder: Path
) -> None:
    _save_json(asdict(run), folder / "run.json")
    _save_json(list(map(asdict, histories)), folder / _HISTORY_FILE)
    save_arrays(vars(held_back), folder / _HELD_BACK_FILE)
    save_arrays(model.state(), folder / WEIGHTS_FILE)


def load_model(run: Run, folder: Path, *, trust: bool = False) -> Adapter:
    """A run from elsewhere may name only built-in models and installed plugins, unless trusted."""
    if run.model == IMPORTED:
        raise WastebenchError(
            f"Run '{run.name}' holds imported predictions, and no model. Choose another --run."
        )
    modules = list(filter(imports_by_path, _models_in(run.model, run.settings)))
    if modules and run.foreign and not trust:
        raise WastebenchError(
            f"Run '{run.name}' came from a portable copy, and loading it would run the code of "
            f"{listing(modules)}. If you know that code, pass --trust."
        )
    state = _load_arrays(run, folder / WEIGHTS_FILE)
    if run.foreign and not trust and holds_trees(state):
        raise WastebenchError(
            f"Run '{run.name}' came from a portable copy, and its head holds scikit-learn's trees, "
            "which are not safe to load from a stranger. If you know its maker, pass --trust."
        )
    model = find_model(run.model).create(run.classes, run.seed, run.settings)
    model.restore(state)
    return model


def load_held_back(run: Run, folder: Path) -> Answers:
    return Answers(**_load_arrays(run, folder / _HELD_BACK_FILE))


def load_familiarity(folder: Path, learnt_from: Callable[[], Examples]) -> Familiarity:
    """It is worked out and stored the first time, so that later the photos need not be there."""
    path = folder / _FAMILIARITY_FILE
    if not path.exists():
        examples = learnt_from()
        found = Familiarity.of(examples.images, examples.groups, examples.on_site)
        save_arrays({"references": found.references, "usual": found.usual}, path)
    return Familiarity(**load_file(path))


def load_histories(folder: Path) -> list[History]:
    """None are found for imported predictions, or under another WASTEBENCH_HOME."""
    path = folder / _HISTORY_FILE
    return list(map(History.from_dict, json.loads(path.read_bytes()))) if path.exists() else []


def save_fold(probabilities: np.ndarray, history: History, folder: Path) -> None:
    """Keep what a finished fold gave, in place of its checkpoints."""
    arrays = {"probabilities": probabilities, "history": as_array(json.dumps(asdict(history)))}
    save_arrays(arrays, folder.with_suffix(".safetensors"))
    shutil.rmtree(folder, ignore_errors=True)


def load_fold(folder: Path) -> tuple[np.ndarray, History] | None:
    try:
        arrays = load_file(folder.with_suffix(".safetensors"))
    except (OSError, SafetensorError):
        return None
    return arrays["probabilities"], History.from_dict(json.loads(arrays["history"].tobytes()))


def save_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    plain = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    if odd := [name for name, array in plain.items() if array.dtype.kind not in "biuf"]:
        raise WastebenchError(f"A model's state must be numeric arrays, and {listing(odd)} is not.")
    with replacing(path) as draft:
        save_file(plain, draft)


def _load_arrays(run: Run, path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise WastebenchError(
            f"The model of run '{run.name}' is missing or damaged in {path.parent}. "
            "Set WASTEBENCH_HOME as it was in training, or train again."
        ) from error


def _save_json(value: object, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False), encoding="utf-8")


def _models_in(name: str, settings: Mapping[str, Any]) -> Iterator[str]:
    yield name
    members = settings.get("members")
    for member in members if isinstance(members, list) else ():
        if isinstance(member, dict):
            yield from _models_in(str(member.get("model")), member.get("settings", {}))
