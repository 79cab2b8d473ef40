"""Decoding and checking each image once, and keeping what later stages need of it."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from wastebench.datasets.home import replacing
from wastebench.datasets.images import UnreadableImage, decode, read_bytes
from wastebench.datasets.pixels import Pixels, hash_content

_DISPLAY_SIDE = 1600


@dataclass(frozen=True)
class Scan:
    """The columns of the item table that come from the file."""

    display_path: str
    file_size: int | None
    modified_ns: int | None
    content_hash: str | None = None
    width: int | None = None
    height: int | None = None
    camera: str | None = None
    day: str | None = None
    unreadable: str | None = None


def file_stamp(path: Path) -> tuple[int | None, int | None]:
    """Size and time of change, by which a file that was scanned before is known."""
    try:
        status = path.stat()
    except OSError:
        return None, None
    return status.st_size, status.st_mtime_ns


def scan_file(path: Path, display_folder: Path, pixels: Pixels) -> Scan:
    stamp, content_hash = file_stamp(path), None
    try:
        content = read_bytes(path)
        content_hash = hash_content(content)
        photo = decode(content, side=pixels.side)
    except UnreadableImage as error:
        placeholder = _placeholder(display_folder)
        with Image.open(placeholder) as shown:
            return Scan(str(placeholder), *stamp, content_hash, *shown.size, unreadable=str(error))
    pixels.remember(content_hash, photo.image)

    display = path
    if path.suffix.lower() not in photo.browser_suffixes:
        display = display_folder / f"{content_hash}.jpg"
        is_whole = photo.image.size == photo.size
        image = photo.image if is_whole else decode(content, side=_DISPLAY_SIDE // 2).image
        image.thumbnail((_DISPLAY_SIDE, _DISPLAY_SIDE))
        with replacing(display) as draft:
            image.save(draft, quality=92, exif=b"", icc_profile=None, comment=b"")
    return Scan(str(display), *stamp, content_hash, *photo.size, photo.camera, photo.day)


def _placeholder(display_folder: Path) -> Path:
    path = display_folder / "unreadable.png"
    if not path.exists():
        image = Image.new("RGB", (400, 300), "#3a3f45")
        ImageDraw.Draw(image).text((200, 150), "unreadable file", anchor="mm", font_size=36)
        with replacing(path) as draft:
            image.save(draft)
    return path
