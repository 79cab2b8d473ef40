"""Dealing whole groups into parts so that each class gets its share."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

# The search stops on a count of steps, never on time, so that a seed gives one split everywhere.
_SEARCH_NODES = 50
_MAX_SEARCH_VARIABLES = 3000


def allocate(
    labels: np.ndarray,
    groups: np.ndarray,
    shares: Sequence[float],
    *,
    seed: int,
    fixed: np.ndarray | None = None,
) -> np.ndarray:
    """The part of each item. Groups stay whole, and classes come as near their shares as can be.

    `fixed` holds the part of items that must stay where they are, and -1 for the others. It must
    agree within a group.
    """
    if len(labels) == 0:
        return np.empty(0, np.int64)
    label = np.unique(labels, return_inverse=True)[1]
    group = np.unique(groups, return_inverse=True)[1]
    members = np.zeros((group.max() + 1, label.max() + 1), np.int32)
    np.add.at(members, (group, label), 1)
    part = np.full(len(members), -1)
    if fixed is not None:
        np.maximum.at(part, group, fixed)
    free = part < 0

    rng = np.random.default_rng(seed)
    targets = np.outer(np.divide(shares, sum(shares)), members.sum(axis=0))
    _deal(members, part, _round_shares(targets, rng), rng)
    if _shortfall(members, part, targets) > 0:
        improved = _search(members, part, free, targets, rng)
        if _shortfall(members, improved, targets) < _shortfall(members, part, targets):
            part = improved
    return part[group]


def allocate_more(
    labels: np.ndarray, groups: np.ndarray, shares: Sequence[float], *, seed: int, fixed: np.ndarray
) -> np.ndarray:
    """As `allocate`, but the free items get the shares among themselves, whatever the others have.

    Each class's groups are laid in random order round a ring that is marked in the shares, from a
    random start. So even photos that come one at a time reach every part at its rate.
    """
    parts, ends = fixed.copy(), np.cumsum(shares)[:-1] / sum(shares)
    free = pd.DataFrame({"label": labels, "group": groups})[fixed < 0].sort_values("label")
    by_group = free.groupby("group")["label"].agg(["first", "size"])
    homes: dict[str, int] = {}
    for label, some in by_group.groupby("first"):
        rng = np.random.default_rng([seed, zlib.crc32(" ".join(some.index).encode())])
        sizes = some["size"].iloc[rng.permutation(len(some))]
        # A new class starts in the main part, where it can be learnt from.
        start = rng.random() * (fixed[labels == label] == 0).any()
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        homes |= dict(zip(sizes.index, np.searchsorted(ends, (middles + start) % 1), strict=True))
    parts[fixed < 0] = [homes[group] for group in groups[fixed < 0]]
    return parts


def _totals(members: np.ndarray, part: np.ndarray, part_count: int) -> np.ndarray:
    return np.stack([members[part == index].sum(axis=0) for index in range(part_count)])


def _shortfall(members: np.ndarray, part: np.ndarray, targets: np.ndarray) -> float:
    """Items beyond one from their class's share, and a heavy charge for each empty part."""
    totals = _totals(members, part, len(targets))
    beyond = (np.abs(totals - targets) - 1 - 1e-6).clip(min=0).sum()
    return float(beyond + 2 * members.sum() * (totals.sum(axis=1) == 0).sum())


