"""The items that a reproduction trains on."""

import json
from collections.abc import Sequence

import pandas as pd

from wastebench.datasets.items import COPY, LABEL_CONFLICT, LEAK, fingerprint, images_of
from wastebench.datasets.records import vocabulary
from wastebench.datasets.runs import LEVEL_COLUMNS
from wastebench.datasets.taxonomy.names import fold
from wastebench.evaluation.reproduction.runner import Material
from wastebench.models.contract import Examples
from wastebench.models.provenance import training_digest


def material_of(
    items: pd.DataFrame, level: str, chosen: Sequence[str] | None, papers: list[str] | None
) -> Material:
    """The cleaned and the raw items of the classes `chosen`, or else of the paper's own."""
    column = LEVEL_COLUMNS[level]
    reason = items["excluded_reason"]
    items = items[
        (reason.isna() | reason.isin([COPY, LABEL_CONFLICT, LEAK])) & items["label"].notna()
    ]
    if (
        chosen is None
        and papers
        and set(map(fold, papers)) <= set(map(fold, items[column].dropna()))
    ):
        chosen = papers
    classes = vocabulary(items, level, chosen)
    items = items[items[column].isin(classes)].sort_values(["content_hash", "name"])
    labels = pd.Index(classes).get_indexer(items[column])
    raw = Examples(images_of(items), labels, items["shot_group"].to_numpy(str))
    clean = raw.where(~items["excluded_reason"].isin([COPY, LABEL_CONFLICT]).to_numpy())
    seen = fingerprint(items[["content_hash", column, "shot_group", "excluded_reason"]])
    return Material(classes, clean, raw, json.dumps([seen, training_digest()]))
