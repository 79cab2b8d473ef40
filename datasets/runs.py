"""The record of a trained model."""

from dataclasses import dataclass
from typing import Any

from wastebench.datasets.splits.plan import SplitPlan

# How an item's prediction came about. Only the first counts towards a run's figures.
TESTED = "test"
VALIDATED = "validation"
OUT_OF_FOLD = "out-of-fold"

IMPORTED = "imported"
"""The model of a run whose predictions were made elsewhere."""
# How much a run's predictions say. Figures that need more are undefined.
PROBABILITIES, CONFIDENCE, LABELS = "probabilities", "confidence", "labels"

LEVEL_COLUMNS = {"class": "label", "major": "major"}


@dataclass(frozen=True)
class Run:
    name: str
    key: str
    """The name as an identifier, for FiftyOne's fields and evaluation keys."""
    model: str
    description: str
    settings: dict[str, Any]
    level: str
    classes: list[str]
    subset: bool
    """Whether the user chose `classes` from among more."""
    seed: int
    split: SplitPlan
    counts: dict[str, int]
    """The items in each part of the split, at training."""
    fingerprint: str
    """Of the items, labels, groups and split that the model saw."""
    versions: dict[str, str]
    created: str
    seconds: float
    detail: str = PROBABILITIES
    foreign: bool = False
    """Whether it came in a portable copy, and so may be someone else's."""
    code: str = ""
    """A digest of the code and the libraries that made it."""
    has_labels: bool = True
    """False for a run of format 1 whose labels at training can no longer be shown."""
    follows_edits: bool = False
    """Whether items that an earlier run was tested on had been changed or taken out."""
    unscored_originals: int = 0
    """Original test items that were gone, picture and all, and so have no answer."""
    tuned_on: int | None = None
    """How many of its test items a tuning may have seen. None if that was not recorded."""
    set_by_hand: bool = False
    """Whether its settings were changed from the defaults after earlier runs had been scored."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Run":
        return cls(**{**stored, "split": SplitPlan(**stored["split"])})

    @property
    def label_column(self) -> str:
        return LEVEL_COLUMNS[self.level]
