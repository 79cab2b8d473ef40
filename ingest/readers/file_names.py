"""Photos whose own names hold their class, as in glass_001.jpg or cat.7.jpg."""

import re
from collections import Counter
from itertools import groupby

from wastebench.datasets.taxonomy.published import are_waste_classes
from wastebench.ingest.layout import is_container
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_words, split_named

_PIECE = re.compile(r"(?<![^\W_])(?=[a-f]*\d)[0-9a-f]{6,}(?![^\W_])|\d+|[^\W\d_]+", re.IGNORECASE)
_CAMERA_WORD = re.compile("dsc[fn]?|pxl|vid|frame|copy|download|screenshot|whatsapp", re.IGNORECASE)
_MOST = 0.8


@register("file-names", "classes in the photos' names", of_annotations=False)
def read_file_names(source: SourceFiles, listing: Listing) -> None:
    # Roboflow adds to every name.
    stems = {it: re.sub(r"(_\w{3,4})?\.rf\..*", "", it.name.stem) for it in source.files.images}
    phrases = {image: _phrases(stem) for image, stem in stems.items()}
    firsts, lasts = ({it: found[at] for it, found in phrases.items() if found} for at in (0, -1))
    is_last = are_waste_classes(set(lasts.values())) and not are_waste_classes(set(firsts.values()))
    labels = lasts if is_last else firsts
    # Classes repeat. Names that describe each photo, as crawled ones do, are no labels.
    repeated = sum(count for count in Counter(labels.values()).values() if count > 1)
    if source.format != listing.format and repeated < max(_MOST * len(labels), len(stems) / 4):
        return
    parts = {image: split_in_words(stem) for image, stem in stems.items()}
    parts = parts if len(set(parts.values()) - {None}) > 1 else {}
    listing.entries = [
        Entry(
            image,
            labels.get(image),
            source.layout.parts.get(image.name.parts[:-1]) or parts.get(image),
        )
        for image in stems
    ]


def _phrases(stem: str) -> list[str]:
    """The runs of words between a name's numbers, each spelt as it is there."""

    def is_word(piece: re.Match[str]) -> bool:
        text = piece[0]
        is_other = is_container(text) or split_named(text) or _CAMERA_WORD.fullmatch(text)
        return text.isalpha() and not is_other

    runs = [list(run) for are_words, run in groupby(_PIECE.finditer(stem), is_word) if are_words]
    return [stem[run[0].start() : run[-1].end()] for run in runs]
