"""A small drawn dataset with the faults that real ones have."""

import io
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import ClassVar

from PIL import Image, ImageOps

from wastebench.datasets.home import replacing
from wastebench.demo.drawing import SHAPES, draw_photo

_WRONG_FOLDERS = [
    ("paper", "glass"),
    ("glass", "paper"),
    ("paper", "glass"),
    ("glass", "paper"),
    ("glass", "paper"),
    ("plastic", "metal"),
    ("cardboard", "paper"),
    ("metal", "glass"),
]


@dataclass(frozen=True)
class Drawn:
    """Where the pictures are, and the names of the faulty ones."""

    SOURCE_NAME: ClassVar[str] = "drawn-demo-pictures"

    folder: Path
    copies: list[str]
    conflicts: list[str]
    wrong_labels: list[str]
    broken: list[str]


def draw_messy_set(folder: Path, *, per_class: int = 50, seed: int = 3) -> Drawn:
    """The default seed puts a wrong label among the test items, so there is a mistake to show."""
    rng = Random(seed)
    drawn = Drawn(folder, [], [], [], [])

    def save(name: str, content: bytes) -> str:
        path = folder / name
        # An untouched file keeps its time stamp, and so is not ingested again.
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as draft:
                draft.write_bytes(content)
        return name

    for material in SHAPES:
        for number in range(per_class):
            photo = draw_photo(material, rng)
            stem = f"{material}/{material}{number + 1}"
            save(f"{stem}.jpg", _jpeg(photo))
            if number == 0:
                drawn.copies.append(save(f"{stem} (1).jpg", _jpeg(photo)))
            elif number == 1:
                drawn.copies.append(save(f"{stem}_small.jpg", _jpeg(photo.reduce(2), 70)))
            elif number == 2:
                drawn.copies.append(save(f"{stem}_mirror.jpg", _jpeg(ImageOps.mirror(photo), 60)))
    for number, (material, filed_as) in enumerate(_WRONG_FOLDERS, start=1):
        name = f"{filed_as}/IMG_{number:04}.jpg"
        drawn.wrong_labels.append(save(name, _jpeg(draw_photo(material, rng))))
    drawn.conflicts.append(save("plastic/bottle.jpg", (folder / "glass/glass4.jpg").read_bytes()))
    whole = _jpeg(draw_photo("metal", rng))
    drawn.broken.append(save("metal/download.jpg", whole[: len(whole) // 2]))
    return drawn


def _jpeg(image: Image.Image, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
