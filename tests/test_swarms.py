"""The optimisers' equations, worked by hand, and their searches."""

import math
from itertools import islice

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from wastebench.evaluation.statistics import compare_groups, holm, rank_sum
from wastebench.models.tuning import moves
from wastebench.models.tuning.swarms import SWARMS, Swarm, search, share_gone

X, Q, BEST = np.array([0.2, -0.4, 0.6]), np.array([-0.5, 0.1, 0.3]), np.array([0.7, 0.0, -0.2])
SIN, COS = 0.5, math.sqrt(3) / 2  # At r2 = 1/12.


def test_belugas_swim():
    reach = (0.3 - 0.2) * 1.5
    expected = [0.2 + reach * COS, -0.4, 0.6 + reach * SIN]
    assert moves.beluga_swim_in_pair(X, Q, 2, 0, 0.5, 1 / 12) == approx(expected)
    expected = [-0.4 + 0.5 * 1.5 * SIN, 0.6 - 0.5 * 1.5 * COS, 0.2 - 0.1 * 1.5 * SIN]
    assert moves.beluga_swim(X, Q, np.array([1, 2, 0]), 0.5, 1 / 12) == approx(expected)


def test_belugas_prey_with_mantegnas_levy_flight():
    sigma = (
        special.gamma(2.5) * math.sin(0.75 * math.pi) / special.gamma(1.25) / 1.5 / 2**0.25
    ) ** (1 / 1.5)
    levy = 0.05 * sigma * 2 / 4  # u = 2, and |v| = 8.
    expected = 0.3 * 0.7 - 0.5 * 0.2 + 2 * 0.5 * 0.75 * levy * (-0.7)
    found = moves.beluga_prey(X, Q, BEST, 0.25, 0.3, 0.5, np.full(3, 2.0), np.full(3, -8.0))
    assert found[0] == approx(expected, abs=1e-6)


def test_belugas_fall():
    expected = 0.5 * -0.4 - 0.2 * 0.1 + 0.9 * 2 * math.exp(-2 * 0.08 * 10 * 0.4)
    assert moves.beluga_fall(X, Q, 0.4, 10, 0.5, 0.2, 0.9)[1] == approx(expected)


def test_wolves_follow_three_leaders():
    r = np.array([[1.0] * 3, [0.5] * 3, [0.25] * 3])
    towards = [0.7 - 1.5 * abs(0.35 - 0.2), -0.5, 0.2 + 0.75 * abs(0.1 - 0.2)]
    found = moves.wolf(X, np.array([BEST, Q, X]), 0.25, r, np.full((3, 3), 0.25))
    assert found[0] == approx(sum(towards) / 3)


def test_humpbacks_encircle_search_and_spiral():
    assert moves.humpback(X, Q, BEST, 0.25, 0.1, 0.75, 0.25, 0)[0] == approx(0.7 - 0.75 * 0.15)
    assert moves.humpback(X, Q, BEST, 0.25, 0.1, 0.0, 0.25, 0)[0] == approx(-0.5 + 1.5 * 0.45)
    assert moves.humpback(X, Q, BEST, 0.5, 0.9, 0, 0, 1)[0] == approx(0.7 - 0.5 * math.exp(-1.5))
    assert moves.humpback(X, Q, BEST, 0.5, 0.9, 0, 0, 0)[0] == approx(0.7 + 0.5 * math.e)


def test_particles_settle():
    flow = -2 * (math.exp(-0.4 * math.sqrt(0.5)) - 1)
    arguments = (X, BEST, 0.5, np.full(3, 0.4), np.full(3, 0.1), 0.6)
    assert moves.particle(*arguments, 0.2)[0] == approx(0.7 - 0.5 * flow)
    generation = 0.3 * (0.7 - 0.4 * 0.2) * flow
    assert moves.particle(*arguments, 0.8)[0] == approx(
        0.7 - 0.5 * flow + generation / 0.4 * (1 - flow)
    )


def test_seagulls_spiral():
    turn = math.pi / 4
    expected = abs(1.5 * 0.2 + 2 * 2.25 * 0.4 * 0.5) * math.exp(3 * turn) * turn / 2 + 0.7
    assert moves.seagull(X, BEST, 0.25, np.full(3, 0.4), np.full(3, turn))[0] == approx(expected)


def run(name, fitness, seed, size=15, dimensions=3, trials=300):
    swarm, tried = Swarm(size, dimensions, np.random.default_rng(seed)), []
    steps = search(name, swarm, lambda: share_gone(len(tried), trials, size))
    point = next(steps)
    for _ in range(trials):
        tried.append(point.copy())
        point = steps.send(fitness(point))
    return swarm, np.array(tried)


@pytest.mark.parametrize("name", SWARMS)
@pytest.mark.parametrize("dimensions", [1, 3, 5])
def test_a_search_stays_in_its_box_and_closes_in_on_a_shifted_optimum(name, dimensions):
    def fitness(point):
        return -np.square(point - np.resize([0.4, -0.6], dimensions)).sum()

    gains = []
    for seed in range(5):
        swarm, tried = run(name, fitness, seed, dimensions=dimensions)
        scores = list(map(fitness, tried))
        assert np.abs(tried).max() <= 1
        assert fitness(swarm.leaders(1)[0]) == max(scores)
        gains.append(max(scores) > max(scores[:15]))
    # Most of a seagull's moves end on a bound, so it seldom betters its start.
    assert sum(gains) >= (1 if name == "soa" else 3)


@pytest.mark.parametrize("name", SWARMS)
def test_only_belugas_and_particles_refuse_a_worse_place(name):
    scores = iter(range(0, -999, -1))
    swarm, tried = run(name, lambda _: next(scores), 0, trials=60)
    assert np.array_equal(swarm.points, tried[:15]) == (name in ("mbwo", "eo"))


def test_belugas_choose_their_moves_as_often_as_the_balance_factor_says(monkeypatch):
    calls = []
    for move in ("beluga_swim_in_pair", "beluga_swim", "beluga_prey", "beluga_fall"):
        monkeypatch.setattr(moves, move, lambda x, *_, move=move: calls.append(move) or x)
    for size, swim in ((15, "beluga_swim_in_pair"), (14, "beluga_swim")):
        calls.clear()
        steps = search("mbwo", Swarm(size, 3, np.random.default_rng(0)), lambda: 0.4)
        next(steps)
        for _ in islice(iter(lambda steps=steps: steps.send(0) is None, True), 6000):
            pass
        whales = len(calls) - calls.count("beluga_fall")
        assert calls.count(swim) / whales == approx(1 - 0.5 / 0.8, abs=0.02)
        assert calls.count("beluga_fall") / whales == approx(0.08 / 0.8, abs=0.015)


def test_the_statistics_are_scipys():
    rng = np.random.default_rng(0)
    groups = [rng.normal(shift, 1 + shift, 6) for shift in range(3)]
    found = compare_groups(groups)
    assert found.shapiro == stats.shapiro(np.concatenate([g - g.mean() for g in groups])).pvalue
    assert (found.levene, found.kruskal) == (
        stats.levene(*groups).pvalue,
        stats.kruskal(*groups).pvalue,
    )
    assert compare_groups([[1, 1], [2, 2]]).kruskal is None
    assert rank_sum([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]) == approx(2 / math.comb(10, 5))
    assert rank_sum([1, 1], [1, 1]) == 1
    assert holm([0.04, 0.01, 0.03, 0.6]) == approx([0.09, 0.04, 0.09, 0.6])