def _round_shares(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whole quotas by largest remainder, carrying each class's rounding over to the next."""
    quotas = np.floor(targets + 1e-9).astype(np.int64)
    owed = rng.random(len(targets)) * 1e-3
    for label in range(targets.shape[1]):
        remainders = targets[:, label] - quotas[:, label]
        claims = np.where(remainders > 1e-9, remainders + owed, -np.inf)
        # A class's only item belongs in the main part, where it can be learnt from.
        claims[(targets[:, label] > 0.5) & (targets[:, label].sum() < 1.5)] = np.inf
        quotas[np.argsort(-claims)[: round(remainders.sum())], label] += 1
        owed += targets[:, label] - quotas[:, label]
    return quotas


def _deal(
    members: np.ndarray, part: np.ndarray, quotas: np.ndarray, rng: np.random.Generator
) -> None:
    """Fill in `part`: large groups first, then single items to make up the quotas."""
    room = quotas - _totals(members, part, len(quotas))
    sizes = members.sum(axis=1)
    waiting = rng.permutation(np.flatnonzero((part < 0) & (sizes > 1)))
    for group in waiting[np.argsort(-sizes[waiting], kind="stable")]:
        present = np.flatnonzero(members[group])
        need, space = members[group, present], room[:, present]
        fits = (space >= need).all(axis=1)
        # Drawing by room, not taking the roomiest, keeps large groups from all going to training.
        odds = np.cumsum((space @ need) * fits)
        chosen = (
            np.searchsorted(odds, rng.random() * odds[-1], side="right")
            if fits.any()
            else (space @ need).argmax()
        )
        part[group] = chosen
        room[chosen, present] -= need

    singles = np.flatnonzero(part < 0)
    single_labels = members[singles].argmax(axis=1)
    for label in np.unique(single_labels):
        waiting = rng.permutation(singles[single_labels == label])
        space = room[:, label].clip(min=0)
        places = np.repeat(np.arange(len(space)), space)
        depth = np.concatenate([np.arange(size, 0, -1) for size in space])
        part[waiting] = places[np.argsort(-depth, kind="stable")[: len(waiting)]]


def _search(
    members: np.ndarray,
    part: np.ndarray,
    free: np.ndarray,
    targets: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Deal again the groups of the classes that missed their shares, as an integer program."""
    parts = len(targets)
    totals = _totals(members, part, parts)
    missed = (np.abs(totals - targets) > 1 + 1e-6).any(axis=0) | (totals.sum(axis=1) == 0).any()
    movable = free & members[:, missed].any(axis=1)
    kinds, kind_of, supply = np.unique(
        members[movable], axis=0, return_inverse=True, return_counts=True
    )
    if not 0 < parts * len(kinds) <= _MAX_SEARCH_VARIABLES:
        return part
    settled = _totals(members[~movable], part[~movable], parts)
    wanted = (targets - settled).ravel()

    # Variables: how many groups of each kind go to each part, then each cell's error past one.
    each_part = sparse.eye_array(parts)
    filled = sparse.kron(each_part, kinds.T)
    error = sparse.eye_array(len(wanted))
    dealt = sparse.kron(np.ones((1, parts)), sparse.eye_array(len(kinds)))
    used = sparse.kron(each_part, np.ones((1, len(kinds))))
    empty = settled.sum(axis=1) == 0
    rows = sparse.block_array([[filled, -error], [filled, error], [dealt, None], [used, None]])
    unbounded = np.full(len(wanted), np.inf)
    lower = [-unbounded, wanted - 1, supply, empty * (supply.sum() >= empty.sum())]
    upper = [wanted + 1, unbounded, supply, np.full(parts, np.inf)]
    is_count = np.arange(rows.shape[1]) < parts * len(kinds)
    solution = milp(
        (~is_count).astype(float),
        constraints=LinearConstraint(rows, np.concatenate(lower), np.concatenate(upper)),
        integrality=is_count,
        bounds=Bounds(0, np.inf),
        options={"node_limit": _SEARCH_NODES, "mip_rel_gap": 0.05},
    )
    if solution.x is None:
        return part

    improved = part.copy()
    numbers = solution.x[is_count].round().astype(int).reshape(parts, len(kinds))
    for kind in range(len(kinds)):
        alike = rng.permutation(np.flatnonzero(movable)[kind_of == kind])
        improved[alike] = np.repeat(np.arange(parts), numbers[:, kind])
    return improved
