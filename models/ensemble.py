"""Several models as one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.pixels import ImageRef
from wastebench.models.contract import Adapter, Examples, Settings, prefixed, unprefixed
from wastebench.models.registry import find_model, register_model
from wastebench.models.training import fit_model

if TYPE_CHECKING:
    from wastebench.models.graphs.builder import Value


class Member(BaseModel):
    model: str
    settings: dict[str, JsonValue] = {}
    seed: int | None = None


class EnsembleSettings(Settings):
    members: list[Member] = Field(default_factory=list)


@register_model("ensemble")
class Ensemble(Adapter):
    """The mean of earlier runs' probabilities, as in ensemble:RUN,RUN."""

    settings_type = EnsembleSettings
    balances = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        shared = {} if self.settings.balance == "none" else {"balance": self.settings.balance}
        self.members = [
            find_model(one.model).create(
                self.classes, self.seed if one.seed is None else one.seed, one.settings | shared
            )
            for one in self.recipes()
        ]
        if not self.members:
            raise WastebenchError(
                "Name the runs to average, as in --model ensemble:probe,resnet50."
            )
        self.uses_validation = any(member.uses_validation for member in self.members)
        self.side = self.members[0].side

    def recipes(self) -> list[Member]:
        return list(self.settings.members)

    def check_ready(self) -> None:
        for member in self.members:
            member.check_ready()

    def fit(self, train: Examples, validation: Examples) -> None:
        for number, member in enumerate(self.members):
            member.checkpoints = self.checkpoints and self.checkpoints / str(number)
            fit_model(member, train, validation)
        self.history = replace(self.members[-1].history)

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        return np.mean([member.probabilities(images) for member in self.members], axis=0)

    def out_of_fold(self) -> np.ndarray | None:
        found = [rows for member in self.members if (rows := member.out_of_fold()) is not None]
        return np.mean(found, axis=0) if len(found) == len(self.members) else None

    def state(self) -> dict[str, np.ndarray]:
        states = (prefixed(str(at), member.state()) for at, member in enumerate(self.members))
        return {name: array for state in states for name, array in state.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for number, member in enumerate(self.members):
            member.restore(unprefixed(str(number), state))

    def parameter_count(self) -> int:
        return sum(member.parameter_count() for member in self.members)

    def to_graph(self, photo: "Value") -> "Value":
        from wastebench.models.graphs.builder import mean_of
        from wastebench.models.graphs.export import probabilities

        return mean_of([probabilities(member, photo) for member in self.members])

    def describe(self) -> str:
        told = [member.describe() for member in self.members]
        if len(told) == 1:
            return told[0]
        return f"The mean of {len(told)} models: {listing(f'({one})' for one in told)}."
