"""The confusion matrix as a figure for a paper, drawn at the size at which it is printed.

All lengths are in points, from the top left corner of the cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from wastebench.evaluation.report.fonts import Lettering
from wastebench.evaluation.report.plots import COLOURS, Plot
from wastebench.evaluation.report.sheet import INK, Sheet

_MM = 72 / 25.4
COLUMN, PAGE = 88 * _MM, 180 * _MM
_LARGEST_TYPE, _SMALLEST_NAME, _SMALLEST_FIGURE = 8, 6, 4
_LARGEST_CELL, _LEAST_ROW = 34, 6.6
_LONGEST_NAME = 10
"""In multiples of the type's size."""
_GAP, _TITLE = 2.5, 10
_MARGIN_TITLES = ("Right", "Top mistake")
_OWN_WORDS = "True Predicted class, by number % of the true … \N{RIGHTWARDS ARROW} . < #"
_SOFT = COLOURS[5]


@dataclass(frozen=True)
class MatrixFigure:
    """A confusion matrix, laid out for a width.

    Where the cells are too narrow for their figures they keep their shading, the columns are
    numbered, and a margin has each row's right answers and its most frequent mistake.

    Args:
        classes: The names, in order.
        counts: A row for each true class, and a column for each predicted one.
        bins: Each class's bin, to mark neighbours that share one; or empty.
        width: In points.
    """

    classes: Sequence[str]
    counts: np.ndarray
    bins: Sequence[str] = ()
    width: float = COLUMN

    @cached_property
    def lettering(self) -> Lettering:
        return Lettering(map(_one_line, [*self.classes, *self.bins, *_MARGIN_TITLES, _OWN_WORDS]))

    @cached_property
    def has_figures_in_cells(self) -> bool:
        longest = self.lettering.width(str(max(100, self.counts.max())))
        side = (self.width - self._left(self._names)) / len(self.classes)
        return side >= max(_SMALLEST_NAME, _SMALLEST_FIGURE * longest)

    def draw(self, *, as_shares: bool) -> Plot:
        count, (across, down) = len(self.classes), self._cell
        left, top = self._left(self._labels), self._top
        size = left + count * across + self._right, top + count * down + self._bottom
        sheet = Sheet(size, (left, top), self.lettering)
        self._draw_cells(sheet)
        self._draw_names(sheet, as_shares)
        self._draw_bins(sheet)
        texts = self._texts(as_shares)
        (self._draw_figures if self.has_figures_in_cells else self._draw_margin)(sheet, texts)
        return sheet.finish()

    @cached_property
    def _size(self) -> float:
        """Of the names' type."""
        return float(np.clip(0.5 * self.width / len(self.classes), _SMALLEST_NAME, _LARGEST_TYPE))

    @cached_property
    def _shares(self) -> np.ndarray:
        return np.asarray(self.counts / self.counts.sum(axis=1, keepdims=True).clip(min=1))

    @cached_property
    def _names(self) -> list[str]:
        names = [self._shortened(name, f"#{at}") for at, name in enumerate(self.classes, 1)]
        return [f"{it} #{at}" if names.count(it) > 1 else it for at, it in enumerate(names, 1)]

    @cached_property
    def _labels(self) -> list[str]:
        if self.has_figures_in_cells:
            return self._names
        return [f"{name}  {at}".removeprefix(f"#{at}") for at, name in enumerate(self._names, 1)]

    def _shortened(self, name: str, otherwise: str) -> str:
        name = _one_line(name)
        if self.lettering.missing & set(name):
            return otherwise
        # Names that begin alike most often end differently, so the middle goes.
        shown, kept = name, min(len(name), 10 * _LONGEST_NAME) // 2
        while self.lettering.width(shown) > _LONGEST_NAME and kept > 1:
            shown, kept = f"{name[:kept]}…{name[1 - kept :]}", kept - 1
        return shown

    def _longest(self, texts: Sequence[str]) -> float:
        return self._size * max(map(self.lettering.width, texts), default=0)

    def _left(self, labels: Sequence[str]) -> float:
        return _TITLE + self._longest(labels) + _GAP + 1

    @property
    def _margin_columns(self) -> tuple[float, float]:
        """Where each of the margin's columns ends."""
        first = 2 * _GAP + self._longest([_MARGIN_TITLES[0], str(self.counts.max())])
        return first, first + 2 * _GAP + self._longest(_MARGIN_TITLES[1:])

    @property
    def _right(self) -> float:
        return 1 if self.has_figures_in_cells else 1 + self._margin_columns[1]

    @cached_property
    def _cell(self) -> tuple[float, float]:
        across = (self.width - self._left(self._labels) - self._right) / len(self.classes)
        return min(across, 1.5 * _LARGEST_CELL), min(max(across, _LEAST_ROW), _LARGEST_CELL)

    @cached_property
    def _bin_spans(self) -> list[tuple[str, int, int]]:
        spans, start = [], 0
        for name, members in groupby(self.bins):
            end = start + len(list(members))
            spans.append((self._shortened(name, ""), start, end))
            start = end
        return spans

    @cached_property
    def _bins_lie_flat(self) -> bool:
        return all(
            self._longest([name]) + 1 < (end - start) * self._cell[0]
            for name, start, end in self._bin_spans
        )

    @property
    def _top(self) -> float:
        if not self._bins_lie_flat:
            return max(self._size, self._longest([it[0] for it in self._bin_spans])) + 2 * _GAP
        return self._size + 2 * _GAP if self.bins or not self.has_figures_in_cells else 1

    @property
    def _names_lie_flat(self) -> bool:
        return not self.has_figures_in_cells or self._longest(self._names) + _GAP < self._cell[0]

    @property
    def _bottom(self) -> float:
        return (
            _GAP + (self._size if self._names_lie_flat else self._longest(self._names)) + _TITLE + 2
        )

    def _texts(self, as_shares: bool) -> np.ndarray:
        if not as_shares:
            return self.counts.astype(str)
        places = int(self._cell[0] > 20)
        return np.vectorize(lambda share: _in_percent(share, places), [object])(self._shares)

    def _draw_cells(self, sheet: Sheet) -> None:
        from matplotlib.colors import to_rgb

        (across, down), count = self._cell, len(self.classes)
        corners, colours = [], []
        for row, column in np.argwhere(self.counts):
            corners.append((column * across, row * down))
            # The root makes a single mistake visible beside a full diagonal.
            strength = 0.12 + 0.88 * self._shares[row, column] ** 0.5
            colours.append(1 - strength * (1 - np.array(to_rgb(COLOURS[int(row != column)]))))
        sheet.boxes(corners, self._cell, colours)
        step = 1 if self.has_figures_in_cells else 5
        self._rule(sheet, range(step, count, step), "#dde3e6", 0.25)
        self._rule(sheet, [0, *(it[1] for it in self._bin_spans[1:]), count], _SOFT, 0.5)

    def _rule(self, sheet: Sheet, before: Sequence[int], colour: str, width: float) -> None:
        """Lines both ways, before each of these classes."""
        (across, down), count = self._cell, len(self.classes)
        rows = [[(0, at * down), (count * across, at * down)] for at in before]
        columns = [[(at * across, 0), (at * across, count * down)] for at in before]
        sheet.lines(rows + columns, colour, width)

    def _draw_names(self, sheet: Sheet, as_shares: bool) -> None:
        (across, down), count, size = self._cell, len(self.classes), self._size
        below, numbered = count * down + _GAP, 5 * np.ceil(2 * size / (5 * across))
        for at, label in enumerate(self._labels):
            sheet.text(-_GAP, (at + 0.5) * down, label, size, "right")
            if not self.has_figures_in_cells:
                if at == 0 or (at + 1) % numbered == 0:
                    sheet.text((at + 0.5) * across, below + size / 2, str(at + 1), size)
            elif self._names_lie_flat:
                sheet.text((at + 0.5) * across, below + size / 2, label, size)
            else:
                sheet.text((at + 0.5) * across, below, label, size, "right", is_turned=True)
        title = "Predicted class" + ("" if self.has_figures_in_cells else ", by number")
        title += ", % of the true class" * as_shares
        sheet.text(
            count * across / 2, count * down + self._bottom - _TITLE / 2, title, _LARGEST_TYPE
        )
        left = _TITLE / 2 - self._left(self._labels)
        sheet.text(left, count * down / 2, "True class", _LARGEST_TYPE, is_turned=True)

    def _draw_bins(self, sheet: Sheet) -> None:
        for name, start, end in self._bin_spans:
            middle, size = (start + end) / 2 * self._cell[0], self._size
            if self._bins_lie_flat:
                sheet.text(middle, -_GAP - size / 2, name, size, colour=_SOFT)
            else:
                sheet.text(middle, -_GAP, name, size, "left", is_turned=True, colour=_SOFT)

    def _draw_figures(self, sheet: Sheet, texts: np.ndarray) -> None:
        across, down = self._cell
        for row, column in np.argwhere(self.counts):
            text = texts[row, column]
            size = min(_LARGEST_TYPE, 0.8 * down, 0.96 * across / self.lettering.width(text))
            colour = "white" if self._shares[row, column] > 0.45 else INK
            sheet.text((column + 0.5) * across, (row + 0.5) * down, text, size, colour=colour)

    def _draw_margin(self, sheet: Sheet, texts: np.ndarray) -> None:
        (across, down), size = self._cell, self._size
        first, second = (len(self.classes) * across + end for end in self._margin_columns)
        for end, title in zip((first, second), _MARGIN_TITLES, strict=True):
            sheet.text(end, -_GAP - size / 2, title, size, "right", colour=_SOFT)
        mistakes = self.counts - np.diag(np.diag(self.counts))
        for row in np.flatnonzero(self.counts.any(axis=1)):
            middle, worst = (row + 0.5) * down, mistakes[row].argmax()
            sheet.text(first, middle, texts[row, row], size, "right")
            if mistakes[row, worst]:
                text = f"{texts[row, worst]} \N{RIGHTWARDS ARROW} #{worst + 1}"
                sheet.text(second, middle, text, size, "right")


def _in_percent(share: float, places: int) -> str:
    """Rounding turns neither a few into none, nor nearly all into all."""
    least = 10**-places
    if share in (0, 1):
        return f"{100 * share:.0f}"
    return f"<{least}" if 100 * share < least / 2 else f"{min(100 * share, 100 - least):.{places}f}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
