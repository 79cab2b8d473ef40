"""How often --abstain keeps its promise on real photos that it has not seen.

python benchmarks/abstaining.py FOLDER [FOLDER ...]

Each folder of class folders is cleaned. In each of 8 splits the default model trains on 30% of the
groups. The others are dealt 25 times into held-out items, which set the threshold, and unseen ones.
The rows marked + add the training items' out-of-fold answers to the evidence, as `probe` does.
"""

import math
import sys
from itertools import product
from pathlib import Path

import numpy as np

from wastebench import api
from wastebench.datasets.balancing import sample_groups
from wastebench.datasets.store.dataset import Store
from wastebench.evaluation.abstention import promise
from wastebench.models.registry import find_model
from wastebench.models.training import fit_model
from wastebench.runs.task import Task

SIZES, AIMS = (30, 100, 300, 1000), (0.8, 0.9, 0.95, 0.99)


def trials(task: Task, seed: int):
    examples, rng = task.examples, np.random.default_rng(seed)
    train = sample_groups(examples.labels, examples.groups, 0.3, seed)
    model = find_model("probe").create(task.classes, seed)
    fit_model(model, examples.where(train), examples.where(np.zeros(len(examples), bool)))
    rest = examples.where(np.setdiff1d(np.arange(len(examples)), np.arange(len(examples))[train]))
    answers = model.probabilities(rest.images)
    confidence, correct = answers.max(axis=1), answers.argmax(axis=1) == rest.labels
    groups = np.unique(rest.groups, return_inverse=True)[1]
    own = model.out_of_fold()
    learnt = examples.where(train)
    out_of_fold = (own.max(axis=1), own.argmax(axis=1) == learnt.labels, learnt.groups)
    for _ in range(25):
        turn = rng.permutation(groups.max() + 1)[groups]
        for size in [size for size in SIZES if size < 0.7 * len(rest)]:
            held = turn < np.sort(turn)[size]
            alone = (confidence[held], correct[held], rest.groups[held])
            pooled = tuple(map(np.concatenate, zip(alone, out_of_fold, strict=True)))
            kinds = {f"{size}": alone} | ({f"{size}+": pooled} if size in SIZES[::2] else {})
            for (kind, evidence), aim in product(kinds.items(), AIMS):
                found = promise(aim, *evidence)
                answered = ~held & (confidence >= found.threshold)
                is_made = math.isfinite(found.threshold)
                is_broken = answered.any() and correct[answered].mean() < aim
                yield (kind, aim), (is_made, is_broken, answered.sum() / (~held).sum())


for folder in map(Path, sys.argv[1:]):
    name = api.ingest(folder, name=f"abstaining-{folder.name}").dataset
    api.clean(name)
    task, results = Task.of(Store.open(name), "class", None), {}
    for seed in range(8):
        for key, outcome in trials(task, seed):
            results.setdefault(key, []).append(outcome)
    print(f"{folder.name}: held out, aim, promise made, broken, answered where made")
    for (size, aim), outcomes in results.items():
        made, broken, answered = np.array(outcomes, float).T
        share = f"{answered[made > 0].mean():.0%}" if made.any() else "-"
        print(f"{size:>6} {aim:>5.0%} {made.mean():>6.0%} {broken.mean():>6.1%} {share:>6}")
    api.delete(name)
