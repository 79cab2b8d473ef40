"""Whether two aligned pictures are one photo."""

from enum import Enum
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from wastebench.datasets.curation.alignment import Overlay, correlation

_NOISE_ENERGY = 4.0
_MAX_USUAL_DIFFERENCE = 14
_WINDOW = (13, 13)
_SURROUNDINGS = (41, 41)
_MAX_MARKED_SHARE = 0.3
_SPECKS = 0.1
_PULL = 0.05 * np.diag([1, 1, 1, 1e-3])


class Verdict(Enum):
    DIFFERENT = 0
    SAME_SCENE = 1
    """Alike but for one place, where each shows something else: a fixed camera, perhaps."""
    FIRST_MARKED = 2
    """Alike but for something laid over the first, such as a watermark."""
    SECOND_MARKED = 3
    COPY = 4


class _Limits(NamedTuple):
    min_correlation: float
    max_mismatch: float
    max_colour_error: float
    least_mismatch: float = 0.14


# Editing seldom tilts a photo, and a second shot by hand always does, so a tilt needs more.
_UPRIGHT = _Limits(min_correlation=0.95, max_mismatch=0.45, max_colour_error=18)
_TILTED = _Limits(min_correlation=0.98, max_mismatch=0.2, max_colour_error=9)


def compare(overlay: Overlay) -> Verdict:
    limits, shared = _UPRIGHT if overlay.is_upright else _TILTED, overlay.shared
    first, second = _same_tones(overlay.first, overlay.second, shared)
    usual, strong = _differences(first, second, shared)
    if usual > _MAX_USUAL_DIFFERENCE:
        return Verdict.DIFFERENT
    if _agree(first, second, shared, limits):
        return Verdict.COPY

    marked = cv2.dilate(strong.astype(np.uint8), np.ones((9, 9), np.uint8)).astype(bool) & shared
    rest = shared & ~marked
    if not 0 < marked.sum() <= _MAX_MARKED_SHARE * shared.sum():
        return Verdict.DIFFERENT
    first, second = _same_tones(overlay.first, overlay.second, rest)
    # The faint fringe of a mark lies in the rest too.
    beside_mark = limits._replace(min_correlation=0.985, least_mismatch=0.2)
    if not _agree(first, second, rest, beside_mark):
        return Verdict.DIFFERENT
    strong = _differences(first, second, shared)[1] & marked
    if not _is_mark(first, second, shared, strong):
        return Verdict.SAME_SCENE
    is_on_first = _oddity(first, strong, rest) > _oddity(second, strong, rest)
    return Verdict.SECOND_MARKED if is_on_first == overlay.is_swapped else Verdict.FIRST_MARKED


def _oddity(pixels: np.ndarray, where: np.ndarray, around: np.ndarray) -> float:
    """How far the colours `where` lie from those near by. A mark is seldom of the photo's own."""
    weights = around.astype(np.float32)
    near = cv2.blur(pixels * weights[..., None], _SURROUNDINGS)[where]
    expected = near / (cv2.blur(weights, _SURROUNDINGS)[where, None] + 1e-6)
    return float(np.abs(pixels[where] - expected).sum())


def _differences(
    first: np.ndarray, second: np.ndarray, where: np.ndarray
) -> tuple[float, np.ndarray]:
    """How far the pictures differ at most pixels, and where they differ far more."""
    difference = cv2.GaussianBlur(reduce(cv2.max, cv2.split(cv2.absdiff(first, second))), (0, 0), 1)
    usual = float(np.median(difference[where][::5]))
    return usual, (difference > 7 + 3 * usual) & where


