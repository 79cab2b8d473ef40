"""How often the 95% intervals hold the true figure, in simulations: python benchmarks/intervals.py

The items of a group mostly fail together, as repeated shots do. A second model repeats the first's
answers for four groups in five, and is as good on average.
"""

import numpy as np

from wastebench.evaluation.macro_f1 import macro_f1_interval
from wastebench.evaluation.metrics import accuracy_interval, recall_interval
from wastebench.evaluation.statistics import compare_macro_f1

TRIALS = 500
# Each class's count of groups, and its recall. The last class is the one whose recall is checked.
CASES = {
    "4 classes, one of 4 groups": ([200, 100, 60, 4], [0.97, 0.95, 0.9, 0.75]),
    "6 classes, one of 20 groups": ([60, 75, 60, 90, 70, 20], [0.97] * 5 + [0.85]),
    "26 classes of 3 groups": ([3] * 26, [0.9] * 26),
    "70 classes of 1 to 20 groups": ([1, 2, 5, 20, 10] * 14, [0.5, 0.6, 0.7, 0.9, 0.8] * 14),
}
GROUP_SIZES = {
    "mostly 1 to 5": lambda rng, count: np.minimum(rng.geometric(0.4, count), 12),
    "a few up to 40": lambda rng, count: np.minimum(rng.zipf(2, count), 40),
}


def answers(rng, labels, groups, recalls):
    count, classes = groups.max() + 1, len(recalls)
    shared, own = rng.random(count)[groups], rng.random(len(groups))
    is_right = np.where(rng.random(len(groups)) < 0.8, shared, own) < recalls[labels]
    return np.where(is_right, labels, (labels + rng.integers(1, classes, count)[groups]) % classes)


def coverage(counts, recalls, sizes):
    rng, hits = np.random.default_rng(0), counts * recalls
    called = hits + ((counts - hits).sum() - (counts - hits)) / (len(counts) - 1)
    truths = hits.sum() / counts.sum(), np.mean(2 * hits / (counts + called)), recalls[-1], 0
    of_group, held = np.repeat(np.arange(len(counts)), counts), []
    for _ in range(TRIALS):
        groups = np.repeat(np.arange(len(of_group)), sizes(rng, len(of_group)))
        labels = of_group[groups]
        first, other = (answers(rng, labels, groups, recalls) for _ in range(2))
        second = np.where(rng.random(len(of_group))[groups] < 0.8, first, other)
        right, last = first == labels, labels == len(counts) - 1
        bounds = (
            accuracy_interval(right, groups),
            macro_f1_interval(labels, first, groups),
            recall_interval(right[last], groups[last]),
            compare_macro_f1(first[None], second[None], labels, groups).interval,
        )
        held.append([low <= it <= high for it, (low, high) in zip(truths, bounds, strict=True)])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print("| Test items | Items in a group | Accuracy | Macro F1 | Recall | Lead in macro F1 |")
    for case, (counts, recalls) in CASES.items():
        for title, sizes in GROUP_SIZES.items():
            shares = coverage(np.array(counts), np.array(recalls), sizes)
            print("|", " | ".join([case, title, *(f"{share:.1%}" for share in shares)]), "|")
