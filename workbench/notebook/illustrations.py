"""The plots and photos that follow a result's words.

Any result shows the first plots of its `report`, or the curve of its `site`. To show something
else, register a function for its type.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import singledispatch
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.commands.audit import Audited
from wastebench.commands.card import Card
from wastebench.commands.pick import Picked
from wastebench.commands.preview import Preview
from wastebench.commands.run import Job
from wastebench.datasets.curation.findings import findings
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.images import UnreadableImage, decode, read_bytes
from wastebench.datasets.items import readable, with_issue
from wastebench.datasets.runs import TESTED
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.card.facts import final_set
from wastebench.evaluation.elsewhere import Elsewhere
from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.document import Block, Figure, Photos, Picture, Strips
from wastebench.evaluation.report.files import Written
from wastebench.evaluation.report.matrix_figure import PAGE, MatrixFigure
from wastebench.evaluation.report.ordering import shown_bins, shown_order
from wastebench.evaluation.report.plots import Plot
from wastebench.evaluation.report.sections.data_quality import examples
from wastebench.evaluation.report.sections.site import curve_plot
from wastebench.evaluation.report.thumbnails import answers, data_uri, thumbnails
from wastebench.evaluation.scoring import Evaluation
from wastebench.runs.predictor import Prediction
from wastebench.runs.results import reconciled

_MOST_PLOTS, _MOST_FINDINGS, _ROW = 2, 3, 6
_PLOT_IN_PAGE = re.compile(r'<img class="plot" src="[^"]*" alt="([\w-]+)"')
_THUMBNAIL, _SHEET = 220, 1000


def illustrate(result: object) -> list[Block]:
    blocks: list[Block] = []
    with suppress(WastebenchError, OSError):  # A result outlives its dataset and its files.
        blocks.extend(_illustrations(result))
    return blocks


@singledispatch
def _illustrations(result: object) -> Iterator[Block]:
    if isinstance(written := getattr(result, "report", result), Written):
        for name in _PLOT_IN_PAGE.findall(written.html.read_text("utf-8"))[:_MOST_PLOTS]:
            yield Figure(name, Plot([], (written.files / f"{name}.svg").read_text("utf-8")))
    if (site := getattr(result, "site", None)) and site.before:
        yield Figure("site-curve", curve_plot(site))


@_illustrations.register
def _picked(result: Picked) -> Iterator[Block]:
    items = _items(result.dataset)
    if shown := [item for item in result.items[: 2 * _ROW] if item in items.index]:
        yield _first_photos(result.items, thumbnails(items.loc[shown]))


@_illustrations.register
def _predictions(rows: list) -> Iterator[Block]:
    def answered(row: Prediction) -> Picture:
        sure = "" if row.confidence is None else f"{percent(row.confidence)} sure"
        return replace(_photo(row.path), title=row.label or "no answer", detail=sure)

    if isinstance(rows[0], Prediction):
        yield _first_photos(rows, list(map(answered, rows[: 2 * _ROW])))


@_illustrations.register
def _evaluation(result: Evaluation) -> Iterator[Block]:
    yield from _illustrations.dispatch(object)(result)
    yield _matrix(result)
    if isinstance(result, Elsewhere):  # Its answers were not stored.
        return
    store = Store.open(result.dataset)
    seen = reconciled(store, find_run(store, result.run), current_items(store)).items
    tested = seen[seen["shown_as"] == TESTED]
    wrong = tested[tested["truth"] != tested["predicted"]]
    # If the dataset has changed since, its mistakes are not this result's.
    if len(wrong) and (len(tested), len(wrong)) == (result.count, result.count - result.correct):
        surest = wrong.sort_values(["confidence", "name"], ascending=False).head(_ROW)
        yield Photos("The surest mistakes", f"of {len(wrong):,}", answers(surest))


@_illustrations.register
def _job(job: Job) -> Iterator[Block]:
    return _evaluation(job.evaluation)


@_illustrations.register
def _audited(result: Audited) -> Iterator[Block]:
    items = _items(result.dataset)
    found = [kind for kind in findings() if len(with_issue(readable(items), kind))]
    for kind in sorted(found, key=lambda kind: not findings()[kind].needs_review)[:_MOST_FINDINGS]:
        count = counted(len(with_issue(items, kind)), "item")
        yield Photos(findings()[kind].title.capitalize(), count, examples(items, kind))


@_illustrations.register
def _card(card: Card) -> Iterator[Block]:
    final = final_set(_items(card.dataset)).sort_values("content_hash")
    turns = final.groupby("label").cumcount().sort_values(kind="stable")
    shown = final.loc[turns.index[: 2 * _ROW]].sort_values("label")
    pictures = zip(thumbnails(shown), shown["label"], strict=True)
    yield Photos("Sample photos", "", [replace(one, title=label) for one, label in pictures])


@_illustrations.register
def _preview(result: Preview) -> Iterator[Block]:
    yield Strips(result.augment, "", [[replace(_photo(result.path, _SHEET), caption="")]])


def _matrix(result: Evaluation) -> Figure:
    order = shown_order(result)
    counts = np.array(result.confusion)[np.ix_(order, order)]
    figure = MatrixFigure([result.classes[at] for at in order], counts, shown_bins(result))
    roomy = figure if figure.has_figures_in_cells else replace(figure, width=PAGE)
    return Figure("confusion", roomy.draw(as_shares=False))


def _items(dataset: str) -> pd.DataFrame:
    return current_items(Store.open(dataset))


def _first_photos(everything: Sequence[object], pictures: list[Picture]) -> Photos:
    is_all = len(pictures) == len(everything)
    return Photos("Photos", "" if is_all else f"the first of {len(everything):,}", pictures)


def _photo(path: Path, side: int = _THUMBNAIL) -> Picture:
    with suppress(UnreadableImage):
        image = decode(read_bytes(path), side=side).image
        image.thumbnail((side, side))
        image.info.clear()
        return Picture(data_uri(image), caption=path.name)
    return Picture(None, caption=path.name)
