"""The report's examples of each finding."""

from dataclasses import dataclass

import pandas as pd

from wastebench.datasets.items import (
    COPY,
    ISSUES,
    LABEL_CONFLICT,
    MISSING,
    OVERLAP,
    QUEUE_ORDER,
    UNREADABLE,
    readable,
    with_issue,
)
from wastebench.evaluation.report.galleries import Thumbnail, thumbnails

_EXAMPLES = 6


@dataclass(frozen=True)
class Example:
    thumbnail: Thumbnail
    reason: str


def examples(items: pd.DataFrame) -> dict[str, list[Example]]:
    """The worst few items for each kind of finding. A copy comes beside the best of its group."""
    present, shown = readable(items), {}
    for kind in ISSUES:
        column, descending = QUEUE_ORDER.get(kind, ("name", False))
        worst = with_issue(items, kind).sort_values(
            [column, "name"], ascending=[not descending, True]
        )
        if kind in (COPY, LABEL_CONFLICT, OVERLAP):
            groups = present[
                present["copy_group"].isin(worst["copy_group"].unique()[: _EXAMPLES // 2])
            ]
            lesser = groups.index.isin(with_issue(groups, COPY).index)
            worst = (
                groups.assign(lesser=lesser)
                .sort_values(["copy_group", "lesser"])
                .groupby("copy_group")
                .head(2)
            )
        worst = worst.head(_EXAMPLES)
        reasons = [
            dict(zip(issues, told, strict=True)).get(kind, "The one to keep.")
            for issues, told in zip(worst["issues"], worst["reasons"], strict=True)
        ]
        pictures = (
            [Thumbnail(name, None, None) for name in worst["name"]]
            if kind in (UNREADABLE, MISSING)
            else thumbnails(worst.assign(confidence=None))
        )
        shown[kind] = list(map(Example, pictures, reasons))
    return shown
