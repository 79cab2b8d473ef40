"""models: the models that can be trained."""

from dataclasses import dataclass

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.models.registry import DEFAULT_MODEL, find_model, known_models


@dataclass(frozen=True)
class ModelSummary:
    name: str
    description: str
    settings: dict[str, object]
    """Each setting's default."""
    default: bool


@command
def list_models(model: str | None = None) -> list[ModelSummary]:
    """List the built-in models and those of installed plugins.

    Args:
        model: List only this one.

    Returns:
        Each model's description and default settings.
    """
    return [
        _describe_model(name) for name in ([find_model(model).name] if model else known_models())
    ]


def _describe_model(name: str) -> ModelSummary:
    try:
        recipe = find_model(name)
    except WastebenchError as error:  # One broken plugin should not hide the other models.
        return ModelSummary(name, str(error), {}, default=False)
    defaults = recipe.adapter.settings_type.model_construct(
        **{**recipe.adapter.defaults, **recipe.presets}
    ).model_dump(mode="json")
    return ModelSummary(recipe.name, recipe.summary(), defaults, default=name == DEFAULT_MODEL)
