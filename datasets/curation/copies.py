"""Edited copies of one photo. Embeddings propose pairs; only their pixels confirm one."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from wastebench.datasets.curation.neighbours import Neighbours
from wastebench.datasets.progress import tracked_map

_CANDIDATE_RANKS = 4
_CANDIDATE_COSINE = 0.84
_CANDIDATE_CONTRAST = 0.6

_MIN_MATCHES = 8
_MIN_OVERLAP = 0.4
# Boxes of two objects that lie across each other share pixels too.
_MIN_BOX_OVERLAP = 0.75
_MAX_UPRIGHT_SKEW = 0.003
_NOISE_ENERGY = 4.0


class _Limits(NamedTuple):
    min_correlation: float
    max_mismatch: float
    max_colour_error: float


_UPRIGHT = _Limits(min_correlation=0.93, max_mismatch=0.45, max_colour_error=30)
_TILTED = _Limits(min_correlation=0.97, max_mismatch=0.15, max_colour_error=12)


def find_copies(
    graph: Neighbours,
    pixels_of: Callable[[int], np.ndarray],
    *,
    photos: np.ndarray,
    is_box: np.ndarray,
) -> np.ndarray:
    """The pairs of images that are edits of one picture. `photos` numbers what each is cut from."""
    is_close = graph.distance * graph.spread <= 1 - _CANDIDATE_COSINE
    stands_out = graph.contrast <= _CANDIDATE_CONTRAST
    proposed = graph.pairs[(graph.rank < _CANDIDATE_RANKS) & (is_close | stands_out)]
    proposed = proposed[photos[proposed[:, 0]] != photos[proposed[:, 1]]]
    proposed = proposed[np.lexsort(proposed.T[::-1])]

    @lru_cache(maxsize=1024)
    def picture(index: int) -> Picture:
        return Picture(pixels_of(index))

    def confirm(pair: list[int]) -> bool:
        overlap = _MIN_BOX_OVERLAP if is_box[pair].any() else _MIN_OVERLAP
        return are_copies(picture(pair[0]), picture(pair[1]), overlap)

    confirmed = tracked_map(confirm, proposed.tolist(), "Checking for copies")
    return proposed[np.array(confirmed, dtype=bool)]


class Picture:
    """A square RGB array, with what comparisons need of it worked out once."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.side = len(pixels)
        self.grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(self.grey, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32)
        self.outline = _detail(small, np.ones_like(small), 0.5, 2)

    @cached_property
    def mirrored(self) -> "Picture":
        return Picture(cv2.flip(self.pixels, 1))

    @cached_property
    def half(self) -> np.ndarray:
        return cv2.resize(self.grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    @cached_property
    def content(self) -> np.ndarray:
        """1 on the photo, 0 on the black corners that tilting leaves."""
        _, regions = cv2.connectedComponents((self.grey < 12).astype(np.uint8))
        corners = regions[:: self.side - 1, :: self.side - 1].ravel()
        padding = np.isin(regions, corners[corners > 0])
        # More black than that is a backdrop, and the outline against it matters.
        return (~padding if padding.mean() < 0.25 else np.ones_like(padding)).astype(np.uint8)

    @cached_property
    def keypoints(self) -> tuple[np.ndarray, np.ndarray | None]:
        detector = cv2.ORB.create(250, nlevels=5, edgeThreshold=12, patchSize=23, fastThreshold=4)
        points, descriptors = detector.detectAndCompute(self.grey, None)
        return np.array([point.pt for point in points], np.float32), descriptors


def are_copies(first: Picture, second: Picture, min_overlap: float = _MIN_OVERLAP) -> bool:
    return np.array_equal(first.pixels, second.pixels) or any(
        _agree(first, other, transform, min_overlap)
        for other, transform in _alignments(first, second)
    )


def _alignments(first: Picture, second: Picture) -> Iterator[tuple[Picture, np.ndarray]]:
    """Guesses at the affine map from `first` to `second` or its mirror image, cheapest first."""
    centre = ((first.side - 1) / 2,) * 2
    for other in (second, second.mirrored):
        for turns in range(4):
            if _correlation(np.rot90(first.outline, turns), other.outline) > 0.7:
                yield other, cv2.getRotationMatrix2D(centre, 90 * turns, 1)
    for other in (second, second.mirrored):
        transform = _match_keypoints(first, other)
        if transform is not None:
            yield other, transform


def _match_keypoints(first: Picture, second: Picture) -> np.ndarray | None:
    (points, descriptors), (other_points, other_descriptors) = first.keypoints, second.keypoints
    if descriptors is None or other_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, other_descriptors)
    best = sorted(matches, key=lambda match: match.distance)[:50]
    if len(best) < _MIN_MATCHES:
        return None
    transform, inliers = cv2.estimateAffine2D(
        points[[match.queryIdx for match in best]],
        other_points[[match.trainIdx for match in best]],
        ransacReprojThreshold=2.5,
        maxIters=200,
    )
    if transform is None or inliers.sum() < max(_MIN_MATCHES, len(best) // 3):
        return None
    stretch = np.linalg.svd(transform[:, :2], compute_uv=False)
    return transform if stretch.min() > 0.4 and stretch.max() < 2.5 else None


def _agree(first: Picture, second: Picture, guess: np.ndarray, min_overlap: float) -> bool:
    """Whether the pictures match everywhere that they overlap, once aligned."""
    if abs(np.linalg.det(guess[:, :2])) < 1:
        # Compare at the coarser of the two scales.
        first, second, guess = second, first, cv2.invertAffineTransform(guess)
    transform = _refine(first, second, guess)
    if transform is None:
        return False
    size = (first.side, first.side)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    covered = cv2.warpAffine(second.content, transform, size, flags=flags) & first.content
    shared = _shrink(covered, 3).astype(bool)
    if shared.mean() < min_overlap:
        return False
    aligned = cv2.warpAffine(
        second.pixels, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    one, two = _clip_alike(first.pixels, aligned, shared)
    # Editing seldom tilts a photo, and a second shot by hand always does, so a tilt needs more.
    upright = np.abs(transform[:, :2]).min(axis=1).max() < _MAX_UPRIGHT_SKEW
    limits = _UPRIGHT if upright else _TILTED
    correlation, mismatch = _compare_detail(one, two, shared)
    return (
        correlation >= limits.min_correlation
        # Editing blurs the whole picture a little, while another object changes only one place.
        and mismatch <= min(limits.max_mismatch, 0.1 + 20 * (1 - correlation))
        and _colour_error(one, two, shared) <= limits.max_colour_error
    )


def _refine(first: Picture, second: Picture, guess: np.ndarray) -> np.ndarray | None:
    """Improve the guess to a fraction of a pixel, at half size for speed."""
    from_half = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    to_half = np.linalg.inv(from_half)
    transform = (to_half @ np.vstack([guess, [0, 0, 1]]) @ from_half)[:2].astype(np.float32)
    masks = [_shrink(picture.content, 4)[::2, ::2].copy() for picture in (first, second)]
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-5)
    try:
        match, _ = cv2.findTransformECCWithMask(
            first.half, second.half, masks[0], masks[1], transform, cv2.MOTION_AFFINE, stop, 3
        )
    except cv2.error:  # OpenCV's way to say that the pictures are unrelated.
        return None
    return (from_half @ np.vstack([transform, [0, 0, 1]]) @ to_half)[:2] if match > 0.8 else None


def _shrink(mask: np.ndarray, margin: int) -> np.ndarray:
    return cv2.erode(mask, np.ones((2 * margin + 1,) * 2, np.uint8), borderValue=(0,))


def _clip_alike(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Brighten the darker picture to match, so that both lose the same highlights to white."""
    darker, brighter = sorted((first, second), key=lambda pixels: pixels[shared].mean())
    unclipped = shared & (brighter.max(axis=2) < 245)
    if unclipped.sum() < 200:
        return darker, brighter
    gain = np.median(brighter[unclipped][::7] / darker[unclipped][::7].clip(min=1))
    return cv2.convertScaleAbs(darker, alpha=float(np.clip(gain, 1, 1.6))), brighter


def _compare_detail(
    first: np.ndarray, second: np.ndarray, shared: np.ndarray
) -> tuple[float, float]:
    """The correlation of the detail overall, and its mismatch in the worst small window.

    The mismatch is near 1 where one picture shows what the other does not. That tells apart
    different objects before a fixed camera, however much background they share.
    """
    inside = shared.astype(np.float32)
    one, two = (
        _detail(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), inside, 1.2, 3)
        for pixels in (first, second)
    )
    correlation = _correlation(one, two)
    if correlation <= 0:
        return correlation, 1.0
    gain = np.sqrt(np.linalg.norm(one) / np.linalg.norm(two))
    one, two = one / gain, two * gain
    difference = cv2.blur(np.square(one - two), (13, 13))
    energy = cv2.blur(np.square(one) + np.square(two), (13, 13))
    return correlation, float((difference / (energy + _NOISE_ENERGY)).max())


def _colour_error(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> float:
    """The largest colour differences that no one tone curve explains, in 8-bit levels."""
    one, two = (
        cv2.GaussianBlur(pixels, (0, 0), 2)[::2, ::2][shared[::2, ::2]] / 255
        for pixels in (first, second)
    )

    def unexplained(source: np.ndarray, target: np.ndarray) -> float:
        terms = np.column_stack([source, source**2, np.ones(len(source))])
        curve = np.linalg.lstsq(terms.T @ terms, terms.T @ target, rcond=1e-9)[0]
        return float(np.partition(np.abs(terms @ curve - target).max(axis=1), -10)[-10])

    # Both ways, because an edit may have thrown colour away.
    return 255 * min(unexplained(one, two), unexplained(two, one))


def _detail(grey: np.ndarray, inside: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """What lies between two blur radii, neither noise nor lighting, from the `inside` pixels."""
    sharp, smooth = (
        cv2.GaussianBlur(grey * inside, (0, 0), radius)
        / (cv2.GaussianBlur(inside, (0, 0), radius) + 1e-6)
        for radius in (fine, coarse)
    )
    return (sharp - smooth) * inside


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / scale) if scale > 1e-3 else 0.0
