"""Edited copies of one photo. Embeddings propose pairs; only their pixels confirm one."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.alignment import Picture, overlays
from wastebench.datasets.curation.comparison import Verdict, compare
from wastebench.datasets.curation.neighbours import Neighbours, Search, unit_rows
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import tracked_map

_CANDIDATE_RANKS = 4
# For an image's nearest neighbour, and for its others.
_MIN_COSINE = (0.86, 0.92)
_MAX_CONTRAST = 0.5
_TWIN_COSINE = 0.98

_MIN_OVERLAP = 0.4
# Boxes of two objects that lie across each other share pixels too.
_MIN_BOX_OVERLAP = 0.75
# A picture that differs in one place from this many others was taken by a fixed camera.
_FIXED_CAMERA_PAIRS = 3


def find_copies(
    graph: Neighbours,
    looks: Neighbours,
    images: Sequence[ImageRef],
    twins: set[tuple[int, int]],
    memory: Memory,
    *,
    classes: np.ndarray,
    photos: np.ndarray,
    is_box: np.ndarray,
    is_asked: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of images that are edits of one picture, and those images that bear a mark.

    Each pair has a member that `is_asked`. `photos` numbers what each image is cut from.
    """
    proposals = twins | _lookalikes(graph) | _standouts(looks)
    candidates = sorted(
        (first, second)
        for first, second in proposals
        if photos[first] != photos[second] and (is_asked[first] or is_asked[second])
    )
    pairs, pixels = np.array(candidates, dtype=int).reshape(-1, 2), Pixels()
    of_boxes = is_box[pairs].any(axis=1)

    @lru_cache(maxsize=256)
    def picture(index: int) -> Picture:
        return Picture(pixels.load(images[index]))

    def check(row: int) -> int:
        overlap = _MIN_BOX_OVERLAP if of_boxes[row] else _MIN_OVERLAP
        return judge(*map(picture, candidates[row]), min_overlap=overlap).value

    def check_all(rows: list[int]) -> np.ndarray:
        # Taking the pairs of one object together, each picture's keypoints are found only once.
        links = coo_array((np.ones(len(rows)), tuple(pairs[rows].T)), shape=(len(images),) * 2)
        order = np.argsort(connected_components(links)[1][pairs[rows, 0]], kind="stable")
        found = tracked_map(check, np.take(rows, order).tolist(), "Checking for copies")
        return np.take(found, np.argsort(order))

    keys = [
        f"{images[first].content_hash[:15]}{images[second].content_hash[:15]}{boxes:d}"
        for (first, second), boxes in zip(candidates, of_boxes.tolist(), strict=True)
    ]
    verdicts = memory.rows("verdicts", keys, 1, check_all)[:, 0]
    # An object on an empty belt looks much like a watermark, so a mark needs more to go on.
    has_mark = verdicts[:, None] == [Verdict.FIRST_MARKED.value, Verdict.SECOND_MARKED.value]
    local = has_mark.any(axis=1) | (verdicts == Verdict.SAME_SCENE.value)
    scenes = np.bincount(pairs[local].ravel(), minlength=len(classes))
    marked = (
        has_mark.any(axis=1)
        & (scenes[pairs].min(axis=1, initial=_FIXED_CAMERA_PAIRS) < _FIXED_CAMERA_PAIRS)
        & (classes[pairs[:, 0]] == classes[pairs[:, 1]])
    )
    return pairs[(verdicts == Verdict.COPY.value) | marked], np.unique(
        pairs[marked][has_mark[marked]]
    )


def _lookalikes(graph: Neighbours) -> set[tuple[int, int]]:
    """Pairs that the network finds alike."""
    is_nearest = graph.rank == 0
    is_close = 1 - graph.distance * graph.spread >= np.where(is_nearest, *_MIN_COSINE)
    stands_out = graph.contrast <= _MAX_CONTRAST
    return set(
        map(tuple, graph.pairs[(graph.rank < _CANDIDATE_RANKS) & (is_close | stands_out)].tolist())
    )


def _standouts(looks: Neighbours) -> set[tuple[int, int]]:
    """Pairs that only their colours bring together, as when a tilt has misled the network."""
    stands_out = (looks.rank == 0) & (looks.contrast <= _MAX_CONTRAST)
    return set(map(tuple, looks.pairs[stands_out].tolist()))


def find_twins(signatures: np.ndarray, search: Search) -> set[tuple[int, int]]:
    """Pairs with one coarse pattern. A turn or heavy compression can mislead the network."""
    if len(signatures) < 2:
        return set()
    nearest, distances = search(unit_rows(signatures), 1)
    rows = np.flatnonzero((distances[:, 0] <= 1 - _TWIN_COSINE) & (nearest[:, 0] >= 0))
    pairs = np.sort(np.column_stack([rows, nearest[rows, 0]]))
    return set(map(tuple, pairs.tolist()))


def judge(first: Picture, second: Picture, *, min_overlap: float = _MIN_OVERLAP) -> Verdict:
    """The verdict of the first alignment under which they agree."""
    if np.array_equal(first.pixels, second.pixels):
        return Verdict.COPY
    enough = (one for one in overlays(first, second) if one.shared.mean() >= min_overlap)
    verdicts = (verdict for verdict in map(compare, enough) if verdict is not Verdict.DIFFERENT)
    return next(verdicts, Verdict.DIFFERENT)
