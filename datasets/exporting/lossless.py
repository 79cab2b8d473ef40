"""A decoded picture as a file with exactly its pixels."""

import io

from PIL import Image


def as_png(image: Image.Image) -> bytes:
    """With none of its source's metadata."""
    content = io.BytesIO()
    # Harder packing takes several times as long on a photo, and saves about a tenth.
    image.save(content, "PNG", compress_level=1, icc_profile=None)
    return content.getvalue()
