"""What a site's labels are worth beside public ones, and the default head's macro F1.

    python benchmarks/site_labels.py TRASHNET TACO/labels.csv

TrashNet stands for the public data, and TACO's crops for the site. For each seed a third of TACO's
photos are held out, and the site's labels come from the rest: at random, or as `pick` chooses.
"""

import sys
from pathlib import Path

import numpy as np
from labelled_sets import Labelled, load
from picking import picked_order
from sklearn.metrics import f1_score

from wastebench.datasets.splits.allocation import allocate
from wastebench.models.frozen.head import fit_head

SPENT, SEEDS = (0, 40, 120, 240, 480, 1000), range(10, 13)
MOST_PICKED = 240


def answers(site: Labelled, public: Labelled, test: Labelled) -> np.ndarray:
    embeddings, names, groups = map(
        np.concatenate, zip(vars(site).values(), vars(public).values(), strict=True)
    )
    classes, labels = np.unique(names, return_inverse=True)
    on_site = np.arange(len(labels)) < len(site.labels)
    options = {"class_count": len(classes), "seed": 0, "on_site": on_site}
    head, _ = fit_head(embeddings, labels, groups, **options)
    return classes[head.probabilities(test.embeddings).argmax(axis=1)]


def figures(truth: np.ndarray, given: np.ndarray) -> np.ndarray:
    return 100 * np.array([(truth == given).mean(), f1_score(truth, given, average="macro")])


def curves(public: Labelled, site: Labelled, seed: int) -> dict[tuple[str, int], np.ndarray]:
    is_test = allocate(site.labels, site.groups, [2, 1], seed=seed) == 1
    pool, test, nothing = site[~is_test], site[is_test], site[np.arange(0)]
    shuffled = np.random.default_rng(seed).permutation(len(pool.labels))
    ways = {
        "The site's alone": (shuffled, nothing),
        "With TrashNet": (shuffled, public),
        "With TrashNet, picked": (np.array(picked_order(pool, MOST_PICKED, public)), public),
    }
    found = {("With TrashNet", 0): figures(test.labels, answers(nothing, public, test))}
    for way, (order, others) in ways.items():
        for spent in [count for count in SPENT[1:] if count <= len(order)]:
            found[way, spent] = figures(test.labels, answers(pool[order[:spent]], others, test))
    return found


def show_curves(public: Labelled, site: Labelled) -> None:
    runs = [curves(public, site, seed) for seed in SEEDS]
    means = {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}
    print(f"Accuracy / macro F1\n| Site labels | {' | '.join(map(str, SPENT))} |")
    for way in dict.fromkeys(way for way, _ in means):
        cells = (
            "{:.1f} / {:.1f}".format(*means[way, n]) if (way, n) in means else "" for n in SPENT
        )
        print(f"| {way} | {' | '.join(cells)} |", flush=True)


def show_folds(name: str, data: Labelled) -> None:
    folds, given = allocate(data.labels, data.groups, [1] * 5, seed=SEEDS[0]), data.labels.copy()
    for fold in range(5):
        given[folds == fold] = answers(data[np.arange(0)], data[folds != fold], data[folds == fold])
    print("{}, five folds: {:.1f} / {:.1f}".format(name, *figures(data.labels, given)), flush=True)


if __name__ == "__main__":
    trashnet, taco = (load(Path(source)) for source in sys.argv[1:])
    show_curves(trashnet, taco)
    show_folds("TACO", taco)
    show_folds("TrashNet", trashnet)
