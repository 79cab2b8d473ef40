"""What a recipe says. The built-in ones are the YAML files beside this one."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.text import UnreadableText, read_text
from wastebench.evaluation.robustness import EDITS, ORIGINAL


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, protected_namespaces=()
    )


class Protocol(_Strict):
    """How a figure comes about. The defaults are the honest way."""

    grouped: bool = True
    """If not, items are split at random, uncleaned, with their copies and repeated shots."""
    oversample_first: bool = False
    epoch: Literal["validation", "last", "best on test", "last ten on test"] = "validation"
    graph: Literal["bank", "batch"] = "bank"
    """Whether graph-fusion's neighbours are training photos, or the others of the test batch."""


class Row(_Strict):
    name: str
    claim: float | None = None
    model: str | None = None
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    protocol: Protocol | None = None
    share: float = Field(1, gt=0, le=1)
    """Of the training items."""
    search: str | None = None
    """An optimiser that tunes the model first."""
    test: Literal[(ORIGINAL, *EDITS)] = ORIGINAL  # type: ignore[valid-type]
    batches: int = Field(64, ge=1)
    shuffled: bool = False
    """`batches` and `shuffled` say how a graph over the batch is given the test items."""


class Experiment(_Strict):
    name: str = Field(pattern=r"^[a-z0-9-]{1,40}$")
    title: str
    note: str = ""
    measure: Literal["accuracy", "entropy"] = "accuracy"
    rows: list[Row] = Field(min_length=1)


class Recipe(_Strict):
    title: str
    model: str
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """For every row whose model has them."""
    model_settings: dict[str, JsonValue] = Field(default_factory=dict)
    """In place of the defaults of `model` alone, so that changing those changes no recipe."""
    classes: list[str] | None = None
    """Used if the dataset has them all."""
    ratio: str = "8:2"
    protocol: Protocol
    repeats: int = Field(1, ge=1, le=100)
    experiments: list[Experiment] = Field(min_length=1)


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def load_recipe(typed: str | Path) -> tuple[str, Recipe]:
    """A built-in recipe or the user's own file, and its name."""
    path = built_in().get(str(typed), Path(typed).expanduser())
    if not path.is_file():
        raise WastebenchError(
            f"There is no recipe '{typed}'; choose from {listing(built_in())}, or give a YAML file."
        )
    try:
        return path.stem, Recipe.model_validate(yaml.safe_load(read_text(path)))
    except yaml.YAMLError as error:
        raise UnreadableText(
            path, f"it is not valid YAML ({' '.join(str(error).split())})"
        ) from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the top"
        raise UnreadableText(path, f"at {place}, {fault['msg'].lower()}") from error
