"""Images that do not belong: graphics among photos, and photos of something else."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.curation.graphics import example_graphics
from wastebench.datasets.curation.neighbours import row_blocks, unit_rows
from wastebench.datasets.progress import on_cores
from wastebench.datasets.taxonomy.published import english_name

GRAPHIC, UNLIKE = "graphic", "unlike"
_SENTENCES = {
    GRAPHIC: "It looks like a poster, chart, logo or page, unlike the rest of its class.",
    UNLIKE: "It is unlike the photos of every class.",
}

_MIN_OBJECTS, _MOST_REFERENCES = 20, 2000
# Shares of the usual affinity. Under the first an item is off topic, and under the second it
# does not vouch for others.
_STRAY_BELOW, _SUSPECT_BELOW = 0.33, 0.5
_GRAPHIC_LIKENESS = 0.5
# A graphic is this much more like the drawn ones than like its class, and than its nearest photos.
_OVER_CLASS, _OVER_PHOTOS = 0.3, 0.05
# Pages of print belong in such a class. Only what is plainly a chart or a screen does not.
_PRINTED = re.compile(
    r"paper|pap(el|ier)|magazine|book|receipt|print|flyer|leaflet|document|recycl|[纸紙报報书書]|回收"
)
_PLAINLY_GRAPHIC, _PAGES_ABOVE = 0.75, 0.55


class _Items(NamedTuple):
    subjects: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    is_photo: np.ndarray


class OffTopic(Finding):
    name, title, order = "off_topic", "off topic", 90
    fields = {"off_topic_score": float, "off_topic_kind": str}
    inputs, updates = ("content_hash", "label", "shot_group"), True
    scope, queue, takes_copies = "unconfirmed", ("off_topic_score", True), True

    def score(self, evidence: Evidence) -> dict[str, np.ndarray]:
        strength, is_graphic = _signs(evidence)
        kind = np.where(is_graphic, GRAPHIC, UNLIKE).astype(object)
        return {
            "off_topic_score": (strength**4 / (1 + strength**4)).round(6),
            "off_topic_kind": np.where(strength > 1, kind, np.array(None)),
        }

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["off_topic_kind"].notna()

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return items["off_topic_score"].astype(float)

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        return [_SENTENCES[kind] for kind in flagged["off_topic_kind"]]


def _signs(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """How strongly each item is off topic, where 1 is the limit, and whether as a graphic."""
    embeddings, labels, baseline = evidence.embeddings, evidence.labels, evidence.baseline
    [graphic] = baseline.fixed(
        "graphic", lambda: [unit_rows(evidence.network.embed(example_graphics())).mean(axis=0)]
    )
    likeness = np.concatenate(
        list(on_cores(lambda rows: unit_rows(embeddings[rows]) @ graphic, row_blocks(len(labels))))
    )
    groups = pd.util.hash_array(evidence.groups.astype(object))
    items = _Items(evidence.subjects, labels, groups, likeness < _GRAPHIC_LIKENESS)
    share, with_class, with_photos = _compared(items, baseline)
    named = [
        bool(_PRINTED.search(f"{name} {english_name(name)}".lower())) for name in evidence.classes
    ]
    is_page = np.array([*named, False])[labels] & (likeness < _PLAINLY_GRAPHIC)
    # So they do in a class that is mostly pages, such as receipts, whatever its name.
    [usual] = baseline.fixed("usual likeness", lambda: [_by_class(likeness, labels, 0.5)])
    is_page |= usual[labels] > _PAGES_ABOVE
    is_page &= likeness > _GRAPHIC_LIKENESS
    # Each sign is 1 at its limit. A drawing of the right object is still like its class.
    excess = np.minimum(likeness - with_class - _OVER_CLASS, likeness - with_photos - _OVER_PHOTOS)
    as_graphic = np.minimum(likeness / _GRAPHIC_LIKENESS, 1 + excess / _OVER_CLASS)
    strength = np.maximum(as_graphic, _STRAY_BELOW / share)
    strength[is_page] /= 1 + strength[is_page]
    return strength, as_graphic > 1


def _by_class(values: np.ndarray, labels: np.ndarray, quantile: float) -> np.ndarray:
    """That quantile in each class. The unlabelled items' is last, so that -1 finds it."""
    found = pd.Series(values).groupby(labels).quantile(quantile)
    return np.asarray(found.reindex([*range(labels.max() + 1), -1]))


