"""Copied into FiftyOne's plugins folder, which other Python environments share."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

_OPERATORS = "wastebench.app.operators"


def register(plugin: Any) -> None:
    if find_spec("wastebench") and find_spec(_OPERATORS):
        plugin.register(import_module(_OPERATORS).Request)
