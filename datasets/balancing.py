"""Evening out the classes of a training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from wastebench.datasets.errors import listing

Method = Literal["none", "ros", "smote", "weights"]

_SMOTE_NEIGHBOURS = 5


@dataclass(frozen=True)
class Rows:
    """What a model trains on. The items themselves come first, in order.

    A row lies `share` of the way from item `first` to item `second`, so one list of rows can
    stand for embeddings or for pixels, and no synthetic image is ever stored.
    """

    first: np.ndarray
    second: np.ndarray
    share: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray) -> "Rows":
        return cls(items, items, np.zeros(len(items), np.float32), np.ones(len(items), np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Rows":
        return Rows(*(column[chosen] for column in vars(self).values()))

    def shifted(self, offset: int) -> "Rows":
        return replace(self, first=self.first + offset, second=self.second + offset)

    def blend(self, features: np.ndarray) -> np.ndarray:
        start = features[self.first]
        if not self.share.any():
            return start
        return start + self.share[:, None] * (features[self.second].astype(np.float32) - start)


def balance(
    labels: np.ndarray, method: Method, *, seed: int, looks: Callable[[], np.ndarray] | None = None
) -> Rows:
    """Rows in which every class counts as much as the largest.

    `looks` gives a vector for each item, in which SMOTE finds its neighbours.
    """
    items = Rows.of(np.arange(len(labels)))
    if method == "none":
        return items
    if method == "weights":
        sizes = np.bincount(labels)
        weight = len(labels) / np.count_nonzero(sizes) / sizes[labels]
        return replace(items, weight=weight.astype(np.float32))
    if method == "ros":
        from imblearn.over_sampling import RandomOverSampler

        drawn, _ = RandomOverSampler(random_state=seed).fit_resample(items.first[:, None], labels)
        return Rows.of(drawn[:, 0])
    assert looks is not None
    return Rows.joined([items, *_smote(labels, looks().astype(np.float32), seed)])


def with_more(rows: Rows, labels: np.ndarray, count: int, seed: int) -> Rows:
    """`rows`, and `count` further draws from each class for augmentation to vary."""
    rng, row_labels = np.random.default_rng(seed), labels[rows.first]
    drawn = [
        rows[np.resize(rng.permutation(np.flatnonzero(row_labels == label)), count)]
        for label in np.unique(labels)
    ]
    return Rows.joined([rows, *drawn])


def spread_sample(labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Up to `size` items, taking from each class in turn so that rare ones are covered."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.sort(by_class[np.argsort(turn, kind="stable")[:size]])


def small_class_notes(method: Method, sizes: Sequence[int], classes: Sequence[str]) -> list[str]:
    """What SMOTE does for the classes that have too few items for it."""
    if method != "smote":
        return []
    grown = {name: size for name, size in zip(classes, sizes, strict=True) if size < max(sizes)}
    few = [f"{name} ({size - 1})" for name, size in grown.items() if 1 < size <= _SMOTE_NEIGHBOURS]
    single = [name for name, size in grown.items() if size == 1]
    notes = [
        few and f"SMOTE had fewer than {_SMOTE_NEIGHBOURS} neighbours for {listing(few)}.",
        single and f"SMOTE needs two items to blend, so it repeated the one of {listing(single)}.",
    ]
    return [note for note in notes if note]


def _smote(labels: np.ndarray, looks: np.ndarray, seed: int) -> list[Rows]:
    from imblearn.over_sampling import SMOTE
    from sklearn.neighbors import NearestNeighbors

    # SMOTE is given one-hot rows, so each row that it makes spells out its parents and shares.
    class NearestByLooks(NearestNeighbors):
        def fit(self, items: Any, y: None = None) -> Any:
            return super().fit(items @ looks)

        def kneighbors(self, items: Any, **options: Any) -> Any:
            return super().kneighbors(items @ looks, **options)

    one_hot = sparse.identity(len(labels), np.float32, "csr")
    sizes, made = np.bincount(labels), []
    for label in np.flatnonzero((sizes > 0) & (sizes < sizes.max())):
        if sizes[label] == 1:
            made.append(Rows.of(np.flatnonzero(labels == label).repeat(sizes.max() - 1)))
            continue
        neighbours = NearestByLooks(n_neighbors=min(_SMOTE_NEIGHBOURS + 1, sizes[label]))
        smote = SMOTE(
            sampling_strategy={label: sizes.max()},
            k_neighbors=neighbours,
            random_state=(seed + label) % 2**32,
        )
        mixes = smote.fit_resample(one_hot, labels)[0][len(labels) :].tocsr()
        start, end = mixes.indptr[:-1], mixes.indptr[1:] - 1
        ones = np.ones(len(start), np.float32)
        made.append(Rows(mixes.indices[start], mixes.indices[end], mixes.data[end], ones))
    return made


def sample_groups(labels: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class's groups. A larger share holds a smaller one."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    luck, taken = np.random.default_rng(seed).random(len(first)), np.zeros(len(first), bool)
    for label in np.unique(labels[first]):
        own = np.flatnonzero(labels[first] == label)
        taken[own[luck[own].argsort()[: max(1, round(share * len(own)))]]] = True
    return np.asarray(taken[group])
