import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wastebench.evaluation.statistics import compare_paired


@given(st.integers(0, 999), st.integers(1, 400))
def test_without_groups_the_paired_test_is_mcnemars(seed, count):
    first, second = np.random.default_rng(seed).random((2, count)) < [[0.8], [0.7]]
    found = compare_paired(first, second, np.arange(count))
    differing = found.first_only + found.second_only
    assert found.p == pytest.approx(
        stats.binomtest(found.first_only, differing).pvalue if differing else 1
    )
    assert found.difference == pytest.approx(first.mean() - second.mean())


@given(st.integers(0, 999))
def test_with_groups_it_is_the_exact_permutation_test(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(9), rng.integers(1, 7, 9))
    first, second = rng.random((2, len(groups))) < [[0.8], [0.5]]
    leads = np.bincount(groups, first.astype(int) - second)
    exact = stats.permutation_test([leads], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert compare_paired(first, second, groups).p == pytest.approx(exact.pvalue)


def simulate(rng, group_count, rates):
    """Two models whose hits go together within a group, as repeated shots' do."""
    groups = np.repeat(np.arange(group_count), np.minimum(rng.geometric(0.4, group_count), 12))
    shared, own = rng.random((2, group_count))[:, groups], rng.random((2, len(groups)))
    luck = np.where(rng.random(len(groups)) < 0.7, shared, own)
    return *(luck < np.array(rates)[:, None]), groups


@pytest.mark.parametrize(
    ("group_count", "rates"), [(60, (0.8, 0.7)), (250, (0.95, 0.92)), (250, (0.9, 0.9))]
)
def test_the_interval_of_a_difference_covers_95_percent_of_the_time(group_count, rates):
    rng, truth = np.random.default_rng(0), rates[0] - rates[1]
    covered, naive, rejected = [], [], []
    for _ in range(600):
        first, second, groups = simulate(rng, group_count, rates)
        grouped, single = (
            compare_paired(first, second, g) for g in (groups, np.arange(len(groups)))
        )
        covered.append(grouped.interval[0] <= truth <= grouped.interval[1])
        naive.append(single.interval[0] <= truth <= single.interval[1])
        rejected.append(grouped.p < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.975
    assert np.mean(naive) < 0.9
    assert truth or np.mean(rejected) <= 0.06
