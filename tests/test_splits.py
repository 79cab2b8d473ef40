import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wastebench import WastebenchError
from wastebench.datasets.splits.allocation import allocate
from wastebench.datasets.splits.plan import SplitPlan

SHARES = st.sampled_from([(0.8, 0.2), (0.7, 0.15, 0.15), (0.2,) * 5, (0.6, 0.3, 0.1)])
SEEDS = st.integers(0, 2**32 - 1)


def worst_gap(labels, parts, shares):
    return max(
        abs(((labels == label) & (parts == part)).sum() - share * (labels == label).sum())
        for label in set(labels)
        for part, share in enumerate(shares)
    )


@given(st.lists(st.integers(1, 80), min_size=1, max_size=8), SHARES, SEEDS)
def test_ungrouped_classes_are_within_one_item(sizes, shares, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    assert (
        worst_gap(labels, allocate(labels, np.arange(len(labels)), shares, seed=seed), shares) <= 1
    )


@given(SHARES, SEEDS)
def test_groups_stay_whole_and_fixed_items_stay_put(shares, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 60, 200)
    labels = np.where(rng.random(200) < 0.9, groups % 4, rng.integers(0, 4, 200))
    fixed = np.where(groups < 10, groups % len(shares), -1)
    parts = allocate(labels, groups, shares, seed=seed, fixed=fixed)
    assert all(len(set(parts[groups == group])) == 1 for group in set(groups))
    assert (parts[fixed >= 0] == fixed[fixed >= 0]).all()


@given(st.lists(st.integers(1, 9), min_size=4, max_size=7), SEEDS)
def test_shares_are_met_whenever_any_dealing_meets_them(sizes, seed):
    shares = (0.5, 0.3, 0.2)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    labels = np.zeros(len(groups), int)
    best = min(
        worst_gap(labels, np.array(dealing)[groups], shares)
        for dealing in itertools.product(range(3), repeat=len(sizes))
        if len(set(dealing)) == 3
    )
    parts = allocate(labels, groups, shares, seed=seed)
    assert len(set(parts)) == 3
    assert worst_gap(labels, parts, shares) <= (1 + 1e-9 if best <= 1 else 2 * best)


def test_the_seed_decides_and_the_order_does_not():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 150, 300)
    labels, order = groups % 3, rng.permutation(300)
    first = allocate(labels, groups, (8, 2), seed=1)
    assert np.array_equal(allocate(labels[order], groups[order], (8, 2), seed=1), first[order])
    assert not np.array_equal(allocate(labels, groups, (8, 2), seed=2), first)


def test_large_groups_reach_the_test_part_too():
    groups = np.concatenate([np.repeat(np.arange(100), 5), np.arange(100, 600)])
    parts = allocate(np.zeros(1000, int), groups, (8, 2), seed=0)
    assert 0.1 < parts[:500].mean() < 0.3


def test_subclass_sizes_of_the_krho_paper_split_as_published():
    labels = np.repeat(np.arange(7), [99, 152, 48, 104, 68, 129, 288])
    parts = allocate(labels, np.arange(len(labels)), (8, 2), seed=0)
    assert np.bincount(parts).tolist() == [710, 178]


@pytest.mark.parametrize(
    ("ratio", "shares"),
    [
        ("8:2", {"train": 0.8, "test": 0.2}),
        ("0.6/0.2/0.2", {"train": 0.6, "val": 0.2, "test": 0.2}),
        ("80% / 0% / 20%", {"train": 0.8, "test": 0.2}),
    ],
)
def test_ratios(ratio, shares):
    assert SplitPlan.default().changed(ratio=ratio).shares == shares


@pytest.mark.parametrize(
    "options",
    [
        *({"ratio": ratio} for ratio in ("", "8", "a:b", "8:0", "-8:2", "nan:1", "1/1/1/1")),
        {"folds": 1},
        {"folds": 5, "ratio": "8:2"},
        {"hold_out": "day"},
        {"seed": -1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(WastebenchError, match="--" + next(iter(options)).replace("_", "-")):
        SplitPlan.default().changed(**options)
