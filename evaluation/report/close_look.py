"""Mistakes one by one: the photo, where the model looked, and its nearest training photos."""

import base64
import io
from collections.abc import Mapping

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from wastebench.datasets.errors import counted
from wastebench.evaluation.report.document import Picture, Strips
from wastebench.evaluation.report.galleries import data_uri, thumbnails
from wastebench.evaluation.report.wording import percent
from wastebench.evaluation.understanding import enlarged


def mistakes_in_detail(
    title: str,
    total: int,
    photos: pd.DataFrame,
    heat: np.ndarray | None,
    nearest: Mapping[str, list[pd.DataFrame]],
    column: str,
) -> Strips:
    rows = []
    for at, (photo, small) in enumerate(zip(photos.itertuples(), thumbnails(photos), strict=True)):
        sure = "" if photo.confidence is None else f"{percent(photo.confidence)} sure. "
        row = [Picture(small.source, f"{photo.truth} → {photo.predicted}", f"{sure}{photo.name}")]
        doubt = _doubt(photo.label_score, photo.suggested_label)
        if heat is not None and small.source:
            row.append(Picture(_with_heat(small.source, heat[at]), f"Why {photo.predicted}", doubt))
        else:
            row[0] = Picture(row[0].source, row[0].title, f"{row[0].caption}. {doubt}")
        for alike in nearest[photo.Index]:
            row += [
                Picture(one.source, str(label), one.name)
                for one, label in zip(thumbnails(alike), alike[column], strict=True)
            ]
        rows.append(row)
    looked = "" if heat is None else "the places whose covering most weakens the wrong answer, "
    note = (
        f"The surest {len(photos)} of {counted(total, 'mistake')}. Each row has the photo, {looked}"
        "and the most alike training photos of both classes."
    )
    return Strips(title, note, rows)


def _doubt(score: float | None, suggested: str | None) -> str:
    if pd.isna(score):
        return "Its label has not been audited."
    if pd.notna(suggested):
        return f"The audit doubts its label, and suggests {suggested}."
    return "The audit does not flag its label."


def _with_heat(source: str, heat: np.ndarray) -> str:
    photo = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
    grey = np.asarray(photo.convert("L"), float)[..., None]
    strength = enlarged(heat, *photo.size)
    colours = cv2.applyColorMap((255 * strength).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return data_uri(Image.fromarray((0.5 * grey + 0.5 * colours).astype(np.uint8)))
