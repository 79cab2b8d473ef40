"""The readers of source formats. Each registers itself, in its own module of `readers`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from wastebench.ingest import readers
from wastebench.ingest.listing import Listing
from wastebench.ingest.source_files import SourceFiles

Read = Callable[[SourceFiles, Listing], None]


@dataclass(frozen=True)
class Reader:
    format: str
    description: str
    read: Read
    of_annotations: bool
    is_general: bool


_READERS: dict[str, Reader] = {}


def register(
    format: str, description: str, *, of_annotations: bool = True, is_general: bool = False
) -> Callable[[Read], Read]:
    """Register a function that adds what it understands of a source to an empty listing.

    Args:
        format: The value of `--format` that chooses this reader.
        description: What it reads, in words that can follow "Recognised".
        of_annotations: False if it takes labels from the names of folders or photos.
        is_general: True if it gives way to any other reader that understands the same files.

    Returns:
        A decorator that leaves the function as it is.
    """

    def add(read: Read) -> Read:
        _READERS[format] = Reader(format, description, read, of_annotations, is_general)
        return read

    return add


def all_readers() -> dict[str, Reader]:
    """Every reader, by its format."""
    for module in pkgutil.iter_modules(readers.__path__):
        importlib.import_module(f"{readers.__name__}.{module.name}")
    return dict(sorted(_READERS.items()))
