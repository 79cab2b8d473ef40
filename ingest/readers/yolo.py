"""YOLO's text files, with boxes or outlines."""

import math

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.rules import Rule, index
from wastebench.datasets.text import UnreadableText, read_text
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders, split_named


@register("yolo", "YOLO boxes")
def read_yolo(source: SourceFiles, listing: Listing) -> None:
    files, images = source.files, source.images
    lists, orphans = set(), {}
    parts: dict[File | None, str] = {}
    for file in files.ending_in(".txt"):
        if (part := split_named(file.name.stem)) and not images.beside(file):
            lists.add(file)
            parts |= {images.named(line, file): part for line in read_text(file.path).splitlines()}
    for file in files.ending_in(".txt"):
        image = images.beside(file)
        try:
            boxes = [_box(line) for line in read_text(file.path).splitlines() if line.strip()]
        except (UnreadableText, ValueError):
            if image:
                orphans[file] = "a line is not a class number followed by a box"
            continue
        if image and boxes:
            listing.used.add(file)
            part = parts.get(image) or split_in_folders(image)
            listing.entries += [Entry(image, label, part, box) for label, box in boxes]
        elif image:
            orphans[file] = "it has no boxes"
        elif boxes:
            listing.refused[file] = "no single image matches it"
    if listing.entries:
        listing.refused |= orphans
        listing.used |= lists
        listing.rules = index(_names(files, listing))


def _box(line: str) -> tuple[str, Box]:
    label, *words = line.split()
    numbers = [float(word) for word in words]
    if len(numbers) in (4, 5):  # A fifth is a detector's confidence.
        x, y, width, height = numbers[:4]
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    elif len(numbers) > 5 and len(numbers) % 2 == 0:
        corners = (min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2]))
    else:
        raise ValueError(line)
    if not math.isfinite(float(label)):
        raise ValueError(line)
    return str(int(float(label))), Box(corners, relative=True)


def _names(files: Files, listing: Listing) -> list[Rule]:
    """The class names in data.yaml."""
    import yaml

    for file in sorted(files.ending_in(".yaml", ".yml"), key=lambda f: fold(f.name.stem) != "data"):
        try:
            # This loader keeps every value as text, so a class named "no" or "010" stays itself.
            content = yaml.load(read_text(file.path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise UnreadableText(
                file.path, f"it is not valid YAML ({' '.join(str(error).split())})"
            ) from error
        names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, list | dict):
            listing.used.add(file)
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            return [Rule(str(number), name) for number, name in numbered if isinstance(name, str)]
    return []
