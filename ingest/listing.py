"""What a reader makes of a source."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from wastebench.datasets.splits.plan import HELD_OUT_RANK
from wastebench.datasets.taxonomy.rules import Rule
from wastebench.ingest.files import File


@dataclass(frozen=True)
class Box:
    """A box as it was annotated, before it is checked against its photo."""

    corners: tuple[float, float, float, float]
    frame: tuple[float, float] | None = None
    """The width and height that the annotation gives for the photo."""
    relative: bool = False
    """Whether the corners are shares of the upright photo's sides."""

    @property
    def key(self) -> str:
        return " ".join(f"{number:g}" for number in (*self.corners, *(self.frame or ())))


@dataclass(frozen=True)
class Entry:
    """One item to ingest: an image, or a box of one."""

    image: File
    label: str | None = None
    given_split: str | None = None
    box: Box | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    group: str | None = None
    """Shared by the entries of a source that were made from one original or one clip."""
    bin: str | None = None


@dataclass
class Listing:
    format: str
    description: str
    """What was recognised, in words."""
    entries: list[Entry] = field(default_factory=list)
    bins: dict[str, str] = field(default_factory=dict)
    """The bins that the source itself states for its classes."""
    used: set[File] = field(default_factory=set)
    """The annotation and label files that were read."""
    refused: dict[File, str] = field(default_factory=dict)
    """Annotation files that gave nothing, and why."""
    unmatched: list[str] = field(default_factory=list)
    """Images that a list names and the source lacks."""
    rules: dict[str, Rule] = field(default_factory=dict)
    """What the labels stand for, if the reader has settled that and no label file need be found."""

    @property
    def images(self) -> set[File]:
        return {entry.image for entry in self.entries}


def without_repeats(entries: Iterable[Entry]) -> list[Entry]:
    """One entry where several files list the same item, in the most held-out of their parts."""
    merged: dict[tuple[File, Box | None, str | None], Entry] = {}
    for entry in entries:
        key = (entry.image, entry.box, entry.label)
        first = merged.setdefault(key, entry)
        if first is not entry:
            parts = filter(None, (first.given_split, entry.given_split))
            part = max(parts, key=HELD_OUT_RANK.__getitem__, default=None)
            merged[key] = replace(first, given_split=part, fields=entry.fields | first.fields)
    labelled = {(image, box) for image, box, label in merged if label}
    return [
        entry for (*item, label), entry in merged.items() if label or tuple(item) not in labelled
    ]
