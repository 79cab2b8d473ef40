"""Finding models by name."""

import subprocess
import sys

import pytest

import spies
from helpers import write
from wastebench import WastebenchError, models
from wastebench.models import registry
from wastebench.models.registry import find_model, imports_by_path, known_models, register_model

NEW_MODEL = """
from spies import MeanColour
from wastebench.models.registry import register_model


@register_model("flipped-colour", flips=True)
class FlippedColour(MeanColour):
    pass
"""


@pytest.fixture
def own_registry(monkeypatch):
    before = set(registry._registered)
    registry._built_in.cache_clear()
    yield
    monkeypatch.undo()
    registry._built_in.cache_clear()
    for name in registry._registered.keys() - before - registry._built_in().keys():
        del registry._registered[name]


def test_a_new_file_is_a_new_model(own_registry, tmp_path, monkeypatch):
    write(tmp_path / "colours.py", NEW_MODEL)
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path)])
    assert "flipped-colour" in known_models()
    assert "wastebench.models.colours" not in sys.modules
    assert find_model("Flipped Colour").create(["a", "b"]).settings.flips


def test_a_program_names_its_own_model_but_replaces_no_built_in_one(own_registry):
    register_model("mine")(spies.MeanColour)
    assert find_model("mine").adapter is spies.MeanColour
    with pytest.raises(WastebenchError, match="built-in"):
        register_model("lenet")(spies.MeanColour)


def test_a_family_takes_any_backbone_and_imports_nothing_by_path():
    assert find_model("timm:resnet18").presets == {"backbone": "resnet18"}
    assert [imports_by_path(name) for name in ("frozen:x", "probe", "os:system")] == [0, 0, 1]
    with pytest.raises(WastebenchError, match=r"from probe, .* frozen:NAME, timm:NAME or module"):
        find_model("nope")


def test_finding_the_default_imports_no_other_model():
    code = "import sys; from wastebench.models.registry import *; find_model('probe')"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "wastebench.models.frozen.probe" in loaded
    for unwanted in ("models.papers", "models.networks", "torch_geometric"):
        assert unwanted not in loaded
