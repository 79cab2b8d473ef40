"""A whole kind of object under a wrong label.

Such items vouch for each other, so no single label looks wrong. They show only when the whole
cluster is left out of the fit.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.curation.neighbours import row_blocks, unit_rows
from wastebench.datasets.curation.opinion import Opinion
from wastebench.datasets.items import with_issue

_MIN_ITEMS, _MIN_OBJECTS, _MOST_ITEMS = 6, 4, 1000
_MOST_LEAVES, _MOST_REFERENCES = 1500, 8000
# A cluster is looked at again once it has grown by this factor.
_GROWTH = 1.1
_NEAREST, _MIN_FOREIGN = 10, 3
# A kind that no class has is not under a wrong label, whichever class is least unlike it.
_MIN_LIKENESS = 0.33
_MIN_LEAD, _MIN_AGREEMENT = 0.3, 0.9
# In a class that the model often gets wrong, many sound clusters would look wrong.
_MIN_RECALL = 0.75
# Scattered mistakes gather too, but they are found one by one.
_MOST_DOUBTED = 0.6


class WrongCluster(Finding):
    name, title, order = "wrong_cluster", "cluster under a wrong label", 75
    sentence = (
        "It is one of a cluster that is labelled {item.label}, "
        "but looks like {item.suggested_label}."
    )
    fields = {"wrong_cluster": str, "suggested_label": str, "suggestion_confidence": float}
    inputs, updates = ("content_hash", "label", "shot_group"), True
    scope, queue = "unconfirmed", ("wrong_cluster", False)

    def score(self, evidence: Evidence) -> pd.DataFrame:
        scores = evidence.items[list(self.fields)].assign(wrong_cluster=None).astype(object)
        if evidence.opinion:
            rows = np.flatnonzero(evidence.labels >= 0)
            labels, vectors = evidence.labels[rows], unit_rows(evidence.subjects[rows])
            # Labels that are doubted one by one must not make a sound cluster look wrong.
            suggested = pd.Index(evidence.classes).get_indexer(scores["suggested_label"])[rows]
            targets = np.eye(len(evidence.classes))[np.where(suggested < 0, labels, suggested)]
            is_right = evidence.opinion.left_out(targets).argmax(axis=1) == labels
            counts = [np.bincount(labels, one, len(evidence.classes)) for one in (None, is_right)]
            sizes, right = evidence.baseline.total("recall", np.array(counts))
            groups = evidence.groups[rows]
            suspects = [
                members
                for members in _suspects(vectors, labels, groups, sizes, evidence.baseline)
                if (suggested[members] >= 0).mean() <= _MOST_DOUBTED
                and (right / sizes)[labels[members[0]]] >= _MIN_RECALL
            ]
            for members, other, lead in _confirmed(evidence.opinion, labels, targets, suspects):
                name = evidence.items["content_hash"].iloc[rows[members]].min()[:12]
                confidence = round(min(0.5 + lead / 2, 1), 4)
                scores.iloc[rows[members]] = name, evidence.classes[other], confidence
            # With these corrections, a photo that is added to a wrong cluster is doubted too.
            evidence.opinion.note_votes(targets)
        return scores

    def flag(self, items: pd.DataFrame) -> pd.Series:
        is_member = items["wrong_cluster"].notna() & items["suggested_label"].notna()
        return is_member & items["off_topic_kind"].isna() & ~items["conflicting"]

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return items["suggestion_confidence"].astype(float)

    def questions(self, items: pd.DataFrame) -> dict[str, str]:
        clusters = with_issue(items, self.name).sort_values("name").groupby("wrong_cluster")
        return {
            name: "Is a cluster of {count} labelled {label}, such as {name}, really "
            "{suggested_label}?".format(count=len(members), **members.iloc[0])
            for name, members in clusters
        }


def _suspects(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    class_sizes: np.ndarray,
    baseline: Baseline,
) -> Iterator[np.ndarray]:
    """The clusters within each class that have close neighbours in other classes."""
    clusters = [
        rows[members]
        for label, rows in pd.Series(labels).groupby(labels).indices.items()
        for members in _clusters(vectors[rows], class_sizes[label])
        if len(set(groups[rows[members]])) >= _MIN_OBJECTS
    ]
    step = int(class_sizes.sum()) // _MOST_REFERENCES + 1
    references = baseline.joined("cluster references", vectors[::step])
    classes = baseline.joined("cluster classes", labels[::step])
    for block in row_blocks(len(clusters)):
        centres = np.array([vectors[members].mean(axis=0) for members in clusters[block]])
        for members, likeness in zip(clusters[block], centres @ references.T, strict=True):
            likeness[members[members % step == 0] // step] = -1
            nearest = np.argpartition(likeness, -_NEAREST)[-_NEAREST:]
            foreign = likeness[nearest[classes[nearest] != labels[members[0]]]]
            if len(foreign) >= _MIN_FOREIGN and foreign.mean() >= _MIN_LIKENESS:
                yield members


def _clusters(vectors: np.ndarray, class_size: float) -> Iterator[np.ndarray]:
    """The branches of the trees of likeness of some of a class, that hold up to half the class."""
    most = min(_MOST_ITEMS, class_size / 2)
    if min(len(vectors), most) < _MIN_ITEMS:
        return
    # Rows come in order of hash, so the first are a fair sample. The rest follow their nearest.
    leaves = vectors[:_MOST_LEAVES]
    twigs = [[row] for row in range(len(leaves))]
    for block in row_blocks(len(vectors) - len(leaves)):
        nearest = (vectors[len(leaves) :][block] @ leaves.T).argmax(axis=1)
        for row, leaf in enumerate(nearest, len(leaves) + block.start):
            twigs[leaf].append(row)
    distances = squareform((1 - leaves @ leaves.T).clip(min=0), checks=False)
    # The first tree finds kinds that stand apart, and the second those that shade into the rest.
    for tree in (linkage(distances, "average"), linkage(np.sqrt(distances), "ward")):
        branches, seen = list(twigs), [0] * len(twigs)
        for first, second in tree[:, :2].astype(int):
            branches.append(members := branches[first] + branches[second])
            seen.append(max(seen[first], seen[second]))
            if max(_MIN_ITEMS, _GROWTH * seen[-1]) <= len(members) <= most:
                seen[-1] = len(members)
                yield np.array(members)


def _confirmed(
    opinion: Opinion, labels: np.ndarray, targets: np.ndarray, suspects: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, int, float]]:
    """Each cluster that the other items place in another class: its members, that class, and by
    how much it leads. The clearest is corrected first, in `targets`, since it casts doubt on its
    true class."""
    while suspects:
        doubted = []
        for members, scores in zip(suspects, opinion.without_each(suspects, targets), strict=True):
            leads = scores - scores[:, [labels[members[0]]]]
            other = int(leads.mean(axis=0).argmax())
            lead = leads[:, other]
            if lead.mean() >= _MIN_LEAD and (lead > 0).mean() >= _MIN_AGREEMENT:
                doubted.append((members, other, lead))
        if not doubted:
            return
        # Size counts too, or the core of a cluster would win over the whole of it.
        members, other, lead = max(doubted, key=lambda one: one[2].mean() * np.cbrt(len(one[2])))
        yield members[lead > 0], other, float(lead.mean())
        targets[members[lead > 0]] = np.eye(targets.shape[1])[other]
        suspects = [rest for rest, _, _ in doubted if not np.isin(rest, members).any()]
