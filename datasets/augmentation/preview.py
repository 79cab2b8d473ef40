"""A sheet that shows what an augmentation does."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, PngImagePlugin

from wastebench.datasets.augmentation.pipeline import Augmenter
from wastebench.datasets.augmentation.presets import PATCH_SCALE
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.outputs import Guard
from wastebench.datasets.pixels import ImageRef, Pixels

_DRAWS = 6
_GAP = 6
_HEADER = 34
_MARK = "wastebench preview"


def write_sheet(
    images: Sequence[ImageRef], resolved: str, seed: int, path: Path, guard: Guard
) -> None:
    """A row for each image: as a network gets it unedited, and then several draws."""
    if path.suffix.lower() != ".png":
        raise WastebenchError(f"The preview is a PNG file, so {path.name} must end in .png.")
    guard.check_place(path)
    augment, step = Augmenter(resolved), PATCH_SCALE + _GAP
    lefts = [_GAP, *(4 * _GAP + step * draw for draw in range(1, _DRAWS + 1))]
    sheet = Image.new("RGB", (lefts[-1] + step, _HEADER + step * len(images)), "white")
    for left, title in zip(lefts, ("Original", "Augmented"), strict=False):
        ImageDraw.Draw(sheet).text((left, 6), title, "#1c2429", font_size=18)
    for row, image in enumerate(images):
        pixels = Pixels(PATCH_SCALE).load(image)
        drawn = [augment(pixels, (seed, row, draw)) for draw in range(_DRAWS)]
        for left, picture in zip(lefts, [pixels, *drawn], strict=True):
            sheet.paste(Image.fromarray(picture), (left, _HEADER + step * row))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", _MARK)
    with guard.writing(path, lambda old: _MARK.encode() in old.read_bytes()[:200]) as draft:
        sheet.save(draft, pnginfo=notes, compress_level=3)
