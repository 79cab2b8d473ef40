"""The model that a user chose, with its settings and its classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import LEVEL_COLUMNS
from wastebench.datasets.splits.plan import check_seed
from wastebench.models.registry import DEFAULT_MODEL, ENSEMBLE, find_model

MAX_NAME_LENGTH = 60
_SHORTHANDS = ("balance", "augment", "epochs")


@dataclass(frozen=True)
class Choice:
    model: str = DEFAULT_MODEL
    run: str | None = None
    level: str = "class"
    classes: list[str] | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.level not in LEVEL_COLUMNS:
            raise WastebenchError(f"--level is 'class' or 'major', not '{self.level}'.")
        run = self.run
        if run is not None and not (0 < len(run.strip()) <= MAX_NAME_LENGTH and run.isprintable()):
            raise WastebenchError(
                f"A run's name takes 1 to {MAX_NAME_LENGTH} printable characters."
            )

    @property
    def members(self) -> list[str] | None:
        """The runs to average, if the model is an ensemble of them."""
        family, colon, runs = self.model.partition(":")
        return runs.split(",") if family == ENSEMBLE and colon else None

    def as_words(self) -> list[str]:
        """The classes, the seed and the settings as typed, but for the defaults."""
        words = ["--level", self.level] * (self.level != "class")
        words += ["--classes", ",".join(self.classes or [])] * bool(self.classes)
        words += ["--seed", str(self.seed)] * bool(self.seed)
        return words + [
            word for pair in self.settings.items() for word in ("--set", "{}={}".format(*pair))
        ]

    def checked(self) -> "Choice":
        """With every setting spelt out, once the model has accepted them."""
        if self.members is not None:
            return self
        spec = find_model(self.model)
        settings = spec.read_settings(self.settings).model_dump(mode="json")
        return replace(self, model=spec.name, settings=settings)


def given_choices(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Choice` that a command's options give. Some are short for settings."""
    given = {key: value for key, value in options.items() if value is not None}
    short = {key: given[key] for key in _SHORTHANDS if key in given}
    if twice := sorted(short.keys() & given.get("settings", {}).keys()):
        raise WastebenchError(f"Give --{twice[0]} or --set {twice[0]}, not both.")
    settings = {**given.get("settings", {}), **short}
    choices: dict[str, Any] = {
        key: given[key] for key in ("model", "run", "level", "seed") if key in given
    }
    if "classes" in given:
        choices["classes"] = list(given["classes"])
    if settings:
        choices["settings"] = {k: str(v) if isinstance(v, Path) else v for k, v in settings.items()}
    return choices
