"""Accuracy against labels spent, for `pick` and for labelling at random.

    python benchmarks/picking.py FOLDER [FOLDER ...]

Each folder has a folder for each class. For each seed, 30% of its groups are held out, and the rest
is a pool with no labels. `pick` chooses from it in rounds of 40, and the default head is fitted
to the labels so far. The held-out groups stand for the test draw. If that is still to come, `pick`
leaves a reserve of the pool for it. One baseline labels photos at random, and the other takes one
photo of every object before a second of any.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import Labelled, load

from wastebench.datasets import picks
from wastebench.datasets.splits.allocation import allocate
from wastebench.models.embedding import Embedder
from wastebench.models.frozen.head import fit_head
from wastebench.models.picking import pick_to_label

ROUND, SPENT = 40, (40, 80, 120, 160, 200, 240, 360, 480)
# The method was chosen with the seeds below 10.
SEEDS = range(10, 16)


def picked_order(
    pool: Labelled, count: int, public: Labelled | None = None, *, has_drawn: bool = False
) -> list[int]:
    """The pool's items as `pick` would ask for them, round by round."""
    items = pd.DataFrame({"shot_group": pool.groups, "split_group": pool.groups, "on_site": True})
    items = items.assign(label=None, picked_for=None, last_split=None)
    items["issues"] = [["unlabelled"]] * len(items)
    public = public or pool[np.arange(0)]
    embeddings = np.vstack([pool.embeddings, public.embeddings])
    known = pd.DataFrame({"shot_group": public.groups, "label": public.labels, "on_site": False})
    known.index += len(items)
    order: list[int] = []
    while len(order) < count:
        labelled = pd.concat([items.loc[order], known])
        open_items = picks.open_to_training(items)
        open_items["reserved"] &= not has_drawn
        new = pick_to_label(open_items, labelled, ROUND, embeddings.__getitem__, Embedder.identity)
        items.loc[new, "label"], items.loc[new, "picked_for"] = pool.labels[new], "train"
        order += list(new)
    return order


def accuracy(train: Labelled, test: Labelled) -> float:
    classes, labels = np.unique(train.labels, return_inverse=True)
    head, _ = fit_head(train.embeddings, labels, train.groups, class_count=len(classes), seed=0)
    return (classes[head.probabilities(test.embeddings).argmax(axis=1)] == test.labels).mean()


def curves(data: Labelled, seed: int) -> dict[str, list[float]]:
    is_test = allocate(data.labels, data.groups, [7, 3], seed=seed) == 1
    pool, test = data[~is_test], data[is_test]
    shuffled = np.random.default_rng(seed).permutation(len(pool.labels))
    nth_shot = pd.Series(shuffled).groupby(pool.groups[shuffled]).cumcount()
    orders = {
        "Random": shuffled,
        "Random, no repeats": shuffled[np.argsort(nth_shot, kind="stable")],
        "`pick`": np.array(picked_order(pool, max(SPENT), has_drawn=True)),
        "`pick`, before any draw": np.array(picked_order(pool, max(SPENT))),
    }
    return {way: [accuracy(pool[it[:n]], test) for n in SPENT] for way, it in orders.items()}


def show(name: str, data: Labelled) -> None:
    print(f"\n{name}: {len(data.labels):,} photos in {len(set(data.groups)):,} groups")
    print(f"| Labels | {' | '.join(map(str, SPENT))} |")
    runs = [curves(data, seed) for seed in SEEDS]
    found = {way: 100 * np.array([run[way] for run in runs]) for way in runs[0]}
    for way, rows in found.items():
        print(f"| {way} | {' | '.join(f'{mean:.1f}' for mean in rows.mean(axis=0))} |")
    for spent in (160, 240):
        lead = found["`pick`"][:, SPENT.index(spent)] - found["Random"][:, -1]
        error = lead.std(ddof=1) / len(lead) ** 0.5
        print(f"{spent} picked less 480 random: {lead.mean():+.1f} ± {error:.1f} (standard error)")


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        show(folder.name, load(folder))
