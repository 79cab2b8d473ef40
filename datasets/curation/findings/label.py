"""Doubtful labels, from the opinion of a model that never saw the item."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, softmax

from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.curation.opinion import Opinion

_DOUBT_BELOW = 0.75
# With fewer examples than this left to learn from, the model doubts the whole class, so
# only an item that it is sure belongs elsewhere is questioned.
_MIN_CLASS_GROUPS = 5
_SURE_ABOVE = 0.9
# The other shots of an object have a small say, since a person may have mislabelled them all.
_OWN_GROUP_WEIGHT = 0.3
# A class's wrong labels go mostly to the two or so that look like it.
_LOOKALIKES, _SHARE_TO_LOOKALIKES = 2, 0.8
_OVERLAP_SHARE, _MIN_OVERLAP_ITEMS, _MIN_OVERLAP_CLASS = 0.1, 5, 10


class DoubtfulLabel(Finding):
    name, title, order = "label", "label looks wrong", 70
    sentence = "It is labelled {item.label}, but looks like {item.suggested_label}."
    fields = {"label_score": float, "suggested_label": str, "suggestion_confidence": float}
    inputs, updates = ("content_hash", "label", "shot_group"), True
    scope, queue = "unconfirmed", ("label_score", False)

    def score(self, evidence: Evidence) -> pd.DataFrame:
        labelled, baseline = evidence.labels >= 0, evidence.baseline
        evidence.overlaps = None if baseline.is_update else []
        # Unlabelled items keep what was suggested for them.
        scores = evidence.items[list(self.fields)].astype(object)
        scores.loc[labelled] = None
        if evidence.opinion:
            labels, groups = evidence.labels[labelled], evidence.groups[labelled]
            found, likeliest = _score_labels(
                evidence.opinion, labels, groups, evidence.classes, baseline
            )
            scores.loc[labelled] = found.to_numpy()
            labels, likeliest = baseline.joined("answers", np.column_stack([labels, likeliest])).T
            evidence.overlaps = overlapping_classes(labels, likeliest, evidence.classes)
        return scores

    def flag(self, items: pd.DataFrame) -> pd.Series:
        doubted = items["label"].notna() & items["suggested_label"].notna() & ~items["conflicting"]
        # No class suits a picture that does not belong, and a cluster is asked about as a whole.
        return doubted & items["off_topic_kind"].isna() & items["wrong_cluster"].isna()

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return 1 - items["label_score"].astype(float)


def _score_labels(
    opinion: Opinion,
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    baseline: Baseline,
) -> tuple[pd.DataFrame, np.ndarray]:
    """The chance that each label is right, with a suggestion where it is low, and each item's
    likeliest class."""
    shots = [rows for rows in pd.Series(groups).groupby(groups).indices.values() if len(rows) > 1]
    given = targets = np.eye(len(classes), dtype=np.float32)[labels]
    # The second fit learns from the labels as the first corrects them.
    for fit in ("first", "second"):
        scores = (1 - _OWN_GROUP_WEIGHT) * opinion.left_out(targets, shots)
        scores = (scores + _OWN_GROUP_WEIGHT * opinion.left_out(targets)).astype(float)
        noise = baseline.fixed(f"{fit} noise", partial(_fit_noise, labels, scores))
        chance, probabilities = _chance_right(labels, scores, *noise)
        others = probabilities * (1 - given) + 1e-30
        others /= others.sum(axis=1, keepdims=True)
        targets = chance[:, None] * given + (1 - chance[:, None]) * others
    counted = pd.Series(groups).groupby(labels).nunique().reindex(range(len(classes)), fill_value=0)
    objects = baseline.total("objects by class", counted.to_numpy())[labels]
    likeliest, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    doubtful = (chance < _DOUBT_BELOW) & (likeliest != labels)
    doubtful &= (objects >= _MIN_CLASS_GROUPS) | (confidence > _SURE_ABOVE)
    return pd.DataFrame(
        {
            "label_score": chance,
            "suggested_label": np.where(doubtful, np.array(classes, object)[likeliest], None),
            "suggestion_confidence": np.where(doubtful, confidence.round(4), None),
        },
        dtype=object,
    ), likeliest


def _fit_noise(labels: np.ndarray, scores: np.ndarray) -> list[float]:
    """The logarithms of the model's sharpness, and of the odds that a label is wrong.

    They are fitted together, so clean data raises few doubts.
    """
    rows, count = np.arange(len(labels)), scores.shape[1]
    elsewhere = 1 - np.eye(count)
    alike = (np.eye(count)[labels].T @ softmax(10 * scores, axis=1) + 1e-9) * elsewhere
    mistaken = _SHARE_TO_LOOKALIKES * alike / alike.sum(axis=1, keepdims=True)
    mistaken += (1 - _SHARE_TO_LOOKALIKES) * elsewhere / (count - 1)
    for_given = mistaken[:, labels].T

    def loss(parameters: np.ndarray) -> float:
        chances, share = softmax(np.exp(parameters[0]) * scores, axis=1), expit(parameters[1])
        seen = (1 - share) * chances[rows, labels] + share * np.vecdot(chances, for_given)
        return float(-np.log(seen).mean())

    return list(minimize(loss, [2, -3], bounds=[(0, 3.5), (-4.6, -1)], method="L-BFGS-B").x)


def _chance_right(
    labels: np.ndarray, scores: np.ndarray, sharpness: np.ndarray, odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bayes' rule, where some share of the labels is wrong. Also the model's probabilities."""
    probabilities = softmax(np.exp(sharpness) * scores, axis=1)
    right = probabilities[np.arange(len(labels)), labels]
    wrong = np.exp(odds) * (1 - right) / min(_LOOKALIKES, scores.shape[1] - 1)
    return right / (right + wrong), probabilities


def overlapping_classes(
    labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]
) -> list[tuple[str, str, float]]:
    """Pairs of classes that a model often mistakes for each other, with the share, worst first."""
    matrix = np.zeros((len(classes),) * 2)
    np.add.at(matrix, (labels, predicted), 1)
    mistakes, sizes = np.triu(matrix + matrix.T, k=1), matrix.sum(axis=1)
    share = mistakes / np.add.outer(sizes, sizes)
    # A class too small to learn is mistaken for another without overlapping it.
    found = (
        (share >= _OVERLAP_SHARE)
        & (mistakes >= _MIN_OVERLAP_ITEMS)
        & (np.minimum.outer(sizes, sizes) >= _MIN_OVERLAP_CLASS)
    )
    pairs = [(classes[a], classes[b], round(float(share[a, b]), 3)) for a, b in np.argwhere(found)]
    return sorted(pairs, key=lambda pair: -pair[2])
