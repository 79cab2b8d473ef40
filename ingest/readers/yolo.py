"""YOLO's text files, with boxes, outlines, Ultralytics' oriented boxes, or poses."""

from wastebench.datasets.text import UnreadableText
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.yolo_config import Config, config_of, label_files, read_configs, read_parts

_LARGEST_SHARE = 3
"""A box may overhang its photo, but larger numbers are pixels."""


@register("yolo", "YOLO boxes")
def read_yolo(source: SourceFiles, listing: Listing) -> None:
    found: dict[File, tuple[File, list[list[float]]]] = {}
    empty = {}
    for file in label_files(source):
        image = source.images.beside(file)
        try:
            lines = [_numbers(line) for line in source.text(file).splitlines() if line.strip()]
        except UnreadableText as error:
            empty[file] = error.reason
            continue
        if not any(lines):
            reason = (
                "a line is not a class number followed by a box" if lines else "it has no boxes"
            )
            empty |= {file: reason} if image else {}
        elif image:
            found[file] = image, lines
        else:
            listing.refused[file] = "no single image matches it"
    if not found:
        return
    listing.refused |= empty
    configs = read_configs(source, listing)
    parts = read_parts({image for image, _ in found.values()}, configs, source, listing)
    for file, (image, lines) in found.items():
        config = config_of(file, configs)
        listing.used.add(file)
        for number, numbers in enumerate(lines, start=1):
            with listing.reading(file, f"line {number}", image):
                box = _box(numbers[1:], config)
                listing.entries.append(Entry(image, _label(numbers[0], config), parts[image], box))


def _numbers(line: str) -> list[float]:
    """A class number and at least four shares of the photo's sides; nothing for another line."""
    try:
        numbers = list(map(float, line.replace(",", ".").split()))
    except ValueError:
        return []
    is_box = len(numbers) > 4 and numbers[0].is_integer() and numbers[0] >= 0
    return numbers if is_box and not max(numbers[1:5]) >= _LARGEST_SHARE else []


def _label(number: float, config: Config) -> str:
    code = str(int(number))
    if config.file and code not in config.names:
        raise BadRecord(f"{config.file.name.name} names no class {code}")
    return config.names.get(code, code)


def _box(numbers: list[float], config: Config) -> Box:
    if not numbers:
        raise BadRecord("it is not a class number followed by a box")
    # In a pose, every third number after the box says whether a key point is seen.
    is_pose = (len(numbers) - 4) % 3 == 0 and set(numbers[6::3]) <= {0, 1, 2}
    is_outline = len(numbers) % 2 == 0 and 2 not in numbers
    if len(numbers) < 6 or config.has_keypoints or (is_pose and not is_outline):
        x, y, width, height = numbers[:4]  # A fifth is a detector's confidence.
        return Box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), relative=True)
    return Box.around(zip(numbers[::2], numbers[1::2], strict=False), relative=True)
