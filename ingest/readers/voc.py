"""Pascal VOC, as labelImg and the Huawei Cloud 2020 contest write it."""

import math
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wastebench.datasets.images import IMAGE_SUFFIXES
from wastebench.datasets.splits.plan import HELD_OUT_RANK
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import UnreadableText, to_number
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles, parse_xml
from wastebench.ingest.split_names import split_in_folders, split_named


@dataclass(frozen=True)
class Annotation:
    filename: str
    objects: list[tuple[str | None, Box, bool]]
    """Each one's class, its box, and whether it is marked difficult."""


def parse(text: str, path: Path) -> Annotation | None:
    """The annotation in an XML file, or None if it is XML of another kind."""
    root = parse_xml(text, path)
    if root.tag.lower() != "annotation":
        return None

    width, height = (to_number(root.findtext(f"size/{side}")) for side in ("width", "height"))
    frame = (width, height) if width > 0 and height > 0 else None
    objects = []
    for found in root.findall("object"):
        edges = {edge.tag: to_number(edge.text) for box in found.findall("bndbox") for edge in box}
        x1, y1, x2, y2 = (edges.get(edge, math.nan) for edge in ("xmin", "ymin", "xmax", "ymax"))
        label = found.findtext("name", "").strip() or None
        objects.append(
            (label, Box((x1, y1, x2, y2), frame), to_number(found.findtext("difficult")) == 1)
        )
    return Annotation(root.findtext("filename", ""), objects)


@register("voc", "Pascal VOC boxes")
def read_voc(source: SourceFiles, listing: Listing) -> None:
    files, images = source.annotations(".xml"), source.images
    parts = _image_sets(source, listing) if files else {}
    for file in files:
        try:
            annotation = parse(source.text(file), file.path)
        except UnreadableText as error:
            listing.refused[file] = error.reason
            continue
        if annotation is None:
            continue
        image = images.beside(file) or images.named(annotation.filename, file)
        if image is None or not annotation.objects:
            listing.refused[file] = "it has no boxes" if image else "no single image matches it"
            continue
        listing.used.add(file)
        listed = (parts.get((tree, fold(file.name.stem))) for tree in file.name.parents if parts)
        part = next(filter(None, listed), None) or split_in_folders(file)
        listing.entries += [
            Entry(image, label, part, box, {"difficult": True} if difficult else {})
            for label, box, difficult in annotation.objects
        ]


def _image_sets(source: SourceFiles, listing: Listing) -> dict[tuple[PurePosixPath, str], str]:
    """The part of each stem in ImageSets, for each VOC tree in the source."""
    lists = [
        (part, file)
        for file in source.ending_in(".txt")
        if (part := split_named(file.name.stem))
        and fold(file.name.parent.name) in ("main", "imagesets")
    ]
    parts = {}
    # trainval.txt repeats the validation items, so the held-out lists have the last word.
    for part, file in sorted(lists, key=lambda found: HELD_OUT_RANK[found[0]]):
        listing.used.add(file)
        sets = file.name.parent
        tree = (sets.parent if fold(sets.name) == "main" else sets).parent
        for line in source.text(file).splitlines():
            name = PurePosixPath(fold(line).replace("\\", "/"))
            is_file = name.suffix in (".xml", *IMAGE_SUFFIXES)
            parts[tree, name.stem if is_file else name.name] = part
    return parts
