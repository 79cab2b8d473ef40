"""Which optimiser tunes the default model best, at `tune`'s default budget.

    python benchmarks/tuning.py FOLDER [FOLDER ...]

Each folder holds class folders. It needs no database. The head is kernel ridge regression, so one
eigendecomposition for each gamma gives its validation fitness at every ridge. The optimisers then
search that table, and are scored by how many points of fitness they end below its best.
"""

import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import optuna

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.images import looks_like_image
from wastebench.datasets.pixels import WORKING_SIDE, ImageRef
from wastebench.evaluation.statistics import holm, rank_sum
from wastebench.models.decoding import admit_files
from wastebench.models.embedding import Embedder
from wastebench.models.registry import find_model
from wastebench.models.tuning.plans import make_plans
from wastebench.models.tuning.sampler import OPTIMIZERS, baseline_sampler
from wastebench.models.tuning.space import decode, read_space
from wastebench.models.tuning.swarms import SWARMS, Swarm, search, share_gone

DRAWS, SEEDS, STEPS, TRAINED, VALIDATED = 4, 10, 33, 600, 400
PROBE = find_model("probe")
SPACE, TRIALS = read_space(PROBE.adapter.search_space, PROBE, {}), PROBE.adapter.search_trials
GAMMAS = np.geomspace(SPACE["gamma"].low, SPACE["gamma"].high, STEPS)
RIDGES = np.geomspace(SPACE["ridge"].low, SPACE["ridge"].high, STEPS)
BALANCES = ("none", "weights")


def embedded(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The embeddings and the labels of its distinct readable photos."""
    files = sorted(filter(looks_like_image, folder.glob("*/*.*")))
    admitted = admit_files(files, WORKING_SIDE)
    images = list({one.content_hash: one for one in admitted if isinstance(one, ImageRef)}.values())
    labels = np.unique([Path(one.path).parent.name for one in images], return_inverse=True)[1]
    return Embedder().embed(images).astype(np.float32), labels


def fitness_of(labels: np.ndarray, predicted: np.ndarray, count: int) -> float:
    """The mean of macro sensitivity and specificity. `metrics` would work out much else."""
    confusion = np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)
    right, sizes, given = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    seen = sizes > 0
    specificity = 1 - (given - right) / (len(labels) - sizes)
    return ((right[seen] / sizes[seen]).mean() + specificity[seen].mean()) / 2


def fitness_table(embeddings: np.ndarray, labels: np.ndarray, draw: int) -> np.ndarray:
    """By balance, gamma and ridge, for one random draw of training and validation items."""
    order = np.random.default_rng(draw).permutation(len(labels))
    train, validation = order[:TRAINED], order[TRAINED : TRAINED + VALIDATED]
    units = unit_rows((embeddings - embeddings[train].mean(0)) / (embeddings[train].std(0) + 1e-6))
    among, across = units[train] @ units[train].T, units[validation] @ units[train].T
    count, table = labels.max() + 1, np.empty((len(BALANCES), STEPS, STEPS))
    targets, sizes = np.eye(count)[labels[train]] - 1 / count, np.bincount(labels[train])
    weights = {"none": np.ones(TRAINED), "weights": sizes[sizes > 0].mean() / sizes[labels[train]]}
    for (layer, balance), (row, gamma) in product(enumerate(BALANCES), enumerate(GAMMAS)):
        root = np.sqrt(weights[balance])[:, None]
        values, vectors = np.linalg.eigh(root * np.exp(gamma * (among - 1)) * root.T)
        left, right = np.exp(gamma * (across - 1)) @ (root * vectors), vectors.T @ (root * targets)
        for column, ridge in enumerate(RIDGES):
            predicted = (left @ (right / (values + ridge)[:, None])).argmax(axis=1)
            table[layer, row, column] = fitness_of(labels[validation], predicted, count)
    return table


def looked_up(table: np.ndarray) -> Callable[[dict], float]:
    def fitness(point: dict) -> float:
        row = np.abs(np.log(GAMMAS / point["gamma"])).argmin()
        column = np.abs(np.log(RIDGES / point["ridge"])).argmin()
        return table[BALANCES.index(point["balance"]), row, column]

    return fitness


def best_found(name: str, fitness: Callable[[dict], float], seed: tuple[int, ...]) -> float:
    if name not in SWARMS:
        study = optuna.create_study(direction="maximize", sampler=baseline_sampler(name, *seed))
        for _ in range(TRIALS):
            trial = study.ask(SPACE)
            study.tell(trial, fitness(trial.params))
        return study.best_value
    found, size = [], make_plans([name], 1, None, False, TRIALS, None)[0].population
    swarm = Swarm(size, len(SPACE), np.random.default_rng(seed))
    steps = search(name, swarm, lambda: share_gone(len(found), TRIALS, size))
    point = next(steps)
    while len(found) < TRIALS:
        found.append(fitness(decode(SPACE, point)))
        point = steps.send(found[-1])
    return max(found)


def main(*folders: str) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print("| Photos |", " | ".join(OPTIMIZERS), "|")
    pooled: dict[str, list[float]] = {name: [] for name in OPTIMIZERS}
    for number, folder in enumerate(folders):
        embeddings, labels = embedded(Path(folder))
        for draw in range(DRAWS):
            table = fitness_table(embeddings, labels, draw)
            for name, seed in product(OPTIMIZERS, range(SEEDS)):
                best = best_found(name, looked_up(table), (number, draw, seed))
                pooled[name].append(100 * (table.max() - best))
        means = (f"{np.mean(gaps[-DRAWS * SEEDS :]):.3f}" for gaps in pooled.values())
        print(f"| {folder} |", " | ".join(means), "|", flush=True)
    print("| All |", " | ".join(f"{np.mean(gaps):.3f}" for gaps in pooled.values()), "|")
    winner = min(pooled, key=lambda name: np.mean(pooled[name]))
    others = [name for name in OPTIMIZERS if name != winner]
    p_values = holm([rank_sum(pooled[winner], pooled[name]) for name in others])
    for name, p_value in zip(others, p_values, strict=True):
        print(f"{winner} against {name}: p = {p_value:.2g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