def _agree(first: np.ndarray, second: np.ndarray, where: np.ndarray, limits: _Limits) -> bool:
    one, two = _details(first, second, where)
    likeness = correlation(one, two)
    if likeness < limits.min_correlation:
        return False
    # Near 1 in a window where one picture shows what the other does not.
    energy = cv2.blur(np.square(one) + np.square(two), _WINDOW) + _NOISE_ENERGY
    mismatch = (cv2.blur(np.square(one - two), _WINDOW) / energy).max()
    # Where every detail agrees, odd colours come from an edit that clipped them.
    slack = 1.6 if likeness >= 0.995 and mismatch <= 0.1 else 1
    return (
        # Editing blurs the whole picture a little, while another object changes only one place.
        mismatch <= min(limits.max_mismatch, limits.least_mismatch + 20 * (1 - likeness))
        and _colour_error(first, second, where) <= slack * limits.max_colour_error
    )


def _is_mark(first: np.ndarray, second: np.ndarray, shared: np.ndarray, strong: np.ndarray) -> bool:
    """Whether the difference is at the top or foot, a line of text, or strokes added to one."""
    middle = strong[len(strong) // 6 : -len(strong) // 6]
    # Compression leaves a few specks along sharp edges.
    if middle.sum() <= _SPECKS * strong.sum():
        return True
    across, along = sorted(np.ptp(np.quantile(np.nonzero(middle), [0.03, 0.97], axis=1), axis=0))
    if across < len(strong) // 7 and along > max(3 * across, len(strong) // 5):
        return True
    plainer, busier = sorted(
        (detail[strong] for detail in _details(first, second, shared)), key=np.linalg.norm
    )
    adds_only = (
        np.linalg.norm(plainer) < 0.5 * np.linalg.norm(busier) or correlation(plainer, busier) > 0.3
    )
    thick = cv2.erode(strong.astype(np.uint8), np.ones((15, 15), np.uint8), borderValue=(0,))
    return bool(adds_only and not thick.any() and across + along > len(strong) // 5)


def _same_tones(
    first: np.ndarray, second: np.ndarray, where: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pictures, with one recoloured to match the other as a colour edit would have.

    It is tried both ways, because an edit may have thrown colour or highlights away.
    """
    # A row for each channel, since NumPy is slow along short rows.
    one, two = (
        cv2.blur(pixels, (5, 5))[::5, ::5][where[::5, ::5]].T.astype(float, order="C")
        for pixels in (first, second)
    )

    def fit(source: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
        terms = np.vstack([source, np.ones(source.shape[1])])
        unclipped = (target.min(axis=0) > 4) & (target.max(axis=0) < 248)
        used = unclipped if unclipped.sum() > 50 else np.ones_like(unclipped)
        for _ in range(2):
            # A slight pull towards no change settles what a nearly grey picture leaves open.
            pull, weighted = _PULL * used.sum(), terms * used
            mix = np.linalg.solve(weighted @ terms.T + pull, weighted @ target.T + pull[:, :3]).T
            errors = np.abs((mix @ terms).clip(0, 255) - target).max(axis=0)
            # The second fit leaves out what fits worst, which may be a watermark.
            worst = int(0.85 * (used.sum() - 1))
            used = used & (errors <= np.partition(errors[used], worst)[worst])
        return float(errors.mean() / (target.std() + 1)), mix

    (forward_error, forward), (backward_error, backward) = fit(one, two), fit(two, one)
    if forward_error <= backward_error:
        return cv2.transform(first, forward), second
    return first, cv2.transform(second, backward)


def _details(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> list[np.ndarray]:
    """What lies between two blur radii, neither noise nor lighting, from the pixels `where`."""
    inside = where.astype(np.float32)
    weights = {radius: cv2.GaussianBlur(inside, (0, 0), radius) + 1e-6 for radius in (1.4, 3.2)}
    details = []
    for pixels in (first, second):
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) * inside
        sharp, smooth = (
            cv2.GaussianBlur(grey, (0, 0), radius) / weight for radius, weight in weights.items()
        )
        details.append((sharp - smooth) * inside)
    return details


def _colour_error(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> float:
    """The largest differences of colour over small patches, in 8-bit levels."""
    difference = (first.astype(np.float32) - second) * where[..., None]
    return float(np.abs(cv2.GaussianBlur(difference, (0, 0), 3.5)).max())
