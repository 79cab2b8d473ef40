"""Copied into FiftyOne's plugins folder, which other Python environments share."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def register(plugin: Any) -> None:
    if find_spec("wastebench"):
        plugin.register(import_module("wastebench.panel").ReviewPanel)
