"""Drawing for print: in points, at the final size, as SVG and PDF that carry their fonts."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from wastebench.datasets.process import errors_only
from wastebench.evaluation.report.fonts import SERIF, Lettering
from wastebench.evaluation.report.plots import COLOURS, Plot, styled

Point = tuple[float, float]
INK = COLOURS[7]
# From the baseline to the middle of a digit, in multiples of the type's size.
_MIDDLE = 0.33


class Sheet:
    """A figure without axes, whose lengths are points to the right of and below an origin.

    Args:
        size: Its width and height.
        origin: Where that lies, from the top left corner.
        lettering: The fonts for its texts.
    """

    def __init__(self, size: Point, origin: Point, lettering: Lettering) -> None:
        from matplotlib.figure import Figure
        from matplotlib.transforms import Affine2D

        self._figure = Figure(figsize=(size[0] / 72, size[1] / 72), facecolor="white")
        to_inches = Affine2D().translate(origin[0], origin[1] - size[1]).scale(1 / 72, -1 / 72)
        self._place: dict[str, Any] = {"transform": to_inches + self._figure.dpi_scale_trans}
        self._lettering = lettering

    def boxes(self, corners: Sequence[Point], size: Point, colours: Sequence[Any]) -> None:
        """Boxes of one size, each given by its top left corner."""
        from matplotlib.collections import PolyCollection

        outline = np.multiply([(0, 0), (1, 0), (1, 1), (0, 1)], size)
        shapes = [outline + corner for corner in corners]
        self._figure.add_artist(PolyCollection(shapes, facecolors=colours, lw=0, **self._place))

    def lines(self, ends: Sequence[Sequence[Point]], colour: str, width: float) -> None:
        from matplotlib.collections import LineCollection

        self._figure.add_artist(LineCollection(ends, colors=colour, lw=width, **self._place))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        align: str = "center",
        *,
        is_turned: bool = False,
        colour: str = INK,
    ) -> None:
        """A line of text whose middle passes through a point. A turned one reads upwards."""
        self._figure.text(
            x + _MIDDLE * size * is_turned,
            y + _MIDDLE * size * (not is_turned),
            text,
            size=size,
            family=self._lettering.families,
            color=colour,
            ha=align,
            va="baseline",
            rotation=90 * is_turned,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
            **self._place,
        )

    def finish(self) -> Plot:
        import matplotlib

        # Publishers prefer Type 42, but matplotlib makes it wrongly of most Chinese fonts.
        pdf_fonts = 42 if self._lettering.families == [SERIF] else 3
        embedding: Any = {"svg.fonttype": "path", "pdf.fonttype": pdf_fonts, "savefig.bbox": None}
        svg, pdf, maker = io.StringIO(), io.BytesIO(), {"Creator": "wastebench"}
        with styled(), matplotlib.rc_context(embedding), errors_only("fontTools"):
            self._figure.savefig(svg, format="svg", metadata={"Date": None, **maker})
            self._figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, **maker})
        return Plot([], svg.getvalue(), pdf.getvalue())
