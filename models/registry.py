"""Finding a model by name. Each registers itself, beside its own code."""

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from wastebench import models
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.models.contract import Adapter, Settings

DEFAULT_MODEL = "probe"
ENSEMBLE = "ensemble"
_GROUP = "wastebench.models"
_ANY_BACKBONE = ":NAME"
_REGISTRATION = re.compile(r'^@register_model\(\s*"(.+?)"', re.MULTILINE)

A = TypeVar("A", bound=type[Adapter])


@dataclass(frozen=True)
class ModelSpec:
    """A model's class, and the settings that its name stands for."""

    name: str
    adapter: type[Adapter]
    presets: dict[str, Any] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return self.adapter.__module__.startswith("wastebench.")

    def summary(self) -> str:
        presets = "".join(f" Its {key} is {value}." for key, value in self.presets.items())
        return self.adapter.summary() + presets

    def read_settings(self, given: Mapping[str, Any] | None) -> Settings:
        return self.adapter.read_settings({**self.presets, **(given or {})})

    def create(
        self, classes: Sequence[str], seed: int = 0, settings: Mapping[str, Any] | None = None
    ) -> Adapter:
        return self.adapter(classes, seed=seed, settings={**self.presets, **(settings or {})})


_registered: dict[str, ModelSpec] = {}


def register_model(name: str, **presets: Any) -> Callable[[A], A]:
    """Give an `Adapter` a name for `--model`. A class may have several.

    Args:
        name: The name, in double quotes as it stands, so that a file under `models/` is found
            without importing it. One such as "timm:NAME" takes any backbone in place of NAME.
        presets: Settings that the name stands for.

    Returns:
        A decorator that leaves the class as it is.
    """

    def register(adapter: A) -> A:
        spec = ModelSpec(name, adapter, presets)
        if name in _built_in() and not spec.is_ours:
            raise WastebenchError(f"'{name}' is a built-in model. Choose another name.")
        _registered[name] = spec
        return adapter

    return register


def known_models() -> list[str]:
    """The default first. Families such as timm:NAME are left out."""
    names = dict.fromkeys([DEFAULT_MODEL, *_built_in(), *_registered, *_plugins()])
    return [name for name in names if not name.endswith(_ANY_BACKBONE)]


def find_model(typed: str) -> ModelSpec:
    """Import a model's module, and no other model's.

    Args:
        typed: What `--model` takes: a name, a family with its backbone, or module:Class.

    Returns:
        The model's class with its presets.
    """
    family, colon, backbone = typed.partition(":")
    if backbone and (spec := _by_name(family + _ANY_BACKBONE)):
        return replace(spec, name=typed, presets=spec.presets | {"backbone": backbone})
    if colon:
        return _load(typed, typed)
    known = known_models()
    name = typed if typed in known else {_letters(one): one for one in known}.get(_letters(typed))
    if name is None:
        families = [one for one in _built_in() if one not in known]
        raise WastebenchError(
            f"There is no model '{typed}'; choose from {listing(known, 40)}, or give "
            f"{listing(families)} or module:Class."
        )
    return _by_name(name) or _load(name, _plugins()[name])


def imports_by_path(name: str) -> bool:
    """Whether finding the model would import a module that nobody installed as a plugin."""
    family, colon, backbone = name.partition(":")
    is_family = backbone and family + _ANY_BACKBONE in _built_in() | _registered
    return bool(colon) and not is_family and name not in _plugins().values()


@cache
def _built_in() -> dict[str, str]:
    """The module of each name. Reading them all takes milliseconds; importing them, seconds."""
    return {
        name: ".".join([models.__name__, *file.relative_to(folder).with_suffix("").parts])
        for folder in models.__path__
        for file in sorted(Path(folder).rglob("*.py"))
        for name in _REGISTRATION.findall(file.read_text(encoding="utf-8"))
    }


def _by_name(name: str) -> ModelSpec | None:
    if name in _built_in():
        try:
            importlib.import_module(_built_in()[name])
        except ImportError as error:
            raise _cannot_load(name, error) from error
    return _registered.get(name)


def _letters(name: str) -> str:
    """So that "ResNet-50" finds resnet50."""
    return re.sub(r"[\s_-]", "", name.casefold())


def _plugins() -> dict[str, str]:
    """Each plugin's name and its `module:Class`. A plugin cannot replace a built-in model."""
    found = {point.name: point.value for point in entry_points(group=_GROUP)}
    return {name: found[name] for name in sorted(found.keys() - _built_in().keys())}


def _load(name: str, place: str) -> ModelSpec:
    try:
        model = EntryPoint(name, place, _GROUP).load()
    except (ImportError, AttributeError, ValueError) as error:
        raise _cannot_load(name, error) from error
    if not (isinstance(model, type) and issubclass(model, Adapter)):
        raise WastebenchError(f"'{name}' must be a subclass of wastebench.models.contract.Adapter.")
    return ModelSpec(name, model)


def _cannot_load(name: str, error: Exception) -> WastebenchError:
    return WastebenchError(
        f"The model '{name}' cannot be loaded ({error}); is it installed or on PYTHONPATH?"
    )
