"""Names that FiftyOne can store."""

import itertools
import zlib
from collections.abc import Container

from wastebench.datasets.errors import WastebenchError

DRAFT = "wastebench-draft-"
_MAX_NAME_LENGTH = 80


def free_name(stem: str, taken: Container[str]) -> str:
    """`stem`, or the first of stem-2, stem-3 and so on that is not taken."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def sluggable(name: str) -> str:
    """`name`, with a suffix if FiftyOne's ASCII slug of it would be empty or shared."""
    return name if name.isascii() else f"{name}-{zlib.crc32(name.encode()):08x}"


def stored_name(name: str) -> str:
    if not any(letter.isalnum() for letter in name) or len(name) > _MAX_NAME_LENGTH:
        raise WastebenchError(
            f"'{name}' cannot name a dataset. Give a name with a letter or digit in it, of at "
            f"most {_MAX_NAME_LENGTH} characters."
        )
    return sluggable(name)


def typed_name(stored: str) -> str:
    stem = stored.rpartition("-")[0]
    return stem if sluggable(stem) == stored else stored
