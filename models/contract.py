"""What a model must do to be trained, scored, saved and browsed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.pixels import ImageRef


@dataclass(frozen=True)
class Examples:
    """Labelled images. `labels` index the model's classes; a group's items belong together."""

    images: Sequence[ImageRef]
    labels: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.images)

    def where(self, chosen: np.ndarray) -> "Examples":
        images = list(compress(self.images, chosen))
        return Examples(images, self.labels[chosen], self.groups[chosen])


class Settings(BaseModel):
    """The base of a model's settings, which users change with `--set key=value`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Adapter(ABC):
    """A classifier. It is handed only what it may learn from, and never a test label.

    The first line of a subclass's docstring describes it in `wastebench models`.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    uses_validation: ClassVar[bool] = False
    """If true and the split has no validation part, one is taken from the training items."""

    def __init__(
        self, classes: Sequence[str], *, seed: int = 0, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.classes = list(classes)
        self.seed = seed
        self.settings: Any = self.read_settings(settings or {})

    @abstractmethod
    def fit(self, train: Examples, validation: Examples) -> None:
        """Learn from `train`. `validation` may choose an epoch or a threshold."""

    @abstractmethod
    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        """Images by classes. A row must not depend on the other images or on their order."""

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """All that was learnt, as numeric arrays. They are stored as safetensors."""

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Become the model that gave `state`."""

    def out_of_fold(self) -> np.ndarray | None:
        """Probabilities for the training items from fits that left their groups out, if cheap."""
        return None

    def describe(self) -> str:
        """What a reader of the report should know about the model."""
        return self.summary()

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or cls.__name__).strip().splitlines()[0]

    @classmethod
    def read_settings(cls, given: Mapping[str, Any]) -> Settings:
        try:
            return cls.settings_type.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                known = listing(cls.settings_type.model_fields) or "none"
                raise WastebenchError(
                    f"This model has no setting '{key}'; it has {known}."
                ) from error
            raise WastebenchError(
                f"The setting {key}={fault['input']} is not valid: {fault['msg'].lower()}."
            ) from error

    def checked(self, probabilities: np.ndarray, count: int) -> np.ndarray:
        """`probabilities`, if they are one distribution over the classes for each image."""
        values = np.asarray(probabilities, dtype=np.float64)
        expected = (count, len(self.classes))
        if values.shape != expected:
            raise WastebenchError(
                f"{type(self).__name__} gave probabilities of shape {values.shape}, not {expected}."
            )
        if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-2)):
            raise WastebenchError(
                f"{type(self).__name__} gave rows that are not probabilities summing to 1."
            )
        return values / values.sum(axis=1, keepdims=True)

    def probabilities(self, images: Sequence[ImageRef]) -> np.ndarray:
        if not images:
            return np.empty((0, len(self.classes)))
        return self.checked(self.predict_proba(images), len(images))
