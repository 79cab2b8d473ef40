"""Digests of the code that makes a result, so that nothing stale is ever reused."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path


@cache
def code_digest(*modules: str, libraries: tuple[str, ...] = (), upon: str = "") -> str:
    """A digest that changes with the source of some modules and the versions of some libraries.

    Args:
        modules: Names under `wastebench`. A package stands for all the modules in it.
        libraries: Names of installed distributions.
        upon: The digest of what this code's input is made by.
    """
    digest = hashlib.sha256(" ".join([upon, *map(version, libraries)]).encode())
    for module in modules:
        spec = find_spec(f"wastebench.{module}")
        assert spec is not None and spec.origin is not None
        file = Path(spec.origin)
        for source in sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]:
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def pixels_digest() -> str:
    """Of decoding and resizing."""
    return code_digest("datasets.images", "datasets.resizing", libraries=("pillow", "pi-heif"))


def curation_digest() -> str:
    """Of the audit's detectors."""
    libraries = ("numpy", "scipy", "scikit-learn", "opencv-python-headless")
    return code_digest("datasets.curation", libraries=libraries, upon=pixels_digest())
