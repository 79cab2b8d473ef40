"""Telling segmentation masks from the photos that they lie beside."""

import re
from dataclasses import replace

import numpy as np
from PIL import Image

from wastebench.datasets.images import UnreadableImage, decode, read_bytes
from wastebench.datasets.taxonomy.names import fold, words_of
from wastebench.ingest.files import File, Files

_MASK_WORD = re.compile(
    "masks?|seg|segs|semseg|segmentations?|labels?|ann|annots?|annotations?|gt|groundtruth|truth|"
    "mattes?|trimaps?"
)
# These are drawn from the photos too, but their pixels do not show it.
_VIEW_WORD = re.compile("depths?|nir|thermal|overlays?|visuali[sz]ations?|thumbnails?|thumbs")
_LAST_WORD = re.compile(r"[ ._-]([a-z]+)$")
_JPEG = (".jpg", ".jpeg")
_SAMPLES = 3


def without_masks(files: Files) -> Files:
    """`files` with its masks moved out of the images.

    Names alone cannot tell, since face masks are a class of waste, so a few pictures of each
    suspect folder are looked at.
    """
    by_stem: dict[str, list[File]] = {}
    batches: dict[tuple[tuple[str, ...], str, str], list[File]] = {}
    for image in files.images:
        stem = fold(image.name.stem)
        by_stem.setdefault(stem, []).append(image)
        marks = filter(_MASK_WORD.fullmatch, re.findall("[a-z]+", stem))
        mark = next(marks, "") or "".join(_LAST_WORD.findall(stem))
        batches.setdefault((image.name.parts[:-1], mark, fold(image.name.suffix)), []).append(image)

    masks: set[File] = set()
    for (folders, mark, suffix), batch in batches.items():
        words = [mark, *(word for folder in folders[-2:] for word in words_of(folder))]
        is_named = any(map(_MASK_WORD.fullmatch, words))
        is_view = any(map(_VIEW_WORD.fullmatch, [mark, *map(fold, folders[-1:])]))
        if suffix in _JPEG and not is_named and not is_view:
            continue
        members, samples = set(batch), batch[:: -(-len(batch) // _SAMPLES)]
        partners = [_partner(image, by_stem, members) for image in samples]
        if is_view and all(partners):
            masks |= members
        elif (is_named or all(partners)) and all(map(_is_mask, samples)):
            others = (image for image in files.images if image not in members)
            photo = next(filter(None, partners), None) or next(others, None)
            masks |= members if photo and (is_named or not _is_mask(photo)) else set()
    photos = [image for image in files.images if image not in masks]
    return replace(files, images=photos, masks=sorted(masks)) if photos else files


def _partner(image: File, by_stem: dict[str, list[File]], batch: set[File]) -> File | None:
    """An image outside the batch with the same stem, or with all of it but its last word."""
    stem = fold(image.name.stem)
    found = (*by_stem.get(_LAST_WORD.sub("", stem), []), *by_stem[stem])
    outside = [other for other in found if other not in batch]
    return min(outside, key=lambda other: fold(other.name.suffix) not in _JPEG, default=None)


def _is_mask(image: File) -> bool:
    """Whether a picture is made of a few flat colours."""
    try:
        picture = decode(read_bytes(image.path), side=None).image
    except UnreadableImage:
        return False
    pixels = np.asarray(picture.resize((128, 128), Image.Resampling.NEAREST), np.int32)
    if fold(image.name.suffix) in _JPEG:
        # Compression frays the colours, and masks that are saved so are white on black.
        dark, light = ((pixels < 24).all(axis=2).mean(), (pixels > 231).all(axis=2).mean())
        return bool(dark > 0.2 and dark + light > 0.97)
    colours = pixels @ (1 << 16, 1 << 8, 1)
    commonest = np.sort(np.unique(colours, return_counts=True)[1])[-32:].sum() / colours.size
    return bool(commonest > 0.95 and (colours[:, 1:] == colours[:, :-1]).mean() > 0.8)