def _compared(items: _Items, baseline: Baseline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's affinity as a share of the usual one, its affinity with its own class, and its
    likeness to the nearest photos of that class.

    Affinity is likeness to the nearer half of something. A herd of strays vouches for itself
    among a few nearest neighbours, but is never half of the set.
    """
    labels, count = items.labels, len(items.labels)
    objects = np.flatnonzero(~pd.DataFrame({"group": items.groups, "label": labels}).duplicated())
    if baseline.fixed("off-topic objects", lambda: [len(objects)])[0] < _MIN_OBJECTS:
        return np.ones(count), np.full(count, _OVER_CLASS), np.zeros(count)

    def sample(rows: np.ndarray) -> _Items:
        chosen = rows[spread_sample(labels[rows], _MOST_REFERENCES, 0)]
        return _Items(*(column[chosen] for column in items))

    def trusted() -> _Items:
        affinity = _affinities(items, sample(objects))[0]
        share = affinity / _standards(affinity, labels)[labels]
        return sample(objects[share[objects] > _SUSPECT_BELOW])

    affinity, own, nearest = _affinities(items, _Items(*baseline.fixed("references", trusted)))
    [standards] = baseline.fixed("standards", lambda: [_standards(affinity, labels)])
    return affinity / standards[labels], own, nearest


def _standards(affinity: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The usual affinity in each class. A rare or varied class sets its own."""
    of_class = _by_class(affinity, labels, 0.9)
    return np.fmin(np.median(affinity), np.append(of_class[:-1], np.nan))


def _affinities(items: _Items, references: _Items) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each item: with the references, with those of its class, and with its nearest photos."""
    subjects, labels, groups, _ = items
    known = unit_rows(references.subjects)
    by_label = pd.Series(references.labels).groupby(references.labels).indices
    names, members = zip(*by_label.items(), strict=True)
    own_column = pd.Index(names).get_indexer(labels)

    def of_block(rows: slice) -> np.ndarray:
        cosines = unit_rows(subjects[rows]) @ known.T
        cosines[groups[rows, None] == references.groups] = np.nan
        with_all = _nearer_half(cosines)
        by_class = np.column_stack([_nearer_half(cosines[:, columns]) for columns in members])
        # Unlabelled items are no class, and so cannot vouch for each other as one.
        by_class[:, np.less(names, 0)] = with_all[:, None]
        best, column = np.fmax.reduce(by_class, axis=1), own_column[rows]
        own = by_class[np.arange(len(column)), column]
        own = np.where(np.isnan(own) | (column < 0) | (labels[rows] < 0), best, own)
        photos = np.where(
            (labels[rows, None] == references.labels) & references.is_photo, cosines, 0
        )
        return np.column_stack([with_all, own, best, _largest_mean(photos, 3)])

    blocks = list(on_cores(of_block, row_blocks(len(labels))))
    with_all, own, best, nearest = np.nan_to_num(np.concatenate(blocks)).T
    # An item under a wrong label is like another class, and is no stray.
    return (with_all + (own + best) / 2).clip(min=0.01), own, nearest


def _nearer_half(cosines: np.ndarray) -> np.ndarray:
    return _largest_mean(cosines, max(1, cosines.shape[1] // 2))


def _largest_mean(cosines: np.ndarray, count: int) -> np.ndarray:
    """The mean of each row's largest values, leaving out what is not a number."""
    nearest = -np.partition(-cosines, count - 1, axis=1)[:, :count]
    with np.errstate(invalid="ignore"):
        return np.nansum(nearest, axis=1) / np.isfinite(nearest).sum(axis=1)
