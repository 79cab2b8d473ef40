"""Huawei Cloud 2019: beside each image, a .txt file that holds "img_1.jpg, 0"."""

import re

from wastebench.datasets.taxonomy.rules import index
from wastebench.datasets.taxonomy.tables import published_table
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.classes import find_label_file
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders

_LINE = re.compile(r"(?P<image>.+\.[A-Za-z]\w+)\s*[,\uff0c]\s*(?P<label>\d+)")


@register("huawei-2019", "Huawei 2019 label files")
def read_huawei2019(source: SourceFiles, listing: Listing) -> None:
    files, images = source.files, source.images
    malformed = {}
    texts = source.annotations(".txt")
    paired = set(map(images.beside, texts))
    for file in texts:
        image = images.beside(file)
        try:
            line = _LINE.fullmatch(source.text(file).strip())
        except UnreadableText:
            line = None
        if line is None:
            if image:
                malformed[file] = 'it is not one line such as "img_1.jpg, 0"'
            continue
        named = image or images.named(line["image"], file)
        if image is None and named and named in paired:
            continue  # That photo has a file of its own, so this one is a stray.
        if image := named:
            listing.used.add(file)
            listing.entries.append(Entry(image, line["label"], split_in_folders(image)))
        else:
            listing.refused[file] = "no single image matches it"
    if listing.entries:
        listing.refused |= malformed
        listing.rules = index(published_table("huawei-2019")) | find_label_file(files, listing)
