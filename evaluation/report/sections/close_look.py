"""Mistakes one by one: the photo, where the model looked, and its nearest training photos."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from wastebench.datasets.errors import counted
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Picture, Strips
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.report.thumbnails import answers, data_uri, thumbnails
from wastebench.evaluation.understanding import enlarged


@section("close", "A close look", order=20)
def close_look(content: Content) -> Sequence[Block]:
    return content.close_looks.get("close", [])


def mistakes_in_detail(
    title: str,
    total: int,
    photos: pd.DataFrame,
    heat: np.ndarray | None,
    nearest: Mapping[str, list[pd.DataFrame]],
    column: str,
) -> Strips:
    rows = []
    for at, (photo, small) in enumerate(zip(photos.itertuples(), answers(photos), strict=True)):
        doubt = _doubt(photo.label_score, photo.suggested_label)
        if heat is not None and small.source:
            why = Picture(_with_heat(small.source, heat[at]), f"Why {photo.predicted}", doubt)
            row = [small, why]
        else:
            row = [replace(small, caption=f"{small.caption}. {doubt}")]
        for alike in nearest[photo.Index]:
            row += [
                replace(one, title=str(label))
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
