"""Plots as SVG, in the report's style."""

import base64
import io
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from wastebench.datasets.process import shared, warning_filter

COLOURS = ("#0f6c60", "#c84a1c", "#3465a4", "#d9a514", "#7d4f9e", "#5d6a72", "#c2568c", "#1c2429")
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wastebench",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Noto Sans", "Segoe UI", "Helvetica", "DejaVu Sans", "sans-serif"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#5d6a72",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "grid.color": "#e8ecee",
    "legend.frameon": False,
}


@dataclass
class Plot:
    axes: list[Any]
    svg: str = ""
    """Filled in when the `with` block ends."""
    pdf: bytes = b""
    """Only a figure that is drawn for print has one."""

    @property
    def source(self) -> str:
        """For an <img>, inside which nothing can run."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@shared
def styled() -> AbstractContextManager[None]:
    import matplotlib.rcsetup

    colours = {"axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS)}
    return matplotlib.rc_context(_STYLE | colours)  # type: ignore[arg-type]


@contextmanager
def plotting(columns: int = 1, height: float = 2.9, **options: Any) -> Iterator[Plot]:
    """Draw with matplotlib, in the report's style.

    Args:
        columns: How many axes stand side by side.
        height: In inches.
        options: Passed to `Figure.subplots`.

    Yields:
        A plot whose `axes` to draw on. After the block, give it to a `Figure`.
    """
    from matplotlib.figure import Figure

    # The browser draws the text, with fonts that matplotlib need not have.
    with styled(), warning_filter("ignore", "Glyph"):
        figure = Figure(figsize=(9.6, height), layout="constrained")
        plot = Plot(list(figure.subplots(1, columns, squeeze=False, **options)[0]))
        yield plot
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": "wastebench"})
        plot.svg = text.getvalue()


def interval_plot(accuracies: Mapping[str, Any]) -> Plot:
    """A row for each thing with an `accuracy` and an `accuracy_interval`."""
    with plotting(height=0.8 + 0.3 * len(accuracies)) as plot:
        (axes,) = plot.axes
        for place, one in enumerate(accuracies.values()):
            axes.plot([100 * end for end in one.accuracy_interval], [place] * 2, color=COLOURS[0])
            axes.plot(100 * one.accuracy, place, "o", color=COLOURS[0])
        axes.set_yticks(range(len(accuracies)), list(accuracies))
        axes.set(ylim=(len(accuracies) - 0.5, -0.5), xlabel="Accuracy and its 95% interval, %")
    return plot
