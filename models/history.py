"""What happened in a fit, for the report."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Epoch:
    number: int
    learning_rate: float
    """At its last step."""
    train_loss: float
    train_accuracy: float
    """On the augmented batches, as the network was changing."""
    validation_loss: float | None
    validation_accuracy: float | None


@dataclass
class History:
    held_out: str | None = None
    """The fold that this fit was tested on. None for the model that is kept."""
    counts: list[int] = field(default_factory=list)
    """The training items of each class."""
    balanced: list[float] = field(default_factory=list)
    """The same after balancing, with each row counted at its weight."""
    validation_count: int = 0
    epochs: list[Epoch] = field(default_factory=list)
    kept_epoch: int | None = None
    parameters: int | None = None
    hardware: str | None = None
    latency_ms: float | None = None
    """For one photo, from cached pixels."""
    updated_with: int = 0
    """If this fit is an update of the last full one, how many items were added or taken out."""
    has_exhibits: bool = False
    """Whether the report should load the model to ask for them."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "History":
        return cls(**{**stored, "epochs": [Epoch(**epoch) for epoch in stored["epochs"]]})
