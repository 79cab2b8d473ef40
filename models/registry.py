"""Finding a model by name."""

from importlib.metadata import EntryPoint, entry_points

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.models.contract import Adapter

DEFAULT_MODEL = "probe"
_GROUP = "wastebench.models"
_BUILT_IN = {"probe": "wastebench.models.probe:Probe"}


def known_models() -> dict[str, str]:
    """Each model's name and its `module:Class`. A plugin cannot replace a built-in model."""
    plugins = {point.name: point.value for point in entry_points(group=_GROUP)}
    return _BUILT_IN | {name: plugins[name] for name in sorted(plugins.keys() - _BUILT_IN.keys())}


def find_model(name: str) -> type[Adapter]:
    known = known_models()
    if name not in known and ":" not in name:
        raise WastebenchError(
            f"There is no model '{name}'; choose from {listing(known)}, or give module:Class."
        )
    try:
        model = EntryPoint(name, known.get(name, name), _GROUP).load()
    except (ImportError, AttributeError, ValueError) as error:
        raise WastebenchError(
            f"The model '{name}' cannot be loaded ({error}); is it installed or on PYTHONPATH?"
        ) from error
    if not (isinstance(model, type) and issubclass(model, Adapter)):
        raise WastebenchError(f"'{name}' must be a subclass of wastebench.models.contract.Adapter.")
    return model
