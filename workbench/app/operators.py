"""The plugin's one operator, and the requests that the page makes through it."""

import threading
from collections.abc import Callable
from typing import Any

import fiftyone.operators as foo
from fiftyone.core.json import stringify

from wastebench.app import cards, deciding, mistakes, queues, showing
from wastebench.app.cards import Json
from wastebench.app.desk import Desk
from wastebench.app.explaining import explanation
from wastebench.app.offers import offered
from wastebench.command import command
from wastebench.commands.similar import similar
from wastebench.datasets.curation.findings import find_finding
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import with_issue
from wastebench.datasets.store import views
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import evaluation_key, prediction_field
from wastebench.datasets.store.state import INFO_KEY

_FIRST_PHOTOS = 6
# FiftyOne runs requests on several threads, and they share one desk.
_turn = threading.Lock()


class Request(foo.Operator):
    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(name="request", label="wastebench", unlisted=True)

    def execute(self, ctx: Any) -> Json:
        try:
            return {"answer": _answer(ctx, ctx.params["request"], ctx.params["given"])}
        except WastebenchError as error:
            return {"refusal": str(error)}


@command
def _answer(ctx: Any, request: str, given: Json) -> object:
    if INFO_KEY not in ctx.dataset.info:
        raise WastebenchError("wastebench did not make this dataset.")
    if request == "ids":
        return ctx.view.values("id")
    store = Store(ctx.dataset)
    if request in _SLOW:
        return _SLOW[request](store, **given)
    with _turn:
        return _QUICK[request](Desk.of(store), **given)


def _overview(desk: Desk) -> Json:
    return {
        "changed": deciding.store_edits(desk),
        "queues": queues.queues(desk),
        "classes": cards.class_list(desk),
        "runs": [
            {
                "name": run.name,
                "field": prediction_field(run),
                "evaluation": evaluation_key(run),
                "fields": views.run_fields(run),
            }
            for run in desk.store.state.runs
        ],
    }


def _offers(desk: Desk, ids: list[str], queue: str | None = None) -> Json:
    """The items that a decision would reach, and how many of them each decision suits."""
    rows = with_issue(desk.rows(ids), queue) if queue else desk.rows(ids)
    suited = offered(rows, desk.items).sum()
    return {"ids": list(rows.index), "counts": {name: int(it) for name, it in suited.items()}}


def _samples(desk: Desk, ids: list[str], queue: str | None = None) -> list[Json]:
    """As the grid holds them, to redraw its pictures where they are."""
    view = desk.store.dataset.select(ids)
    view = views.of_queue(view, find_finding(queue)) if queue else view
    return list(map(stringify, view._aggregate()))


def _stages(show: Callable[..., showing.Shown]) -> Callable[..., Json]:
    return lambda *arguments, **given: {"stages": show(*arguments, **given).view._serialize()}


def _cells(desk: Desk, **given: Any) -> Json:
    """With its first photos, which the panel can show long before FiftyOne's grid has drawn."""
    view = showing.cells(desk, **given).view
    first = desk.rows(view._stages[0].sample_ids[:_FIRST_PHOTOS])
    return {"stages": view._serialize(), "photos": list(map(cards.photo_of, first.itertuples()))}


def _alike(store: Store, ids: list[str]) -> showing.Shown:
    found = similar(store.name, ids)
    says = f"The {counted(len(found), 'item')} most like the {len(ids):,} that you chose."
    return showing.chosen(Desk(store), found, says)


def _explain(store: Store, run: str, item: str) -> Json:
    with _turn:
        found = Desk.of(store).run(run)
    return explanation(store, found, item)


_QUICK: dict[str, Callable[..., object]] = {
    "overview": _overview,
    "cards": cards.cards,
    "offers": _offers,
    "samples": _samples,
    "steps": deciding.take_steps,
    "history": deciding.history,
    "matrix": mistakes.matrix,
    "comparison": mistakes.comparison,
    "queue": _stages(showing.queue),
    "cells": _cells,
    "disagreements": _stages(showing.disagreements),
}
# These may load a network, and must not keep a decision waiting.
_SLOW: dict[str, Callable[..., object]] = {"alike": _stages(_alike), "explain": _explain}
