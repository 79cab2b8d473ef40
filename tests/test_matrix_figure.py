"""The confusion matrix as a figure for a paper."""

import re
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from wastebench.evaluation.report import fonts
from wastebench.evaluation.report.document import Document, Figure, Text
from wastebench.evaluation.report.files import Destination, write_document
from wastebench.evaluation.report.matrix_figure import COLUMN, MatrixFigure
from wastebench.evaluation.report.sections.confusion_matrix import paper_figures
from wastebench.evaluation.report.sheet import Sheet


def matrix(count):
    rng = np.random.default_rng(0)
    counts = np.diag(rng.integers(20, 400, count))
    counts[np.arange(count), rng.integers(0, count, count)] += rng.integers(1, 20, count)
    return counts


@pytest.fixture
def texts(monkeypatch):
    """Draws a figure, and gives its texts with their boxes in points, and its own box."""

    def drawn(figure, **options):
        monkeypatch.setattr(Sheet, "finish", lambda sheet: sheet._figure)
        sheet = figure.draw(**options)
        sheet.set_dpi(720)
        renderer = FigureCanvasAgg(sheet).get_renderer()
        return [(one, one.get_window_extent(renderer)) for one in sheet.texts], sheet.bbox

    return drawn


@pytest.mark.parametrize("count", [4, 26, 70])
@pytest.mark.parametrize("stem", ["glass", "a very long name for one kind of plastic", "玻璃瓶"])
def test_every_class_is_named_legibly_within_a_column(texts, count, stem):
    names = [f"{stem}{at}" for at in range(count)]
    figure = MatrixFigure(names, matrix(count), ["kitchen"] * 2 + ["other"] * (count - 2))
    if figure.lettering.missing:
        pytest.skip("No Chinese font is installed")
    found, page = texts(figure, as_shares=count == 26)
    assert page.width / 10 <= COLUMN + 0.01
    assert page.height / 10 < 650
    named = [one for one, _ in found if one.get_text().startswith(stem[:3])]
    assert len({one.get_text() for one in named}) == count
    assert min(one.get_size() for one in named) >= 6
    assert min(one.get_size() for one, _ in found) >= 3.8
    # A text's box has room above and below its letters.
    boxes = [box.padded(-1.6 * one.get_size()) for one, box in found]
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_the_cells_hold_counts_or_shares_of_their_row(texts):
    figure = MatrixFigure(["$a$", "b", "c"], np.array([[9999, 1, 0], [1, 3, 0], [0, 0, 0]]))
    counts, shares = (
        [one.get_text() for one, _ in texts(figure, as_shares=it)[0]] for it in (False, True)
    )
    assert counts[-4:] == ["9999", "1", "1", "3"]
    assert shares[-4:] == ["99.9", "<0.1", "25.0", "75.0"]


def test_the_files_carry_their_fonts_and_are_replaced_by_the_next_report(tmp_path, monkeypatch):
    blocks = list(paper_figures(MatrixFigure(list("ab"), matrix(2))))
    for home in ("here", "elsewhere"):
        monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / home))
        written = write_document(Document("", "", blocks, []), {}, Destination(tmp_path, "report"))
    pdf = (written.files / "confusion-shares.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert "<text" not in (written.files / "confusion-counts.svg").read_text("utf-8")
    assert "confusion-shares.svg" in written.markdown.read_text("utf-8")


def test_many_classes_also_get_a_figure_for_a_whole_page(monkeypatch):
    monkeypatch.setattr(Sheet, "finish", lambda sheet: None)
    blocks = paper_figures(MatrixFigure([f"class {at}" for at in range(40)], matrix(40)))
    assert [one.name for one in blocks][2:] == ["confusion-counts-wide", "confusion-shares-wide"]


def test_a_name_that_no_font_can_write_is_numbered_and_said(monkeypatch):
    installed = fonts._installed
    monkeypatch.setattr(fonts, "_installed", lambda: [next(installed())])
    *figures, note = paper_figures(MatrixFigure(["glass", "蛋壳"], matrix(2)))
    assert isinstance(note, Text)
    assert re.match("No installed font can write 蛋壳.* Noto Sans CJK", note.text)
    assert all(isinstance(one, Figure) and "<!-- #2 -->" in one.plot.svg for one in figures)
