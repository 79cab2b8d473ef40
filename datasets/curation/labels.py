"""Doubtful labels, from the opinion of a model that never saw the item or its group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DOUBT_BELOW = 0.05
_SUGGEST_ABOVE = 0.6
# With fewer examples than this left to learn from, the model doubts the whole class.
_MIN_CLASS_GROUPS = 5


def score_labels(
    labels: np.ndarray, groups: np.ndarray, out_of_fold: np.ndarray, classes: Sequence[str]
) -> pd.DataFrame:
    """`label_score` for each item, and `suggested_label` where another class is far likelier."""
    score = out_of_fold[np.arange(len(labels)), labels]
    judged = pd.Series(groups).groupby(labels).transform("nunique") >= _MIN_CLASS_GROUPS
    doubtful = judged & (score < _DOUBT_BELOW) & (out_of_fold.max(axis=1) > _SUGGEST_ABOVE)
    likeliest = pd.Series(np.array(classes, dtype=object)[out_of_fold.argmax(axis=1)], dtype=object)
    return pd.DataFrame(
        {
            "label_score": pd.Series(score.round(4)).where(judged),
            "suggested_label": likeliest.where(doubtful, None),
        }
    )
