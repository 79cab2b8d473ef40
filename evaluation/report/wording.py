"""How figures are written, wherever they are shown."""

UNDEFINED = "undefined"


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    # Rounding must not turn "nearly all" into "all".
    return f"{100 * (min(share, 0.999) if share < 1 - 1e-12 else 1):.1f}%"


def interval(bounds: tuple[float, float]) -> str:
    return f"{percent(bounds[0])} to {percent(bounds[1])}"
