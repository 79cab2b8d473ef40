import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from wastebench.evaluation.metrics import measure
from wastebench.models.frozen.head import fit_head


def blobs(count, seed, spread=2.5):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 4, count)
    centres = np.random.default_rng(0).normal(size=(4, 16))
    return centres[labels] + spread * rng.normal(size=(count, 16)), labels


def test_the_head_is_kernel_ridge_regression():
    (train, labels), (new, _) = blobs(200, 1), blobs(50, 2)
    head, _ = fit_head(train, labels, np.arange(200), class_count=4, seed=0, ridge=1.0)

    def unit(rows):
        standard = (rows - train.mean(axis=0)) / train.std(axis=0)
        return standard / np.linalg.norm(standard, axis=1, keepdims=True)

    exact = KernelRidge(alpha=1, kernel="rbf", gamma=0.5).fit(unit(train), np.eye(4)[labels] - 0.25)
    scores = np.log(head.probabilities(new))
    scores -= scores.mean(axis=1, keepdims=True)
    assert np.corrcoef(scores.ravel(), exact.predict(unit(new)).ravel())[0, 1] > 0.999


@pytest.mark.parametrize("landmarks", [3000, 100])
def test_the_head_is_calibrated_on_new_items(landmarks):
    (train, labels), (new, truth) = blobs(800, 1), blobs(4000, 2)
    head, _ = fit_head(train, labels, np.arange(800), class_count=4, seed=0, landmarks=landmarks)
    found = measure(truth, head.probabilities(new), np.arange(4000), list("abcd"))
    assert 0.6 < found.accuracy < 0.9
    assert found.calibration_error < 0.04


def test_out_of_fold_predictions_cannot_lean_on_a_twin():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 3)
    features, labels = rng.normal(size=(150, 64))[groups], rng.integers(0, 2, 150)[groups]
    _, honest = fit_head(features, labels, groups, class_count=2, seed=0)
    _, leaky = fit_head(features, labels, np.arange(450), class_count=2, seed=0)
    assert (honest.argmax(axis=1) == labels).mean() < 0.65
    assert (leaky.argmax(axis=1) == labels).mean() > 0.9


def test_a_class_that_was_not_trained_on_is_never_predicted():
    train, labels = blobs(60, 1)
    head, _ = fit_head(train, labels + 1, np.arange(60), class_count=5, seed=0)
    assert (head.probabilities(train)[:, 0] == 0).all()
