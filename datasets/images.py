"""The one image decoder. Every stage sees the same upright, opaque, 8-bit RGB picture."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from wastebench.datasets.process import shared

MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 1 << 30

# Pillow knows more formats, but some of those start other programs to decode.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "JPEG2000", "PPM")
_BROWSER_SUFFIXES = {
    "JPEG": (".jpg", ".jpeg"),
    "MPO": (".jpg", ".jpeg"),
    "PNG": (".png",),
    "BMP": (".bmp",),
}
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"}
    | {".avif", ".heic", ".heif", ".jp2", ".ppm", ".pgm"}
)
_TEXT_SUFFIXES = (".txt", ".xml", ".json", ".csv")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()


@shared
@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's own limit would refuse a phone's 200-megapixel photo."""
    found = Image.MAX_IMAGE_PIXELS
    Image.MAX_IMAGE_PIXELS = found and max(found, MAX_PIXELS)
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = found


class UnreadableImage(Exception):
    """The message says why, as a phrase that can follow the file's name."""


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    """May be smaller than `size`, but covers the side that was asked for."""
    size: tuple[int, int]
    """Full width and height, upright."""
    browser_suffixes: tuple[str, ...]
    """File endings under which a browser shows the original bytes as `image`."""
    orientation: int
    """The EXIF turn that was applied, from 1 (none) to 8."""
    camera: str | None
    day: str | None


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableImage(
                f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB"
            )
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImage(f"the file cannot be opened ({error.strerror})") from error


def looks_like_image(path: Path) -> bool:
    """Whether a file is meant as an image, going by its name or else its first bytes."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    if path.suffix.lower() in _TEXT_SUFFIXES:
        return False
    try:
        with _our_limit(), Image.open(path, formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def decode(content: bytes, *, side: int | None) -> Photo:
    """Decode and check a whole file. Given a `side`, a JPEG may come at a smaller scale."""
    too_large = f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels"
    if not content:
        raise UnreadableImage("the file is empty")
    try:
        with _our_limit(), Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise UnreadableImage(too_large)
            return _photo(opened, side)
    except UnidentifiedImageError as error:
        is_page = content.lstrip()[:1] == b"<"
        reason = (
            "it is a web page, not an image" if is_page else "it is not in a known image format"
        )
        raise UnreadableImage(reason) from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(too_large) from error
    except (UnreadableImage, MemoryError):
        raise
    except Exception as error:  # Decoders raise many types on damaged data.
        raise UnreadableImage("it is cut off or damaged") from error


def _photo(opened: Image.Image, side: int | None) -> Photo:
    width, height = opened.size
    if side is not None:
        # Twice the side, because the scaled JPEG transform alone is a coarse filter.
        opened.draft(None, (2 * side, 2 * side))
    orientation, camera, day = _exif_facts(opened)
    is_jpeg = opened.format in ("JPEG", "MPO")
    shows_as_is = _is_opaque_8_bit(opened) and (
        is_jpeg or (orientation == 1 and not getattr(opened, "is_animated", False))
    )
    opened.load()
    # Pillow's own helper also rewrites the EXIF, and fails on odd tags. It turns a TIFF on loading.
    turn = None if opened.format == "TIFF" else _TURNS.get(orientation)
    return Photo(
        image=_to_rgb(opened if turn is None else opened.transpose(turn)),
        size=(height, width) if turn is not None and orientation > 4 else (width, height),
        browser_suffixes=_BROWSER_SUFFIXES.get(opened.format or "", ()) if shows_as_is else (),
        orientation=orientation,
        camera=camera,
        day=day,
    )


def _exif_facts(opened: Image.Image) -> tuple[int, str | None, str | None]:
    """The orientation, camera and day. Damaged EXIF gives less, and never costs the photo."""
    orientation, camera, day = 1, None, None
    with suppress(SyntaxError, ValueError, TypeError, struct.error):
        exif = opened.getexif()
        stated = exif.get(ExifTags.Base.Orientation)
        orientation = int(stated) if stated in _TURNS else 1
        camera, day = _camera_and_day(exif)
    return orientation, camera, day


def plain_format(content: bytes) -> tuple[str | None, tuple[int, int]]:
    """A readable file's format, or None if `decode` turns or converts it, and its stored size."""
    with _our_limit(), Image.open(io.BytesIO(content), formats=_FORMATS) as opened:
        is_upright = _exif_facts(opened)[0] == 1
        return opened.format if is_upright and _is_opaque_8_bit(opened) else None, opened.size


def _is_opaque_8_bit(image: Image.Image) -> bool:
    return image.mode in ("RGB", "L") and not image.has_transparency_data


def crop(image: Image.Image, corners: tuple[int, int, int, int]) -> Image.Image:
    with _our_limit():
        return image.crop(corners)


def encode(image: Image.Image, *, quality: int = 95) -> bytes:
    """A decoded picture as a plain JPEG, with none of its source's metadata."""
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality, subsampling=0, comment=b"")
    return content.getvalue()


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips deep greys to white. White depends on the type alone, so
        # that a dark frame stays darker than a bright one.
        values = np.asarray(image, dtype=np.float32)
        white = 1 if image.mode == "F" else 65535
        image = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _camera_and_day(exif: Image.Exif) -> tuple[str | None, str | None]:
    def text(value: object) -> str:
        return value.replace("\0", "").strip() if isinstance(value, str) else ""

    details = exif.get_ifd(ExifTags.IFD.Exif)
    camera_parts = (
        exif.get(ExifTags.Base.Make),
        exif.get(ExifTags.Base.Model),
        details.get(ExifTags.Base.BodySerialNumber),
    )
    taken = text(details.get(ExifTags.Base.DateTimeOriginal) or exif.get(ExifTags.Base.DateTime))
    camera = " ".join(filter(None, map(text, camera_parts)))
    return camera or None, taken[:10].replace(":", "-") or None
