"""What a reader makes of a source."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from wastebench.datasets.splits.plan import HELD_OUT_RANK
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.rules import Rule
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.files import File

RIVAL_LABELS = "rival_labels"
"""The field that keeps an item's labels when its source gives several."""

Point = tuple[float, float]


class BadRecord(Exception):
    """A record that cannot be used. The message says why, as in "it has no area"."""


@dataclass(frozen=True)
class Box:
    """A box as it was annotated, before it is checked against its photo."""

    corners: tuple[float, float, float, float]
    frame: tuple[float, float] | None = None
    """The width and height that the annotation gives for the photo."""
    relative: bool = False
    """Whether the corners are shares of the upright photo's sides."""

    @classmethod
    def around(
        cls, points: Iterable[Point], frame: Point | None = None, *, relative: bool = False
    ) -> "Box":
        """The smallest upright box that holds `points`. A frame with no area counts as none."""
        xs, ys = zip(*((float(x), float(y)) for x, y in points), strict=True)
        frame = frame if frame and frame[0] > 0 and frame[1] > 0 else None
        # A NaN would otherwise count or not by its place among the points.
        left = math.nan if math.isnan(sum(xs) + sum(ys)) else min(xs)
        return cls((left, min(ys), max(xs), max(ys)), frame, relative)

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

    def labelled(self, labels: Iterable[str]) -> "Entry":
        """This entry with its one label. Several are kept in a field, for a person to choose."""
        distinct = {fold(label): label.strip() for label in labels if label.strip()}
        if len(distinct) < 2:
            return replace(self, label=next(iter(distinct.values()), None))
        rivals = ", ".join(sorted(distinct.values()))
        return replace(self, label=None, fields=self.fields | {RIVAL_LABELS: rivals})


@dataclass
class Listing:
    """The items that a reader found, and what became of the files that it looked at."""

    format: str
    description: str
    """What was recognised, in words."""
    entries: list[Entry] = field(default_factory=list)
    bins: dict[str, str] = field(default_factory=dict)
    """The bins that the source itself states for its classes."""
    used: set[File] = field(default_factory=set)
    """The annotation and label files that were read."""
    refused: dict[File, str] = field(default_factory=dict)
    """Annotation files and images that gave nothing, and why."""
    unmatched: list[str] = field(default_factory=list)
    """Images that a list names and the source lacks."""
    rules: dict[str, Rule] = field(default_factory=dict)
    """What the labels stand for, if the reader has settled that and no label file need be found."""
    bad_records: list[str] = field(default_factory=list)
    """Each record that was set aside, with its file and the reason."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user."""

    @property
    def images(self) -> set[File]:
        return {entry.image for entry in self.entries}

    @property
    def classes(self) -> set[str]:
        return {entry.label for entry in self.entries if entry.label}

    @contextmanager
    def reading(self, file: File, record: str = "", image: File | None = None) -> Iterator[None]:
        """Set a file, or one record of it, aside with the reason if the block cannot read it.

        Args:
            file: The annotation file.
            record: Where the record is in the file, as in "line 7". Without it, the whole file.
            image: The photo that the record is about, if that is known.
        """
        try:
            yield
        except UnreadableText as error:
            self.refused[file] = error.reason
        except BadRecord as error:
            self._set_aside(file, record, image, str(error))
        except KeyError as error:
            self._set_aside(file, record, image, f"it has no {error}")
        except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
            self._set_aside(file, record, image, f"it is malformed ({error})")

    def _set_aside(self, file: File, record: str, image: File | None, reason: str) -> None:
        if not record:
            self.refused[file] = reason
            return
        self.bad_records.append(f"{record} of {file.name}: {reason}")
        self.refused.setdefault(file, f"{record}: {reason}")  # For when nothing of it is used.
        if image:
            self.refused[image] = f"its record in {file.name} was set aside"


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
