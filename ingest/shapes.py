"""What the labelling tools share: turned shapes, and photos that have tags as well as shapes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.listing import Entry, Listing, Point


@dataclass
class Annotated:
    """One photo, with all that was said about it."""

    photo: Entry
    tags: list[str] = field(default_factory=list)
    """The labels of the whole photo."""
    shapes: list[Entry] = field(default_factory=list)


def add_annotated(listing: Listing, photos: list[Annotated], *, use_tags: bool = False) -> None:
    """List each shape as an item, and each photo without shapes as one, labelled by its tag.

    `use_tags` leaves the shapes out, and makes every photo an item.
    """
    drawn = [] if use_tags else [one for one in photos if one.shapes]
    classes = {fold(shape.label or "") for one in drawn for shape in one.shapes}
    # A tag that photos with shapes also carry, such as "night", describes the scene.
    scenes = {fold(tag) for one in drawn for tag in one.tags} - classes
    for one in photos:
        tags = [tag for tag in one.tags if fold(tag) not in scenes]
        if drawn and one.shapes:
            fields = one.photo.fields | ({"photo_tags": ", ".join(one.tags)} if one.tags else {})
            listing.entries += [replace(it, fields=fields | it.fields) for it in one.shapes]
        elif tags or not (drawn or one.photo.image in listing.refused):
            listing.entries.append(one.photo.labelled(tags))
        else:
            listing.refused.setdefault(one.photo.image, "nothing is marked on it")


def turned(points: Iterable[Point], degrees: float, about: Point) -> list[Point]:
    """The points after a clockwise turn, with y pointing down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = ((x - about[0], y - about[1]) for x, y in points)
    return [(about[0] + x * cos - y * sin, about[1] + x * sin + y * cos) for x, y in offsets]


def rectangle(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def around_ellipse(centre: Point, radii: Point, degrees: float = 0) -> list[Point]:
    """The corners of the upright box that a turned ellipse touches."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    (x, y), (first, second) = centre, radii
    across, down = math.hypot(first * cos, second * sin), math.hypot(first * sin, second * cos)
    return rectangle(x - across, y - down, x + across, y + down)
