import numpy as np
import pytest
from scipy.stats import binomtest

from wastebench.evaluation.macro_f1 import Tallies, macro_f1_interval
from wastebench.evaluation.metrics import measure, recall_interval


def simulate(rng, group_counts, recalls):
    """Labels, answers and groups, where a group's items mostly fail together."""
    of_group = np.repeat(np.arange(len(recalls)), group_counts)
    count = len(of_group)
    groups = np.repeat(np.arange(count), np.minimum(rng.geometric(0.4, count), 12))
    labels = of_group[groups]
    luck = np.where(
        rng.random(len(groups)) < 0.8, rng.random(count)[groups], rng.random(len(groups))
    )
    wrong = (labels + rng.integers(1, len(recalls), count)[groups]) % len(recalls)
    return labels, np.where(luck < np.take(recalls, labels), labels, wrong), groups


def true_macro_f1(group_counts, recalls):
    hits = np.multiply(group_counts, recalls)
    missed = group_counts - hits
    called = hits + (missed.sum() - missed) / (len(recalls) - 1)
    return np.mean(2 * hits / (group_counts + called))


@pytest.mark.parametrize(
    ("group_counts", "recalls", "widest"),
    [
        ([200, 100, 60, 4], [0.97, 0.95, 0.9, 0.75], 0.3),
        ([60, 75, 60, 90, 70, 20], [0.97] * 5 + [0.85], 0.09),
        ([3] * 26, [0.9] * 26, 0.25),
    ],
)
def test_the_intervals_of_macro_f1_and_of_a_rare_recall_cover(group_counts, recalls, widest):
    rng, truth = np.random.default_rng(0), true_macro_f1(group_counts, recalls)
    of_f1, of_recall = [], []
    for _ in range(300):
        labels, answers, groups = simulate(rng, group_counts, recalls)
        rare = labels == len(recalls) - 1
        of_f1.append(macro_f1_interval(labels, answers, groups))
        of_recall.append(recall_interval((labels == answers)[rare], groups[rare]))
    assert np.mean([low <= truth <= high for low, high in of_f1]) >= 0.94
    assert np.mean([low <= recalls[-1] <= high for low, high in of_recall]) >= 0.94
    assert np.diff(of_f1).mean() < widest


def test_a_small_class_that_is_all_right_is_not_taken_for_perfect():
    labels = np.repeat([0, 1], [500, 3])
    found = measure(labels, np.eye(3)[labels], np.arange(503), list("abc"))
    assert found.per_class[1].recall_interval == pytest.approx(binomtest(3, 3).proportion_ci())
    assert found.per_class[2].recall_interval is None
    assert found.macro_f1 == found.macro_f1_interval[1] == 1
    assert found.macro_f1_interval[0] < 0.8


def test_repeated_shots_are_one_piece_of_evidence():
    assert recall_interval(np.ones(30, bool), np.arange(30) // 10) == pytest.approx(
        binomtest(3, 3).proportion_ci()
    )


def test_tallies_give_the_reported_macro_f1():
    labels, answers, groups = simulate(np.random.default_rng(0), [9, 0, 5, 2], [0.7] * 4)
    found = measure(labels, np.eye(4)[answers], groups, list("abcd"))
    assert Tallies.of(labels, answers, groups).macro_f1 == pytest.approx(found.macro_f1)
