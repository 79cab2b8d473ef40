"""Doubtful labels, from the opinion of a model that never saw the item or its group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, softmax

DOUBT_BELOW = 0.75
# With fewer examples than this left to learn from, the model doubts the whole class, so
# only an item that it is sure belongs elsewhere is questioned.
_MIN_CLASS_GROUPS = 5
_SURE_ABOVE = 0.9


def score_labels(
    labels: np.ndarray, groups: np.ndarray, out_of_fold: np.ndarray, classes: Sequence[str]
) -> pd.DataFrame:
    """`label_score`, the chance that each label is right, and a suggestion where it is low."""
    score = _chance_right(labels, out_of_fold)
    learnable = (
        pd.Series(groups).groupby(labels).transform("nunique").to_numpy() >= _MIN_CLASS_GROUPS
    )
    likeliest = out_of_fold.argmax(axis=1)
    doubtful = (score < DOUBT_BELOW) & (likeliest != labels)
    doubtful &= learnable | (out_of_fold.max(axis=1) > _SURE_ABOVE)
    return pd.DataFrame(
        {
            "label_score": score,
            "suggested_label": pd.Series(np.array(classes)[likeliest], dtype=object).where(
                doubtful, None
            ),
            "suggestion_confidence": np.where(doubtful, out_of_fold.max(axis=1).round(4), np.nan),
        }
    )


def _chance_right(labels: np.ndarray, out_of_fold: np.ndarray) -> np.ndarray:
    """Bayes' rule, where some share of the labels was swapped for another class at random.

    That share is fitted along with the model's temperature, so clean data raises few doubts.
    """
    log_odds, rows = np.log(out_of_fold.clip(min=1e-300)), np.arange(len(labels))

    def chances(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        given = softmax(np.exp(parameters[0]) * log_odds, axis=1)[rows, labels]
        swapped = expit(parameters[1])
        return (1 - swapped) * given, swapped * (1 - given) / (log_odds.shape[1] - 1)

    def loss(parameters: np.ndarray) -> float:
        return float(-np.log(np.add(*chances(parameters))).mean())

    fitted = minimize(loss, [0, -3], bounds=[(-0.5, 1), (-6, -1)], method="L-BFGS-B")
    right, wrong = chances(fitted.x)
    return right / (right + wrong)
