"""Huawei Cloud 2019: beside each image, a .txt file that holds "img_1.jpg, 0"."""

import re
from contextlib import suppress

from wastebench.datasets.taxonomy.rules import index
from wastebench.datasets.taxonomy.tables import published_table
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.classes import find_label_file
from wastebench.ingest.files import File
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders

_LINE = re.compile(r"(?P<image>.+\.[A-Za-z]\w+)\s*[,\uff0c]\s*(?P<label>\d+)")


@register("huawei-2019", "Huawei 2019 label files")
def read_huawei2019(source: SourceFiles, listing: Listing) -> None:
    texts, images = source.annotations(".txt"), source.images
    paired = set(map(images.beside, texts))
    malformed: dict[File, str] = {}
    for file in texts:
        own, line = images.beside(file), None
        with suppress(UnreadableText):
            line = _LINE.fullmatch(source.text(file).strip())
        if line is None:
            malformed |= {file: 'it is not one line such as "img_1.jpg, 0"'} if own else {}
        elif (image := own or images.named(line["image"], file)) is None:
            listing.refused[file] = "no single image matches it"
        elif own or image not in paired:  # Beside a photo's own file, another is a stray.
            listing.used.add(file)
            listing.entries.append(Entry(image, line["label"], split_in_folders(image)))
    if listing.entries:
        listing.refused |= malformed
        own_rules = find_label_file(source.files, listing)
        listing.rules = index(published_table("huawei-2019")) | own_rules
