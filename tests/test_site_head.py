"""What the default head makes of rare classes, and of a site's labels among public ones."""

import numpy as np
from sklearn.metrics import f1_score

from wastebench.models.frozen import head as heads
from wastebench.models.frozen.head import fit_head

CENTRES = np.random.default_rng(0).normal(size=(4, 32))


def blobs(shares, count, seed, spread=1.0):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(shares), count, p=shares)
    return CENTRES[kinds] + spread * rng.normal(size=(count, 32)), kinds


def fitted(features, labels, **options):
    return fit_head(features, labels, np.arange(len(labels)), class_count=4, seed=0, **options)[0]


def answers(head, features):
    return head.probabilities(features).argmax(axis=1)


def test_rare_classes_are_lifted_where_that_helps(monkeypatch):
    shares = [0.8, 0.1, 0.06, 0.04]
    (train, labels), (new, truth) = blobs(shares, 600, 1, 2.5), blobs(shares, 4000, 2, 2.5)
    clear = blobs(shares, 300, 3, 0.5)
    lifted, unneeded = fitted(train, labels), fitted(*clear)
    monkeypatch.setattr(heads, "_LIFTS", (0,))
    before, after = (
        f1_score(truth, answers(one, new), average="macro")
        for one in (fitted(train, labels), lifted)
    )
    assert after > before + 0.02
    assert np.array_equal(unneeded.weights, fitted(*clear).weights)


def test_a_few_site_labels_overrule_many_public_ones():
    """The site sorts kind 0 with class 1, and has no photo of kind 3."""
    public, public_labels = blobs([0.25] * 4, 900, 1)
    site, kinds = blobs([0.4, 0.3, 0.3], 45, 2)
    features, labels = np.vstack([public, site]), np.append(public_labels, kinds.clip(min=1))
    new, truth = blobs([0.25] * 4, 500, 3)

    def accuracy(**options):
        return (answers(fitted(features, labels, **options), new) == truth.clip(min=1)).mean()

    assert accuracy(landmarks=200) < 0.8
    assert accuracy(landmarks=200, on_site=np.arange(945) >= 900) > 0.93
