"""Choosing the items whose labels would teach a model most.

The embeddings are taken as a Gaussian process. Each pick is the item whose label would most lower
the variance over the pool, given the labels and the picks so far. With no labels that spreads the
picks over the pool's dense parts. With some, items count by how unsure a quick classifier is.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import linalg

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.curation.neighbours import row_blocks, unit_rows

# These bound the time of one pick, whatever the dataset's size.
_MOST_POOL, _MOST_LABELLED, _MOST_CANDIDATES, _MOST_AT_ONCE = 6000, 1500, 2000, 250
_NOISE = 0.1
# An item's weight falls by a factor of e over this share of the pool, from the least sure on.
_DOUBT_SPAN = 0.25


def pick_to_label(
    pool: pd.DataFrame,
    labelled: pd.DataFrame,
    count: int,
    embed: Callable[[pd.Index], np.ndarray],
    subjects_of: Callable[[np.ndarray], np.ndarray],
) -> pd.Index:
    """Choose from `pool`. Every object gets one pick before any gets a second.

    Args:
        pool: The items to choose from, with `shot_group`, and `reserved` for those to take last.
        labelled: The items that train the model, with `shot_group`, `on_site` and `label`. The
            label is missing for an earlier pick that still waits for one.
        count: How many to choose, at most.
        embed: Gives the embeddings of some of those rows, by their index.
        subjects_of: Gives the part of embeddings that says what the object is.

    Returns:
        The chosen rows' index, most useful first.
    """
    seed, shots = len(labelled), labelled["shot_group"].value_counts()
    pool = _with_turns(pool.sample(frac=1, random_state=seed), shots)
    pool = pool.assign(nth=pool.groupby("shot_group").cumcount())
    pool = pool.sort_values(["nth", "turn"], kind="stable").head(max(_MOST_POOL, count))
    if pool.empty or not count:
        return pool.index
    kinds = 2 * (pd.factorize(labelled["label"])[0] + 1) + labelled["on_site"].to_numpy(int)
    labelled = labelled.iloc[spread_sample(kinds, _MOST_LABELLED, seed)]

    features = _standardised(embed(pool.index.append(labelled.index)))
    subjects = unit_rows(subjects_of(features))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    doubt = _doubt(features[: len(pool)], features[len(pool) :], labelled)

    objects, turns = pd.factorize(pool["shot_group"])[0], pool["turn"].to_numpy(float, copy=True)
    chosen: list[int] = []
    while room := min(count, len(pool)) - len(chosen):
        due = np.flatnonzero(turns == turns.min())
        due = due[np.argsort(-doubt[due], kind="stable")[:_MOST_CANDIDATES]]
        known = [*range(len(pool), len(subjects)), *chosen[-_MOST_LABELLED:]]
        covariance = _covariance(subjects[due], subjects[known])
        new = due[_most_telling(covariance, doubt[due], objects[due], min(room, _MOST_AT_ONCE))]
        turns[np.isin(objects, objects[new])] += 1
        turns[new] = np.inf
        chosen += new.tolist()
    return pool.index[chosen]


def _with_turns(pool: pd.DataFrame, shots: pd.Series) -> pd.DataFrame:
    """New objects go first, then the reserve, then second shots, and so on."""
    return pool.assign(turn=pool["shot_group"].map(shots).fillna(0) + pool["reserved"] / 2)


def _standardised(embeddings: np.ndarray) -> np.ndarray:
    sample = embeddings[:: len(embeddings) // 1000 + 1].astype(np.float32)
    features = embeddings.astype(np.float32)
    features -= sample.mean(axis=0)
    features /= sample.std(axis=0) + 1e-6
    # A lone item lies at the mean, and must still have a direction.
    features += 1e-6
    return features


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = first @ second.T
    cosines -= 1
    return np.exp(cosines, out=cosines)


def _noisy_factor(units: np.ndarray) -> np.ndarray:
    kernel = _kernel(units, units)
    kernel[np.diag_indices_from(kernel)] += _NOISE
    return linalg.cholesky(kernel, lower=True, check_finite=False)


def _doubt(pool: np.ndarray, known: np.ndarray, labelled: pd.DataFrame) -> np.ndarray:
    """A weight up to 1 for each item, by the rank of the margin between its two best classes."""
    labels, classes = pd.factorize(labelled["label"])
    if len(classes) < 2:
        return np.ones(len(pool), np.float32)
    known, targets = known[labels >= 0], np.eye(len(classes), dtype=np.float32)[labels[labels >= 0]]
    weights = linalg.cho_solve((_noisy_factor(known), True), targets - 1 / len(classes))
    scores = np.vstack([_kernel(pool[rows], known) @ weights for rows in row_blocks(len(pool))])
    second, best = np.sort(scores)[:, -2:].T
    ranks = (best - second).argsort(kind="stable").argsort()
    return np.exp(-ranks / len(pool) / _DOUBT_SPAN).astype(np.float32)


def _covariance(candidates: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What is still unknown about the candidates, once the `known` items have labels."""
    covariance = _kernel(candidates, candidates)
    if len(known):
        explained = linalg.solve_triangular(
            _noisy_factor(known), _kernel(known, candidates), lower=True, check_finite=False
        )
        covariance -= explained.T @ explained
    return covariance


def _most_telling(
    covariance: np.ndarray, doubt: np.ndarray, objects: np.ndarray, count: int
) -> list[int]:
    """Up to `count` candidates, each of another object, chosen greedily."""
    reach, variance = np.square(covariance) @ doubt, covariance.diagonal().copy()
    # Each pick takes one outer product off the covariance. Only its vector is kept.
    taken_off = np.zeros((count, len(doubt)), np.float32)
    is_open, chosen = np.ones(len(doubt), bool), list[int]()
    while len(chosen) < count and is_open.any():
        best = int(np.where(is_open, doubt * reach / (variance + _NOISE), -np.inf).argmax())
        earlier = taken_off[: len(chosen)]
        step = (covariance[best] - earlier[:, best] @ earlier) / np.sqrt(variance[best] + _NOISE)
        weighted = doubt * step
        overlap = covariance @ weighted - (earlier @ weighted) @ earlier
        reach += step * (step * (step @ weighted) - 2 * overlap)
        variance -= step * step
        taken_off[len(chosen)] = step
        is_open &= objects != objects[best]
        chosen.append(best)
    return chosen
