"""How figures are written, wherever they are shown."""

from collections.abc import Mapping

from wastebench.evaluation.metrics import Accuracy

UNDEFINED = "undefined"


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    # Rounding must not turn "nearly all" into "all".
    return f"{100 * (min(share, 0.999) if share < 1 - 1e-12 else 1):.1f}%"


def interval(bounds: tuple[float, float]) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}"


def with_interval(found: Accuracy) -> str:
    return f"{percent(found.accuracy)} ({interval(found.accuracy_interval)})"


def decimal(value: float | None, places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{places}f}"


def p_value(p: float | None) -> str:
    if p is None:
        return UNDEFINED
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} s"


def describe_point(point: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in point.items())
