"""How figures are written, wherever they are shown."""

from collections.abc import Mapping, Sequence

from wastebench.datasets.augmentation.presets import describe
from wastebench.evaluation.metrics import Accuracy

UNDEFINED = "undefined"
ACCURACY_COLUMNS = ("Items", "Accuracy", "95% interval", "Largest class")


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    # Rounding must not turn "nearly all" into "all".
    return f"{100 * (min(share, 0.999) if share < 1 - 1e-12 else 1):.1f}%"


def interval(bounds: tuple[float, float]) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}"


def points(difference: float) -> str:
    """A difference between two shares, with its sign."""
    return f"{100 * difference:+z.1f}"


def points_interval(bounds: tuple[float, float]) -> str:
    return f"{points(bounds[0])} to {points(bounds[1])}"


def with_interval(found: Accuracy) -> str:
    return f"{percent(found.accuracy)} ({interval(found.accuracy_interval)})"


def accuracy_cells(found: Accuracy) -> list[str]:
    bounds = interval(found.accuracy_interval)
    return [f"{found.count:,}", percent(found.accuracy), bounds, percent(found.baseline)]


def confusion_cells(
    classes: Sequence[str], matrix: Sequence[Sequence[int]]
) -> tuple[list[str], list[list[object]]]:
    """A table's header and rows."""
    rows = [[truth, *row] for truth, row in zip(classes, matrix, strict=True)]
    return ["True \\ predicted", *classes], rows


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


def shown_settings(settings: Mapping[str, object]) -> dict[str, str]:
    def shown(key: str, value: object) -> object:
        return "auto" if value is None else describe(str(value)) if key == "augment" else value

    given = settings.items()
    return {key: str(shown(key, one)) for key, one in given if key != "members" and one != {}}
