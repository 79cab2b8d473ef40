"""What a reader makes of a source."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Entry:
    """One item to ingest."""

    name: PurePosixPath
    """The image file, relative to the source."""
    label: str | None = None
    given_split: str | None = None


@dataclass
class Listing:
    format: str
    description: str
    """What was recognised, in words."""
    entries: list[Entry]
    bins: dict[str, str] = field(default_factory=dict)
    """The bins that the source itself states for its classes."""
