"""What came of a trial."""

from dataclasses import dataclass
from typing import Any

COMPLETE, PRUNED, FAILED = "complete", "pruned", "failed"


@dataclass(frozen=True)
class Outcome:
    point: dict[str, Any]
    key: str
    """Shared by trials that train the same model."""
    state: str
    seconds: float
    fitness: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    accuracy: float | None = None
    repeated: bool = False
    """Whether it was taken from an earlier trial, and not trained."""
    error: str | None = None
