import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn.kernel_ridge import KernelRidge

from wastebench.datasets.balancing import balance, small_class_notes, with_more
from wastebench.models.frozen.head import fit_head


def lopsided(sizes, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return labels, rng.normal(size=(len(labels), 12)).astype(np.float32) + labels[:, None]


@given(
    st.lists(st.integers(0, 40), min_size=2, max_size=5).filter(lambda s: np.count_nonzero(s) > 1),
    st.sampled_from(["ros", "smote", "weights"]),
)
def test_every_class_ends_up_counting_the_same(sizes, method):
    labels, looks = lopsided(sizes)
    rows = balance(labels, method, seed=1, looks=lambda: looks)
    totals = np.bincount(labels[rows.first], rows.weight, len(sizes))[np.flatnonzero(sizes)]
    assert totals == pytest.approx(np.full(len(totals), totals[0]), rel=1e-5)
    assert (labels[rows.first] == labels[rows.second]).all()
    assert np.array_equal(rows.blend(looks)[: len(labels)], looks)


def test_rows_blend_to_what_smote_makes_of_the_features():
    labels, looks = lopsided([12, 40])
    theirs, _ = SMOTE(random_state=7).fit_resample(looks, labels)
    ours = balance(labels, "smote", seed=7, looks=lambda: looks).blend(looks)
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_smote_says_what_it_did_for_small_classes():
    few, single = small_class_notes("smote", [50, 5, 1, 0], ["a", "b", "c", "d"])
    assert "b (4)" in few
    assert single.endswith("the one of c.")
    assert small_class_notes("smote", [50, 6], ["a", "b"]) == []


def test_further_draws_spread_over_a_class():
    labels, _ = lopsided([4, 0, 10])
    rows = with_more(balance(labels, "none", seed=0), labels, 8, seed=0)
    assert np.bincount(labels[rows.first]).tolist() == [12, 0, 18]
    assert set(np.bincount(rows.first)[labels == 0]) == {3}


def test_the_kernel_head_takes_weights_as_kernel_ridge_does():
    (labels, train), (_, new) = lopsided([90, 20, 6]), lopsided([9, 9, 9], seed=1)
    rows = balance(labels, "weights", seed=0)
    head, _ = fit_head(train, labels, np.arange(116), class_count=3, seed=0, ridge=3, rows=rows)

    def unit(features):
        standard = (features - train.mean(axis=0)) / train.std(axis=0)
        return standard / np.linalg.norm(standard, axis=1, keepdims=True)

    def likeness(weights):
        ridge = KernelRidge(alpha=3, kernel="rbf", gamma=0.5)
        exact = ridge.fit(unit(train), np.eye(3)[labels] - 1 / 3, weights).predict(unit(new))
        scores = np.log(head.probabilities(new))
        return np.corrcoef((scores - scores.mean(axis=1)[:, None]).ravel(), exact.ravel())[0, 1]

    assert likeness(rows.weight) > 0.9999 > 0.99 > likeness(None)


@pytest.mark.parametrize("method", ["ros", "smote"])
def test_oversampling_does_not_leak_into_the_inner_folds(method):
    labels, _ = lopsided([240, 40])
    noise = np.random.default_rng(1).normal(size=(280, 300)).astype(np.float32)
    rows = balance(labels, method, seed=0, looks=lambda: noise)
    _, found = fit_head(noise, labels, np.arange(280), class_count=2, seed=0, rows=rows)
    assert (found[labels == 1].argmax(axis=1) == 1).mean() < 0.4
