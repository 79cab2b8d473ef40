"""Swarm optimisers, as generators: each yields a point in [-1, 1]^d and is sent its fitness.

Beluga whales mix dimensions and pull towards the origin, so settings are searched in that box
and not in their own units. Higher fitness is better.
"""

from collections.abc import Callable, Generator

import numpy as np

from wastebench.models.tuning import moves
from wastebench.models.tuning.moves import Point

Search = Generator[Point, float, None]

LEAST_SIZE = 4


class Swarm:
    def __init__(self, size: int, dimensions: int, rng: np.random.Generator) -> None:
        self.size, self.dimensions, self.rng = size, dimensions, rng
        self.points = rng.uniform(-1, 1, (size, dimensions))
        self.fitness = np.full(size, -np.inf)
        self._elite: list[tuple[float, Point]] = []

    def leaders(self, count: int) -> np.ndarray:
        """The best points so far, best first."""
        return np.array([point for _, point in self._elite[:count]])

    def other(self, member: int) -> Point:
        return np.asarray(self.points[(member + self.rng.integers(1, self.size)) % self.size])

    def move(self, member: int, point: Point, *, only_if_better: bool) -> Search:
        point = point.clip(-1, 1)
        fitness = yield point
        self._elite = sorted([*self._elite, (fitness, point)], key=lambda one: -one[0])[:LEAST_SIZE]
        if fitness > self.fitness[member] or not only_if_better:
            self.points[member], self.fitness[member] = point, fitness


def _belugas(swarm: Swarm, tau: float) -> Search:
    rng, dimensions, (best,) = swarm.rng, swarm.dimensions, swarm.leaders(1)
    balances = rng.random(swarm.size) * (1 - tau / 2)
    for member, balance in enumerate(balances):
        x, q, (r1, r2) = swarm.points[member], swarm.other(member), rng.random(2)
        order = rng.permutation(dimensions)
        if balance <= 0.5:
            y = moves.beluga_prey(x, q, best, tau, r1, r2, *rng.standard_normal((2, dimensions)))
        elif 2 <= dimensions <= swarm.size / 5:
            y = moves.beluga_swim_in_pair(x, q, order[0], order[1], r1, r2)
        else:
            y = moves.beluga_swim(x, q, order, r1, r2)
        yield from swarm.move(member, y, only_if_better=True)
    for member in np.flatnonzero(balances <= moves.whale_fall_chance(tau)).tolist():
        x, q = swarm.points[member], swarm.other(member)
        y = moves.beluga_fall(x, q, tau, swarm.size, *rng.random(3))
        yield from swarm.move(member, y, only_if_better=True)


def _wolves(swarm: Swarm, tau: float) -> Search:
    leaders = swarm.leaders(3)
    for member, x in enumerate(swarm.points):
        y = moves.wolf(x, leaders, tau, *swarm.rng.random((2, *leaders.shape)))
        yield from swarm.move(member, y, only_if_better=False)


def _humpbacks(swarm: Swarm, tau: float) -> Search:
    (best,) = swarm.leaders(1)
    for member, x in enumerate(swarm.points):
        y = moves.humpback(x, swarm.other(member), best, tau, *swarm.rng.random(4))
        yield from swarm.move(member, y, only_if_better=False)


def _particles(swarm: Swarm, tau: float) -> Search:
    rng, leaders = swarm.rng, swarm.leaders(4)
    pool = np.vstack([leaders, leaders.mean(axis=0)])
    for member, x in enumerate(swarm.points):
        rate, r = 1 - rng.random((2, swarm.dimensions))
        y = moves.particle(x, rng.choice(pool), tau, rate, r, *rng.random(2))
        yield from swarm.move(member, y, only_if_better=True)


def _seagulls(swarm: Swarm, tau: float) -> Search:
    (best,) = swarm.leaders(1)
    for member, x in enumerate(swarm.points):
        r, turn = swarm.rng.random((2, swarm.dimensions))
        y = moves.seagull(x, best, tau, r, 2 * np.pi * turn)
        yield from swarm.move(member, y, only_if_better=False)


SWARMS: dict[str, Callable[[Swarm, float], Search]] = {
    "mbwo": _belugas,
    "gwo": _wolves,
    "woa": _humpbacks,
    "eo": _particles,
    "soa": _seagulls,
}


def search(name: str, swarm: Swarm, clock: Callable[[], float]) -> Search:
    """It never ends. `clock` is asked at each iteration how much of the budget has gone."""
    for member, point in enumerate(swarm.points):
        yield from swarm.move(member, point, only_if_better=False)
    while True:
        yield from SWARMS[name](swarm, clock())


def share_gone(done: int, trials: int, size: int) -> float:
    """t / T, for a swarm of `size` that has used `done` of its `trials`."""
    return min(1, done / max(1, trials - size))
