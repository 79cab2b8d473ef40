"""The public Python API: one function for each command.

Each returns a frozen dataclass, or a list of them, with the fields that `--json` prints. A problem
that the user can put right raises `wastebench.WastebenchError`.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wastebench.failures import explaining_failures
from wastebench.stages.assessing import impact
from wastebench.stages.auditing import audit
from wastebench.stages.browsing import browse
from wastebench.stages.cleaning import clean
from wastebench.stages.evaluating import evaluate
from wastebench.stages.explaining import explain
from wastebench.stages.exporting import export
from wastebench.stages.importing import import_predictions
from wastebench.stages.ingesting import ingest
from wastebench.stages.managing import delete, describe_dataset, list_datasets, list_models
from wastebench.stages.naming import taxonomy
from wastebench.stages.predicting import predict, predictor
from wastebench.stages.previewing import preview
from wastebench.stages.relinking import relink
from wastebench.stages.reporting import compare, report
from wastebench.stages.reviewing import review, similar
from wastebench.stages.splitting import split
from wastebench.stages.training import train
from wastebench.stages.whole_job import demo, run

if TYPE_CHECKING:
    from wastebench.stages.reproducing import reproduce
    from wastebench.stages.stressing import robustness
    from wastebench.stages.tuning import tune

# These bring in libraries that would slow the start of every other command.
_LOADED_ON_USE = {"reproduce": "reproducing", "robustness": "stressing", "tune": "tuning"}

__all__ = [
    "audit",
    "browse",
    "clean",
    "compare",
    "delete",
    "demo",
    "describe_dataset",
    "evaluate",
    "explain",
    "export",
    "impact",
    "import_predictions",
    "ingest",
    "list_datasets",
    "list_models",
    "predict",
    "predictor",
    "preview",
    "relink",
    "report",
    "reproduce",
    "review",
    "robustness",
    "run",
    "similar",
    "split",
    "taxonomy",
    "train",
    "tune",
]


def _command(function: Callable[..., Any]) -> Callable[..., Any]:
    return explaining_failures()(_fewer_full_collections()(function))


@contextmanager
def _fewer_full_collections() -> Iterator[None]:
    """An item table is millions of objects with no cycles, which Python would keep walking."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, 10_000))
    try:
        yield
    finally:
        if old < 10_000:
            gc.set_threshold(young, middle, old)


globals().update({name: _command(globals()[name]) for name in globals().keys() & __all__})


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"wastebench.api has no '{name}'")
    return _command(getattr(import_module(f"wastebench.stages.{_LOADED_ON_USE[name]}"), name))
