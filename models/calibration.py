"""Making confidences mean what they say."""

import numpy as np
from scipy.optimize import minimize_scalar


def calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The least log loss, and the inverse temperature that gives it."""
    # As in Platt scaling, allow for one more mistake, or a flawless fit would claim certainty.
    doubt = 1 / (len(labels) + 2)

    below_best = scores - scores.max(axis=1, keepdims=True)
    wanted = (1 - doubt) * below_best[np.arange(len(labels)), labels].mean()
    wanted += doubt * below_best.mean()

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        odds = sharpness * below_best
        return float(np.log(np.exp(odds, out=odds).sum(axis=1)).mean() - sharpness * wanted)

    found = minimize_scalar(loss, bounds=(-2, 5), method="bounded")
    return float(found.fun), float(np.exp(found.x))


def seen_classes(labels: np.ndarray, class_count: int) -> np.ndarray:
    """To add to scores: zero for each class that was trained on, and minus infinity otherwise."""
    return np.where(np.bincount(labels, minlength=class_count) > 0, 0, -np.inf)
