"""A model's own exhibits, with the dataset's photos filled in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Picture, Strips
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.report.thumbnails import data_uri, thumbnails
from wastebench.models.exhibits import Exhibit, Panel


@section("workings", "Inside the model", order=30)
def own_exhibits(content: Content) -> Sequence[Block]:
    return content.close_looks.get("workings", [])


def exhibit_strips(exhibits: Sequence[Exhibit], items: pd.DataFrame, column: str) -> list[Strips]:
    """`items` have their true class in `column`, and any prediction in `predicted`."""
    by_hash = items.sort_values("excluded").drop_duplicates("content_hash")
    by_hash = by_hash.set_index("content_hash", drop=False)

    def shown(panel: Panel, is_first: bool) -> Picture:
        if isinstance(panel.picture, np.ndarray):
            return Picture(data_uri(Image.fromarray(panel.picture), "PNG"), "", panel.caption)
        if panel.picture not in by_hash.index:
            return Picture(None, "no longer in the dataset", panel.caption)
        item = by_hash.loc[[panel.picture]]
        truth, called = item[column].iloc[0], item["predicted"].iloc[0]
        title = f"{truth} → {called}" if is_first and pd.notna(called) else str(truth)
        return Picture(thumbnails(item)[0].source, title, panel.caption or item["name"].iloc[0])

    return [
        Strips(
            one.title,
            one.text,
            [[shown(panel, at == 0) for at, panel in enumerate(row)] for row in one.rows],
        )
        for one in exhibits
    ]
