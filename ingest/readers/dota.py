"""Oriented boxes as DOTA and Roboflow write them: four corners in pixels, and a class."""

import re
from dataclasses import replace

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.listing import BadRecord, Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.yolo_config import label_files, read_configs, read_parts

_LINE = re.compile(
    r"(?P<corners>(?:-?\d[\d.,e-]*\s+){8})(?P<label>.+?)(?:\s+(?P<difficult>[012]))?"
)
_HEADING = ("imagesource:", "gsd:")


@register("dota", "oriented boxes")
def read_dota(source: SourceFiles, listing: Listing) -> None:
    for file in label_files(source):
        try:
            lines = [line.strip() for line in source.text(file).splitlines()]
        except UnreadableText:
            continue
        lines = [line for line in lines if line and not line.startswith(_HEADING)]
        matches = list(map(_LINE.fullmatch, lines))
        # Outside DOTA's own folder, a line of numbers alone is some other format's.
        is_sure = fold(file.name.parent.name) == "labeltxt"
        if not any(it and (is_sure or it["label"][0].isalpha()) for it in matches):
            continue
        if (image := source.images.beside(file)) is None:
            listing.refused[file] = "no single image matches it"
            continue
        listing.used.add(file)
        for number, match in enumerate(matches, start=1):
            with listing.reading(file, f"box {number}", image):
                if match is None:
                    raise BadRecord("it is not four corners followed by a class")
                numbers = list(map(float, match["corners"].replace(",", ".").split()))
                corners = zip(numbers[::2], numbers[1::2], strict=True)
                box = Box.around(corners, relative=max(numbers) <= 1)
                fields = {"difficult": True} if match["difficult"] in ("1", "2") else {}
                listing.entries.append(Entry(image, match["label"], box=box, fields=fields))
    if listing.entries:
        parts = read_parts(listing.images, read_configs(source, listing), source, listing)
        listing.entries = [replace(it, given_split=parts[it.image]) for it in listing.entries]
