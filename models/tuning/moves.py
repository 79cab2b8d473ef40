"""The swarm optimisers' update equations. Each is handed its random numbers.

`x` is the moving member, `q` another one, and `best` the best so far. `tau` is the share of the
search that has gone by.
"""

import numpy as np

Point = np.ndarray

_LEVY_SIGMA = 0.69657
_LEVY_POWER = 1.5
_WIDTH = 2
"""Of the search box, which is [-1, 1] in every dimension."""


def whale_fall_chance(tau: float) -> float:
    return 0.1 - 0.05 * tau


def beluga_swim_in_pair(x: Point, q: Point, a: int, b: int, r1: float, r2: float) -> Point:
    """Exploration with few dimensions: two of them move, in mirror image."""
    y, reach = x.copy(), (q[a] - x[b]) * (1 + r1)
    y[a] += reach * np.sin(2 * np.pi * r2)
    y[b] += reach * np.cos(2 * np.pi * r2)
    return y


def beluga_swim(x: Point, q: Point, order: np.ndarray, r1: float, r2: float) -> Point:
    """Exploration with many dimensions, which `order` permutes."""
    wave = np.resize([np.sin(2 * np.pi * r2), np.cos(2 * np.pi * r2)], len(x))
    return np.asarray(x[order] + (q[order[0]] - x[order]) * (1 + r1) * wave)


def beluga_prey(
    x: Point, q: Point, best: Point, tau: float, r3: float, r4: float, u: Point, v: Point
) -> Point:
    """Exploitation, with a Lévy flight from the normal draws `u` and `v`."""
    levy = 0.05 * _LEVY_SIGMA * u / np.abs(v) ** (1 / _LEVY_POWER)
    return np.asarray(r3 * best - r4 * x + 2 * r4 * (1 - tau) * levy * (q - x))


def beluga_fall(
    x: Point, q: Point, tau: float, size: int, r5: float, r6: float, r7: float
) -> Point:
    step = _WIDTH * np.exp(-2 * whale_fall_chance(tau) * size * tau)
    return np.asarray(r5 * x - r6 * q + r7 * step)


def wolf(x: Point, leaders: np.ndarray, tau: float, r: np.ndarray, r2: np.ndarray) -> Point:
    """GWO. `r` and `r2` have a row for each of the three leaders."""
    a = 2 * (1 - tau)
    return np.asarray((leaders - a * (2 * r - 1) * np.abs(2 * r2 * leaders - x)).mean(axis=0))


def humpback(
    x: Point, q: Point, best: Point, tau: float, coin: float, r: float, r2: float, r3: float
) -> Point:
    """WOA: it encircles the best or searches around `q`, or else it spirals."""
    if coin < 0.5:
        reach = 2 * (1 - tau) * (2 * r - 1)
        centre = best if abs(reach) < 1 else q
        return np.asarray(centre - reach * np.abs(2 * r2 * centre - x))
    turn = 1 - (2 + tau) * r3
    return np.asarray(np.abs(best - x) * np.exp(turn) * np.cos(2 * np.pi * turn) + best)


def particle(
    x: Point, balance: Point, tau: float, rate: Point, r: Point, r1: float, r2: float
) -> Point:
    """EO, towards `balance`: one of the four best, or their mean."""
    flow = 2 * np.sign(r - 0.5) * (np.exp(-rate * (1 - tau) ** tau) - 1)
    generation = (0.5 * r1 if r2 >= 0.5 else 0) * (balance - rate * x) * flow
    return np.asarray(balance + (x - balance) * flow + generation / rate * (1 - flow))


def seagull(x: Point, best: Point, tau: float, r: Point, turn: Point) -> Point:
    """SOA. Its spiral grows so fast with `turn`, up to 2π, that most moves end on a bound."""
    a = 2 * (1 - tau)
    distance = np.abs(a * x + 2 * a**2 * r * (best - x))
    return np.asarray(distance * np.exp(3 * turn) * turn * np.sin(turn) * np.cos(turn) + best)
