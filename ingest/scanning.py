"""Decoding and checking each image once, and keeping what later stages need of it."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from wastebench.datasets.home import replacing
from wastebench.datasets.images import Photo, UnreadableImage, crop, decode, encode, read_bytes
from wastebench.datasets.pixels import ImageRef, Pixels, hash_content
from wastebench.datasets.progress import tracked_map
from wastebench.ingest.boxes import place_box
from wastebench.ingest.files import File
from wastebench.ingest.listing import Box, Entry
from wastebench.ingest.looks import Looks

OnDecoded = Callable[[ImageRef], object] | None

_DISPLAY_SIDE = 1600
_CONTEXT_SIDE = 900
_PLACEHOLDER_SIZE = (400, 300)
_BOX_COLOUR = "#ff6d04"


@dataclass(frozen=True)
class Scan:
    """The columns of the item table that come from the file."""

    file_size: int | None
    modified_ns: int | None
    photo_hash: str | None = None
    content_hash: str | None = None
    """Of the item's own picture: the photo, or a box's crop."""
    display_path: str = ""
    context_path: str | None = None
    width: int | None = None
    height: int | None = None
    orientation: int | None = None
    camera: str | None = None
    day: str | None = None
    box: list[int] | None = None
    box_clipped: bool | None = None
    unreadable: str | None = None


def file_stamp(path: Path) -> tuple[int | None, int | None]:
    """Size and time of change, by which a file that was scanned before is known."""
    try:
        status = path.stat()
    except OSError:
        return None, None
    return status.st_size, status.st_mtime_ns


class Scanner:
    def __init__(self, display_folder: Path, looks: Looks, on_decoded: OnDecoded = None) -> None:
        self._looks = looks
        self._on_decoded = on_decoded or (lambda _: None)
        self._folder = display_folder
        self._pixels = Pixels()

    def scan(self, path: Path, boxes: Sequence[Box | None]) -> list[Scan]:
        """A scan for each of a photo's items. None stands for the whole photo."""
        scan = Scan(*file_stamp(path))
        try:
            content = read_bytes(path)
            scan = replace(scan, photo_hash=hash_content(content))
            # Boxes are cut from the full size, and whole photos decoded as the cache would.
            sides = {None if box else self._pixels.side for box in boxes}
            decoded = {side: decode(content, side=side) for side in sides}
        except UnreadableImage as error:
            return [self._unreadable(scan, error)] * len(boxes)
        photo = decoded.get(None) or decoded[self._pixels.side]
        scan = replace(scan, orientation=photo.orientation, camera=photo.camera, day=photo.day)
        overview = _shrunk(photo.image, _CONTEXT_SIDE) if any(boxes) else photo.image
        return [
            self._crop(scan, photo, overview, box)
            if box
            else self._whole(scan, path, content, decoded[self._pixels.side])
            for box in boxes
        ]

    def _whole(self, scan: Scan, path: Path, content: bytes, photo: Photo) -> Scan:
        content_hash = str(scan.photo_hash)
        self._looks.add(content_hash, self._pixels.remember(content_hash, photo.image))
        self._on_decoded(ImageRef(str(path), content_hash))
        display = str(path)
        if path.suffix.lower() not in photo.browser_suffixes:
            is_whole = photo.image.size == photo.size
            image = photo.image if is_whole else decode(content, side=_DISPLAY_SIDE // 2).image
            display = self._keep(content_hash, encode(_shrunk(image, _DISPLAY_SIDE), quality=90))
        width, height = photo.size
        return replace(
            scan, content_hash=content_hash, display_path=display, width=width, height=height
        )

    def _crop(self, scan: Scan, photo: Photo, overview: Image.Image, box: Box) -> Scan:
        try:
            (left, top, right, bottom), clipped = place_box(box, photo.size, photo.orientation)
        except UnreadableImage as error:
            return self._unreadable(scan, error)
        cut = encode(_shrunk(crop(photo.image, (left, top, right, bottom)), _DISPLAY_SIDE))
        content_hash = hash_content(cut)
        # From the stored crop, so that the pixels are the same when the cache is made again.
        pixels = self._pixels.remember(content_hash, decode(cut, side=self._pixels.side).image)
        self._looks.add(content_hash, pixels)

        context, scale = overview.copy(), overview.width / photo.size[0]
        corners = [edge * scale for edge in (left, top, right, bottom)]
        ImageDraw.Draw(context).rectangle(
            corners, outline=_BOX_COLOUR, width=max(2, overview.width // 200)
        )
        kept = self._keep(content_hash, cut)
        self._on_decoded(ImageRef(kept, content_hash))
        return replace(
            scan,
            content_hash=content_hash,
            display_path=kept,
            context_path=self._keep(
                f"{str(scan.photo_hash)[:32]}-{left}-{top}-{right}-{bottom}",
                encode(context, quality=75),
            ),
            width=right - left,
            height=bottom - top,
            box=[left, top, right, bottom],
            box_clipped=clipped,
        )

    def _unreadable(self, scan: Scan, error: UnreadableImage) -> Scan:
        image = Image.new("RGB", _PLACEHOLDER_SIZE, "#3a3f45")
        ImageDraw.Draw(image).text((200, 150), "unreadable", anchor="mm", font_size=40)
        placeholder = self._keep("unreadable", encode(image))
        width, height = _PLACEHOLDER_SIZE
        return replace(
            scan, display_path=placeholder, width=width, height=height, unreadable=str(error)
        )

    def _keep(self, stem: str, jpeg: bytes) -> str:
        path = self._folder / stem[:2] / f"{stem}.jpg"
        with replacing(path) as draft:
            draft.write_bytes(jpeg)
        return str(path)


def scan_entries(
    entries: Sequence[Entry],
    known: pd.DataFrame,
    scanner: Scanner,
) -> pd.DataFrame:
    """A row for each entry. Files that have not changed are not read again."""
    scanned_columns = [field.name for field in fields(Scan)]
    remembered = {
        (path, box): Scan(*scanned)
        for path, box, *scanned in known[["path", "annotated_box", *scanned_columns]]
        .to_numpy()
        .tolist()
    }
    by_photo: dict[File, list[int]] = {}
    for position, entry in enumerate(entries):
        by_photo.setdefault(entry.image, []).append(position)
    scans: dict[int, Scan] = {}
    changed = []
    for photo, positions in by_photo.items():
        boxes = [entries[position].box for position in positions]
        earlier = [remembered.get((str(photo.path), box.key if box else "")) for box in boxes]
        current = [scan for scan in earlier if scan and _still_holds(scan, photo.path)]
        if len(current) == len(boxes):
            scans.update(zip(positions, current, strict=True))
        else:
            changed.append((photo.path, boxes, positions))
    found = tracked_map(lambda job: scanner.scan(*job[:2]), changed, "Reading images")
    for (*_, positions), fresh in zip(changed, found, strict=True):
        scans.update(zip(positions, fresh, strict=True))
    rows = [
        {
            **vars(scans[position]),
            "path": str(entry.image.path),
            "name": str(entry.image.name),
            "folder": posixpath.dirname(entry.image.name) or ".",
            "annotated_box": entry.box.key if entry.box else "",
            "source_label": entry.label,
            "given_split": entry.given_split,
            "given_group": entry.group,
            "missing": False,
        }
        for position, entry in enumerate(entries)
    ]
    return pd.DataFrame(rows, dtype=object)


def _still_holds(scan: Scan, path: Path) -> bool:
    return (
        not scan.unreadable
        and (scan.file_size, scan.modified_ns) == file_stamp(path)
        and (scan.display_path == str(path) or Path(scan.display_path).exists())
    )


def _shrunk(image: Image.Image, longest: int) -> Image.Image:
    scale = longest / max(image.size)
    if scale >= 1:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, reducing_gap=2)
