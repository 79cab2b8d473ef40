"""Answers one by one: the photo, where the model looked, and its nearest training photos."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from wastebench.evaluation.answering import Heat
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Picture, Strips
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.report.thumbnails import answers, data_uri, thumbnails
from wastebench.evaluation.understanding import enlarged


@section("close", "A close look", order=20)
def close_look(content: Content) -> Sequence[Block]:
    return content.close_looks.get("close", [])


def answers_in_detail(
    title: str,
    which: str,
    photos: pd.DataFrame,
    maps: Sequence[Heat],
    nearest: Mapping[str, list[pd.DataFrame]],
    column: str,
) -> Strips:
    """`which` says what the photos are. `maps` has one for each, or is empty."""
    rows = []
    for photo, small, heat in zip_longest(photos.itertuples(), answers(photos), maps):
        doubt = _doubt(photo.label_score, photo.suggested_label)
        if heat is None or not small.source:
            row = [replace(small, caption=f"{small.caption}. {doubt}")]
        elif heat.grid is None:
            row = [small, Picture(None, "No heat map", doubt, heat.note)]
        else:
            why = Picture(_with_heat(small.source, heat.grid), f"Why {photo.predicted}", doubt)
            row = [small, why]
        for alike in nearest[photo.Index]:
            row += [
                replace(one, title=str(label))
                for one, label in zip(thumbnails(alike), alike[column], strict=True)
            ]
        rows.append(row)
    origins = dict.fromkeys(heat.note for heat in maps if heat.grid is not None)
    looked = "the places whose covering most weakens the answer, " * bool(origins)
    note = (
        f"{which}. Each row has the photo, {looked}and the most alike training photos of its "
        "class and of the answer."
    )
    note += f" The maps: {' '.join(origins)}" * bool(origins)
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
