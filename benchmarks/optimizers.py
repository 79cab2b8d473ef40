"""The swarm optimisers against random search, on test functions whose optimum is not at the origin.

    python benchmarks/optimizers.py

Each seed draws a new shift. The table has the median of the least value found, marked + or - where
Wilcoxon's rank-sum test, corrected by Holm's method, finds it better or worse than random search.
"""

import numpy as np

from wastebench.evaluation.statistics import LEVEL, holm, rank_sum
from wastebench.models.tuning.swarms import SWARMS, Swarm, search, share_gone

SEEDS = 50
FUNCTIONS = {
    "sphere": lambda z: np.square(5.12 * z).sum(),
    "Rosenbrock": lambda z: (
        100 * (2 * z[1:] + 1 - (2 * z[:-1] + 1) ** 2) ** 2 + 4 * z[:-1] ** 2
    ).sum(),
    "Rastrigin": lambda z: (np.square(5.12 * z) + 10 - 10 * np.cos(2 * np.pi * 5.12 * z)).sum(),
}
# Dimensions, swarm size and trials: `tune`'s default, the paper's, and a larger problem.
BUDGETS = ((3, 10, 60), (3, 30, 690), (10, 30, 690))


def least(name: str, function, dimensions: int, size: int, trials: int, seed: int) -> float:
    shift = np.random.default_rng((0, seed)).uniform(-0.8, 0.8, dimensions)
    rng, values = np.random.default_rng((1, seed)), []
    if name == "random":
        return min(function(point - shift) for point in rng.uniform(-1, 1, (trials, dimensions)))
    steps = search(
        name, Swarm(size, dimensions, rng), lambda: share_gone(len(values), trials, size)
    )
    point = next(steps)
    while len(values) < trials:
        values.append(function(point - shift))
        point = steps.send(-values[-1])
    return min(values)


def main() -> None:
    print("| Function | Dimensions | Trials | random |", " | ".join(SWARMS), "|")
    for budget in BUDGETS:
        for title, function in FUNCTIONS.items():
            found = {
                name: [least(name, function, *budget, seed) for seed in range(SEEDS)]
                for name in ("random", *SWARMS)
            }
            chance = found.pop("random")
            p_values = holm([rank_sum(values, chance) for values in found.values()])
            cells = [
                f"{np.median(values):.3g}"
                + ("" if p >= LEVEL else " +" if np.median(values) < np.median(chance) else " -")
                for values, p in zip(found.values(), p_values, strict=True)
            ]
            print(
                f"| {title} | {budget[0]} | {budget[2]} | {np.median(chance):.3g} |",
                " | ".join(cells),
                "|",
            )


if __name__ == "__main__":
    main()
