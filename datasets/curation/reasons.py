"""Each finding, in words."""

from typing import Any

import pandas as pd

from wastebench.datasets import items as kinds
from wastebench.datasets.curation.off_topic import GRAPHIC
from wastebench.datasets.errors import listing

_PLAIN = {
    kinds.MISSING: "It is no longer in its source.",
    kinds.LEAK: "It shows the same thing as a held-out item.",
    kinds.UNFAMILIAR: "It is unlike the model's own photos, so the answer is a guess.",
    kinds.BLURRY: "No part of it is sharp.",
    kinds.DARK: "Even its lightest part is dark.",
    kinds.WASHED_OUT: "Even its darkest part is pale.",
    kinds.BLANK: "It is nearly all one colour.",
}


def explain(items: pd.DataFrame) -> pd.Series:
    """For each item, a sentence for each of its `issues`."""
    found = items[items["issues"].map(len) > 0]
    copies = items[items["copy_group"].notna() & ~items["missing"]]
    is_lesser = kinds.holds(copies["issues"], kinds.COPY)
    best = (
        copies[~is_lesser].sort_values("excluded").groupby("copy_group")["name"].first().to_dict()
    )

    def members(column: str, group: str, issue: str) -> dict[str, list[str]]:
        involved = kinds.with_issue(found, issue)
        rows = items[items[group].isin(involved[group])].dropna(subset=column)
        return {name: sorted(set(values)) for name, values in rows.groupby(group)[column]}

    labels = members("label", "copy_group", kinds.LABEL_CONFLICT)
    sources = members("source", "copy_group", kinds.OVERLAP)

    def sentence(item: Any, issue: str) -> str:
        match issue:
            case kinds.UNREADABLE:
                return f"It cannot be read: {item.unreadable}."
            case kinds.COPY:
                return f"It is a copy of {best.get(item.copy_group)}."
            case kinds.LABEL_CONFLICT:
                return f"Copies of it are labelled {listing(labels[item.copy_group])}."
            case kinds.OVERLAP:
                return f"It is in several sources: {listing(sources[item.copy_group])}."
            case kinds.DOUBTFUL_LABEL:
                return f"It is labelled {item.label}, but looks like {item.suggested_label}."
            case kinds.UNLABELLED if pd.notna(item.suggested_label):
                return f"It has no label, and looks like {item.suggested_label}."
            case kinds.UNLABELLED:
                return "It has no label."
            case kinds.OFF_TOPIC if item.off_topic_kind == GRAPHIC:
                return "It looks like a drawing, chart, logo or text, unlike the rest of its class."
            case kinds.OFF_TOPIC:
                return "It is unlike the photos of every class."
            case kinds.TINY:
                return f"It is only {item.width}×{item.height} pixels."
            case kinds.ODD_SHAPE:
                return f"It is a strip of {item.width}×{item.height} pixels."
        return _PLAIN[issue]

    told = {
        item.Index: [sentence(item, issue) for issue in item.issues] for item in found.itertuples()
    }
    return pd.Series([told.get(item, []) for item in items.index], items.index, dtype=object)
