"""Telling segmentation masks from the photos that they lie beside."""

import math
import re
from dataclasses import replace
from functools import cached_property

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
_SIDE = 128
_MOST_RIVALS = 200


def without_masks(files: Files) -> Files:
    """`files` with its masks moved out of the images.

    Names alone cannot tell, since face masks are a class of waste, so a few pictures of each
    suspect folder are looked at.
    """
    batches: dict[tuple[tuple[str, ...], str, str], list[File]] = {}
    for image in files.images:
        stem = fold(image.name.stem)
        marks = filter(_MASK_WORD.fullmatch, re.findall("[a-z]+", stem))
        mark = next(marks, "") or "".join(_LAST_WORD.findall(stem))
        batches.setdefault((image.name.parts[:-1], mark, fold(image.name.suffix)), []).append(image)

    masks: set[File] = set()
    partners = _Partners(files.images)
    for (folders, mark, suffix), batch in batches.items():
        words = [mark, *(word for folder in folders[-2:] for word in words_of(folder))]
        is_named = any(map(_MASK_WORD.fullmatch, words))
        is_view = any(map(_VIEW_WORD.fullmatch, [mark, *map(fold, folders[-1:])]))
        if suffix in _JPEG and not is_named and not is_view:
            continue
        members, samples = set(batch), batch[:: -(-len(batch) // _SAMPLES)]
        pairs = [(it, partners.of(it, members, by_number=is_named)) for it in samples]
        found = sum(
            bool(photo and (is_view or _is_mask_of(it, photo, is_named))) for it, photo in pairs
        )
        masks |= members if 2 * found > len(samples) else set()
    photos = [image for image in files.images if image not in masks]
    return replace(files, images=photos, masks=sorted(masks)) if photos else files


class _Partners:
    """Finds the photo that an image could be the mask of."""

    def __init__(self, images: list[File]) -> None:
        self._images = images

    @cached_property
    def _by_key(self) -> dict[object, list[File]]:
        by_key: dict[object, list[File]] = {}
        for image in self._images:
            for key in (fold(image.name.stem), _numbers(image)):
                by_key.setdefault(key, []).append(image)
        return by_key

    def of(self, image: File, batch: set[File], *, by_number: bool) -> File | None:
        """The nearest image outside the batch with its stem, less any last word, or its number."""
        stem, folders = fold(image.name.stem), set(image.name.parts[:-1])
        keys = [_LAST_WORD.sub("", stem), stem, *[_numbers(image)] * by_number]
        found = [
            it for key in keys for it in self._by_key.get(key, [])[:_MOST_RIVALS] if it not in batch
        ]
        return max(
            found,
            key=lambda it: (len(folders & set(it.name.parts)), fold(it.name.suffix) in _JPEG),
            default=None,
        )


def _numbers(image: File) -> tuple[str, ...]:
    """The numbers in its name, or else its folder, as with sample_7/mask.png."""
    return tuple(re.findall(r"\d+", image.name.stem)) or image.name.parts[:-1]


def _is_mask_of(image: File, photo: File, is_named: bool) -> bool:
    try:
        mask = decode(read_bytes(image.path), side=None)
        if not _is_flat(mask.image, image):
            return False
        other = decode(read_bytes(photo.path), side=_SIDE)
    except UnreadableImage:
        return False
    shapes = [max(size) / min(size) for size in (mask.size, other.size)]
    return math.isclose(*shapes, rel_tol=0.02) and (is_named or not _is_flat(other.image, photo))


def _is_flat(picture: Image.Image, image: File) -> bool:
    """Whether a picture is made of a few flat colours."""
    pixels = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.NEAREST), np.int32)
    if fold(image.name.suffix) in _JPEG:
        # Compression frays the colours, and masks that are saved so are white on black.
        dark, light = ((pixels < 24).all(axis=2).mean(), (pixels > 231).all(axis=2).mean())
        return bool(dark > 0.2 and dark + light > 0.97)
    colours = pixels @ (1 << 16, 1 << 8, 1)
    commonest = np.sort(np.unique(colours, return_counts=True)[1])[-32:].sum() / colours.size
    return bool(commonest > 0.95 and (colours[:, 1:] == colours[:, :-1]).mean() > 0.8)
