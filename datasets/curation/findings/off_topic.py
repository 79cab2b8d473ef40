"""Images that do not belong: graphics among photos, and photos of something else."""

import re

import numpy as np
import pandas as pd

from wastebench.datasets.balancing import spread_sample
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


class OffTopic(Finding):
    name, title, order = "off_topic", "off topic", 90
    fields = {"off_topic_score": float, "off_topic_kind": str}
    inputs = "content_hash", "label", "shot_group"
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
    embeddings, labels = evidence.embeddings, evidence.labels
    graphic = unit_rows(evidence.network.embed(example_graphics())).mean(axis=0)
    likeness = np.concatenate(
        list(on_cores(lambda rows: unit_rows(embeddings[rows]) @ graphic, row_blocks(len(labels))))
    )
    share, with_class, with_photos = _compared(
        evidence.subjects, labels, evidence.groups, likeness < _GRAPHIC_LIKENESS
    )
    named = [
        bool(_PRINTED.search(f"{name} {english_name(name)}".lower())) for name in evidence.classes
    ]
    is_page = np.array([*named, False])[labels] & (likeness < _PLAINLY_GRAPHIC)
    # So they do in a class that is mostly pages, such as receipts, whatever its name.
    is_page |= pd.Series(likeness).groupby(labels).transform("median").to_numpy() > _PAGES_ABOVE
    is_page &= likeness > _GRAPHIC_LIKENESS
    # Each sign is 1 at its limit. A drawing of the right object is still like its class.
    excess = np.minimum(likeness - with_class - _OVER_CLASS, likeness - with_photos - _OVER_PHOTOS)
    as_graphic = np.minimum(likeness / _GRAPHIC_LIKENESS, 1 + excess / _OVER_CLASS)
    strength = np.maximum(as_graphic, _STRAY_BELOW / share)
    strength[is_page] /= 1 + strength[is_page]
    return strength, as_graphic > 1


def _compared(
    subjects: np.ndarray, labels: np.ndarray, groups: np.ndarray, is_photo: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's affinity as a share of the usual one, its affinity with its own class, and its
    likeness to the nearest photos of that class.

    Affinity is likeness to the nearer half of something. A herd of strays vouches for itself
    among a few nearest neighbours, but is never half of the set.
    """
    groups, count = pd.factorize(groups)[0], len(labels)
    objects = np.unique(np.column_stack([groups, labels]), axis=0, return_index=True)[1]
    share = np.ones(count)
    if len(objects) < _MIN_OBJECTS:
        return share, np.full(count, _OVER_CLASS), np.zeros(count)
    for _ in range(2):
        trusted = objects[share[objects] > _SUSPECT_BELOW]
        references = trusted[spread_sample(labels[trusted], _MOST_REFERENCES, 0)]
        with_all, own, best, nearest = _affinities(subjects, labels, groups, is_photo, references).T
        # An item under a wrong label is like another class, and is no stray.
        affinity = pd.Series(with_all + (own + best) / 2).clip(lower=0.01)
        # A rare or varied class sets its own standard.
        of_class = affinity.groupby(labels).transform("quantile", 0.9).where(labels >= 0)
        share = (affinity / np.fmin(affinity.median(), of_class)).to_numpy()
    return share, own, nearest


def _affinities(
    subjects: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    is_photo: np.ndarray,
    references: np.ndarray,
) -> np.ndarray:
    """For each item: with all the references, its class's, its best class's, and the nearest."""
    known = unit_rows(subjects[references])
    names, members = zip(
        *pd.Series(references).groupby(labels[references]).indices.items(), strict=True
    )
    own_column = pd.Index(names).get_indexer(labels)

    def of_block(rows: slice) -> np.ndarray:
        cosines = unit_rows(subjects[rows]) @ known.T
        cosines[groups[rows, None] == groups[references]] = np.nan
        with_all = _nearer_half(cosines)
        by_class = np.column_stack([_nearer_half(cosines[:, columns]) for columns in members])
        # Unlabelled items are no class, and so cannot vouch for each other as one.
        by_class[:, np.less(names, 0)] = with_all[:, None]
        best, column = np.fmax.reduce(by_class, axis=1), own_column[rows]
        own = by_class[np.arange(len(column)), column]
        own = np.where(np.isnan(own) | (column < 0) | (labels[rows] < 0), best, own)
        photos = np.where(
            (labels[rows, None] == labels[references]) & is_photo[references], cosines, 0
        )
        return np.column_stack([with_all, own, best, _largest_mean(photos, 3)])

    return np.nan_to_num(np.concatenate(list(on_cores(of_block, row_blocks(len(labels))))))


def _nearer_half(cosines: np.ndarray) -> np.ndarray:
    return _largest_mean(cosines, max(1, cosines.shape[1] // 2))


def _largest_mean(cosines: np.ndarray, count: int) -> np.ndarray:
    """The mean of each row's largest values, leaving out what is not a number."""
    nearest = -np.partition(-cosines, count - 1, axis=1)[:, :count]
    with np.errstate(invalid="ignore"):
        return np.nansum(nearest, axis=1) / np.isfinite(nearest).sum(axis=1)
