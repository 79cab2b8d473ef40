"""Finding photos by a description."""

from collections.abc import Sequence

import numpy as np

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.taxonomy.published import english_name
from wastebench.models.siglip import ENGLISH, MULTILINGUAL, WIDTH, Siglip


def match_description(images: Sequence[ImageRef], description: str) -> np.ndarray:
    """Say how well each image fits a description.

    Args:
        images: The images. Each is embedded once, so later searches take seconds.
        description: A few words, in English, Chinese or another language that SigLIP 2 reads.

    Returns:
        A cosine for each image. Higher fits better.
    """
    text = english_name(description.strip()).lower()
    # The multilingual model is twice the download, so only a text that needs it gets it.
    siglip = Siglip(ENGLISH if text.isascii() else MULTILINGUAL)
    prompts = [text, f"a photo of {text}."] if text.isascii() else [text]
    meaning = unit_rows(siglip.embed_texts(prompts)[0]).mean(axis=0)
    return unit_rows(siglip.embed(images)[:, -WIDTH:]) @ meaning if images else np.empty(0)
