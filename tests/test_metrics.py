import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from wastebench.evaluation.metrics import accuracy_interval, measure


@given(st.integers(0, 10_000), st.integers(3, 7))
def test_metrics_equal_scikit_learns(seed, class_count):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(class_count), rng.integers(0, class_count, 25)])
    probabilities = rng.dirichlet(rng.uniform(0.2, 2, class_count), len(labels))
    predicted = probabilities.argmax(axis=1)
    found = measure(labels, probabilities, np.arange(len(labels)), list("abcdefg"[:class_count]))

    assert found.accuracy == reference.accuracy_score(labels, predicted)
    assert found.log_loss == pytest.approx(reference.log_loss(labels, probabilities))
    for kind in ("macro", "weighted"):
        expected = reference.precision_recall_fscore_support(
            labels, predicted, average=kind, zero_division=0
        )
        ours = [getattr(found, f"{kind}_{name}") for name in ("precision", "recall", "f1")]
        assert ours == pytest.approx(expected[:3])
        assert getattr(found, f"{kind}_auc") == pytest.approx(
            reference.roc_auc_score(labels, probabilities, multi_class="ovr", average=kind)
        )
    assert [row.specificity for row in found.per_class] == pytest.approx(
        [reference.recall_score(labels != at, predicted != at) for at in range(class_count)]
    )


def test_an_absent_class_is_undefined_and_shifts_nothing():
    probabilities = np.eye(3)[[0, 2, 2, 0]] * 0.7 + 0.1
    found = measure(np.array([0, 2, 2, 2]), probabilities, np.arange(4), ["a", "b", "c"])
    absent = found.per_class[1]
    assert (absent.precision, absent.recall, absent.f1, absent.auc) == (None,) * 4
    assert found.confusion == [[1, 0, 0], [0, 0, 0], [1, 0, 2]]
    assert found.macro_recall == pytest.approx((1 + 2 / 3) / 2)
    (pair,) = found.worst_confusions
    assert (pair.first, pair.second, pair.first_as_second, pair.second_as_first) == ("c", "a", 1, 0)
    assert found.calibration_error == pytest.approx(0.05)


@pytest.mark.parametrize("right", [0, 300, 480, 500])
def test_ungrouped_interval_is_clopper_pearson(right):
    expected = binomtest(right, 500).proportion_ci(method="exact")
    found = accuracy_interval(np.arange(500) < right, np.arange(500))
    assert found == pytest.approx(tuple(expected), abs=1e-4)


def test_interval_covers_when_a_groups_items_fail_together():
    rng = np.random.default_rng(0)
    covered = ignoring_groups = 0
    for _ in range(600):
        groups = np.repeat(np.arange(80), rng.integers(1, 10, 80))
        correct = rng.random(len(groups)) < rng.beta(0.45, 0.05, 80)[groups]
        low, high = accuracy_interval(correct, groups)
        covered += low <= 0.9 <= high
        low, high = accuracy_interval(correct, np.arange(len(groups)))
        ignoring_groups += low <= 0.9 <= high
    assert 0.93 < covered / 600 < 0.98
    assert ignoring_groups / 600 < 0.8
