"""Whether the findings and the model are as good after an update as after a fresh fit.

    python benchmarks/updates.py STRAYS NAME=FOLDER [NAME=FOLDER ...]

The folders are those of curation.py. Each gets wrong labels and strays. Then each twentieth of it
in turn is added to a fit of the rest, which is the most that an update takes. In the second way of
dealing, an added part is one k-means cluster, so it is of a kind that the fit has hardly seen.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import planting
from curation import LABELS, SEED, admitted, figures, read_set, subjects
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from wastebench.datasets import growth
from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence
from wastebench.datasets.curation.findings import findings, scored
from wastebench.datasets.items import images_of
from wastebench.models.contract import Examples
from wastebench.models.earlier import EarlierFit
from wastebench.models.embedding import Embedder
from wastebench.models.registry import find_model

PARTS = 20
KINDS = [findings()[name] for name in ("label", "wrong_cluster", "off_topic")]


def with_faults(items: pd.DataFrame, strays: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(SEED)
    classes, labels = np.unique(items["label"], return_inverse=True)
    plain = LogisticRegression(C=10, max_iter=300)
    chances = cross_val_predict(plain, subjects(items), labels, method="predict_proba")
    given = planting.wrong_labels(labels, chances, True, rng)
    faulty = pd.concat(
        [
            items.assign(label=classes[given], wrong=given != labels, stray=False),
            strays.assign(label=rng.choice(classes, len(strays)), wrong=False, stray=True),
        ]
    )
    unscored = dict.fromkeys(field for kind in KINDS for field in kind.fields)
    return faulty.sort_values("content_hash").reset_index(drop=True).assign(**unscored)


def audited(items: pd.DataFrame, classes: list[str], baseline: Baseline) -> pd.DataFrame:
    evidence = Evidence(items, Embedder(), baseline=baseline, classes=classes)
    scored(evidence, KINDS)
    return evidence.items


def updated(items: pd.DataFrame, parts: np.ndarray) -> Iterator[pd.DataFrame]:
    classes = items["label"].tolist()
    for part in range(PARTS):
        audited(items[parts != part], classes, full := Baseline())
        yield audited(items[parts == part], classes, Baseline(full.notes))


def describe(items: pd.DataFrame) -> str:
    label, cluster, off_topic = (kind.flag(items) for kind in KINDS)
    found = (
        figures(items["wrong"], 1 - items["label_score"].astype(float), label | cluster),
        figures(items["stray"], items["off_topic_score"], off_topic),
    )
    return "wrong labels {}, strays {}".format(
        *(" / ".join(f"{x:.3f}" for x in it) for it in found)
    )


def model_answers(items: pd.DataFrame) -> str:
    """On a third of the groups, after a fresh fit and after an update with the last twentieth."""
    classes, labels = np.unique(items["label"], return_inverse=True)
    examples = Examples(images_of(items), labels, items["shot_group"].to_numpy(str))
    is_test = pd.factorize(examples.groups)[0] % 3 == 0
    train, test = examples.where(~is_test), examples.where(is_test)
    memory, answers = Memory("benchmark"), []
    for share, may_update in ((0.953, False), (1, True), (1, False)):
        model = find_model("probe").create(classes.tolist())
        model.earlier = EarlierFit(memory, is_usable=may_update, name="kept")
        model.fit(train.where(np.arange(int(share * len(train)))), train.where(np.arange(0)))
        assert bool(model.history.updated_with) == may_update
        answers.append(model.probabilities(test.images).argmax(axis=1))
    memory.forget()
    before, after, fresh = (f"{(one == test.labels).mean():.1%}" for one in answers)
    same = (answers[1] == answers[2]).mean()
    return f"{before} before, {after} updated, {fresh} fresh; {same:.1%} of {len(test)} the same"


def main(stray_folder: Path, sets: dict[str, Path]) -> None:
    growth.LEAST_ITEMS = 0
    listed = pd.read_csv(LABELS / "strays.csv").query("half == 'held out'")
    strays = admitted(stray_folder / listed["name"], label="")
    for name, folder in sets.items():
        sound = read_set(name, folder).drop_duplicates("content_hash").sort_values("content_hash")
        print(f"{name}: {len(sound):,} items\n  {'Model':22}{model_answers(sound)}")
        items = with_faults(sound, strays)
        fresh = audited(items, items["label"].tolist(), Baseline())
        print(f"  {'Fresh':22}{describe(fresh)}")
        for way, parts in {
            "Added at random": np.arange(len(items)) % PARTS,
            "Added by cluster": KMeans(PARTS, random_state=SEED).fit_predict(subjects(items)),
        }.items():
            print(f"  {way:22}{describe(pd.concat(updated(items, parts)))}", flush=True)


if __name__ == "__main__":
    named = (argument.split("=", 1) for argument in sys.argv[2:])
    main(Path(sys.argv[1]), {name: Path(folder) for name, folder in named})
