"""Laying one picture over another that may be a cropped, turned, tilted or mirrored copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

SIGNATURE_LENGTH = 12 * 12
_FREQUENCY = np.add.outer(np.arange(12), np.arange(12))
_UPPER, _LOWER = np.tri(12).T, np.tri(12)
_MIN_MATCHES, _MOST_MATCHES = 8, 50
_MAX_UPRIGHT_SKEW = 0.003
_FLAT = 0.03


class Picture:
    """A square RGB array, with what comparisons need of it worked out once."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.side = len(pixels)
        self.grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(self.grey, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32)
        outline = cv2.GaussianBlur(small, (0, 0), 0.5) - cv2.GaussianBlur(small, (0, 0), 2)
        self.outline = outline / max(float(np.linalg.norm(outline)), _FLAT)

    @cached_property
    def mirrored(self) -> "Picture":
        return Picture(cv2.flip(self.pixels, 1))

    @cached_property
    def turned_outlines(self) -> np.ndarray:
        return np.array([np.rot90(self.outline, turns).ravel() for turns in range(4)])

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
        return (~padding if padding.mean() < 0.35 else np.ones_like(padding)).astype(np.uint8)

    @cached_property
    def keypoints(self) -> tuple[np.ndarray, np.ndarray | None]:
        detector = cv2.ORB.create(250, nlevels=5, edgeThreshold=12, patchSize=23, fastThreshold=4)
        points, descriptors = detector.detectAndCompute(self.grey, None)
        return np.asarray(cv2.KeyPoint.convert(points)), descriptors


@dataclass(frozen=True)
class Overlay:
    """Two pictures in one frame."""

    first: np.ndarray
    second: np.ndarray
    shared: np.ndarray
    """Where both have content."""
    is_upright: bool
    """Whether their edges are parallel."""
    is_swapped: bool = False
    """Whether `first` is the picture that was given second."""


def overlays(first: Picture, second: Picture) -> Iterator[Overlay]:
    """Each way found to align the pictures, cheapest first."""
    # A mark can pull the refinement askew, so the exact turns are tried as they are.
    turned = _turns(first, second)
    for other, turns in turned:
        pixels, content = (np.rot90(array, turns).copy() for array in (first.pixels, first.content))
        yield Overlay(pixels, other.pixels, _shrink(content & other.content, 3).astype(bool), True)
    for other, guess in _guesses(first, second, turned):
        # Compare at the coarser of the two scales.
        is_coarser = abs(np.linalg.det(guess[:, :2])) >= 1
        base, moved = (first, other) if is_coarser else (other, first)
        transform = _refine(base, moved, guess if is_coarser else cv2.invertAffineTransform(guess))
        if transform is None:
            continue
        size, flags = (base.side, base.side), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        covered = cv2.warpAffine(moved.content, transform, size, flags=flags) & base.content
        yield Overlay(
            base.pixels,
            cv2.warpAffine(
                moved.pixels, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
            ),
            _shrink(covered, 3).astype(bool),
            np.abs(transform[:, :2]).min(axis=1).max() < _MAX_UPRIGHT_SKEW,
            is_swapped=not is_coarser,
        )


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / scale) if scale > 1e-3 else 0.0


def _turns(first: Picture, second: Picture) -> list[tuple[Picture, int]]:
    """`second` or its mirror image, and the quarter turns that make `first` resemble it."""
    others = second, second.mirrored
    fits = np.array([first.turned_outlines @ other.outline.ravel() for other in others])
    which, turns = divmod(int(fits.argmax()), 4)
    return [(others[which], turns)] if fits.max() > 0.6 else []


def padding_share(pixels: np.ndarray) -> float:
    """How much of a picture is letterbox bars or the black corners of a tilt, erring high."""
    picture = Picture(pixels)

    def bars(grey: np.ndarray) -> float:
        level = int(grey[0, 0])
        filled = (cv2.absdiff(grey, np.full_like(grey, level)) > 6).mean(axis=1)
        rows = np.flatnonzero(filled > 0.02)
        if 12 < level < 243 or len(rows) < 12 or min(rows[0], len(grey) - 1 - rows[-1]) < 2:
            return 0
        # A bar ends in a straight edge, where a plain backdrop ends at an object's outline.
        return (
            0 if filled[rows[[5, -6]]].min() < 0.8 else (len(grey) - np.ptp(rows) + 4) / len(grey)
        )

    if picture.content[:: picture.side - 1, :: picture.side - 1].max() == 0:
        return round(1.05 - float(picture.content.mean()), 2)
    return round(float(max(bars(picture.grey), bars(picture.grey.T.copy()))), 2)


def signature(pixels: np.ndarray) -> np.ndarray:
    """The picture's coarse frequencies, in a form that mirroring and turning leave unchanged."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32)
    strength = np.abs(cv2.dct(small)[:12, :12]) * _FREQUENCY
    halves = _UPPER * (strength + strength.T) + _LOWER * np.abs(strength - strength.T)
    return (halves + 1e-3).ravel()


def _guesses(
    first: Picture, second: Picture, turned: list[tuple[Picture, int]]
) -> Iterator[tuple[Picture, np.ndarray]]:
    """Affine maps from `first` to `second` or its mirror image."""
    for other, turns in turned:
        yield other, cv2.getRotationMatrix2D(((first.side - 1) / 2,) * 2, 90 * turns, 1)
    for other in (second, second.mirrored):
        transform = _match_keypoints(first, other)
        if transform is not None:
            yield other, transform


def _match_keypoints(first: Picture, second: Picture) -> np.ndarray | None:
    (points, descriptors), (other_points, other_descriptors) = first.keypoints, second.keypoints
    if descriptors is None or other_descriptors is None:
        return None
    best, partners = _mutual_matches(descriptors, other_descriptors)
    if len(best) < _MIN_MATCHES:
        return None
    transform, inliers = cv2.estimateAffine2D(
        points[best], other_points[partners], ransacReprojThreshold=2.5, maxIters=200
    )
    if transform is None or inliers.sum() < max(_MIN_MATCHES, len(best) // 3):
        return None
    stretch = np.linalg.svd(transform[:, :2], compute_uv=False)
    return transform if stretch.min() > 0.4 and stretch.max() < 2.5 else None


def _mutual_matches(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the closest descriptors that are each other's nearest, closest first."""
    distances = np.zeros((len(first), len(second)), np.uint16)
    for one, two in zip(first.view(np.uint64).T, second.view(np.uint64).T, strict=True):
        distances += np.bitwise_count(one[:, None] ^ two.copy())
    nearest = distances.argmin(axis=1)
    rows = np.flatnonzero(distances.argmin(axis=0)[nearest] == np.arange(len(first)))
    best = rows[np.argsort(distances[rows, nearest[rows]], kind="stable")[:_MOST_MATCHES]]
    return best, nearest[best]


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
