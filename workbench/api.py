"""The public Python API: one function for each command.

Each returns a frozen dataclass, or a list of them, with the fields that `--json` prints. A problem
that the user can put right raises `wastebench.WastebenchError`. Results display in a notebook,
and `to_frame` gives their tables as DataFrames.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wastebench.commands.audit import audit
from wastebench.commands.balancing import balancing
from wastebench.commands.browse import browse
from wastebench.commands.card import card
from wastebench.commands.clean import clean
from wastebench.commands.compare import compare
from wastebench.commands.credit import credit
from wastebench.commands.delete import delete
from wastebench.commands.demo import demo
from wastebench.commands.evaluate import evaluate
from wastebench.commands.explain import explain
from wastebench.commands.export import export
from wastebench.commands.impact import impact
from wastebench.commands.import_predictions import import_predictions
from wastebench.commands.ingest import ingest
from wastebench.commands.items import items
from wastebench.commands.list import describe_dataset, list_datasets
from wastebench.commands.models import list_models
from wastebench.commands.pick import pick
from wastebench.commands.predict import predict, predictor
from wastebench.commands.preview import preview
from wastebench.commands.relink import relink
from wastebench.commands.report import report
from wastebench.commands.review import review
from wastebench.commands.run import run
from wastebench.commands.similar import similar
from wastebench.commands.split import split
from wastebench.commands.taxonomy import taxonomy
from wastebench.commands.train import train
from wastebench.frames import to_frame

if TYPE_CHECKING:
    from wastebench.commands.reproduce import reproduce
    from wastebench.commands.robustness import robustness
    from wastebench.commands.tune import tune

# These bring in libraries that would slow the start of every other command.
_LOADED_ON_USE = ("reproduce", "robustness", "tune")

__all__ = [
    "audit",
    "balancing",
    "browse",
    "card",
    "clean",
    "compare",
    "credit",
    "delete",
    "demo",
    "describe_dataset",
    "evaluate",
    "explain",
    "export",
    "impact",
    "import_predictions",
    "ingest",
    "items",
    "list_datasets",
    "list_models",
    "pick",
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
    "to_frame",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"wastebench.api has no '{name}'")
    return getattr(import_module(f"wastebench.commands.{name}"), name)
