"""The Review panel of the FiftyOne App. Each button calls the public API on the selection."""

from collections.abc import Callable
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from wastebench.app.server import REVIEW_PANEL
from wastebench.commands.explain import explain
from wastebench.commands.review import review
from wastebench.commands.similar import similar
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import (
    find_run,
    heat_field,
    prediction_field,
    truth_field,
)
from wastebench.datasets.store.state import INFO_KEY
from wastebench.datasets.store.views import shown_run

_MOST_EXPLAINED = 3


class ReviewPanel(foo.Panel):
    @property
    def config(self) -> foo.PanelConfig:
        return foo.PanelConfig(
            name=REVIEW_PANEL, label="Review", icon="fact_check", surfaces="grid"
        )

    def on_load(self, ctx: Any) -> None:
        """FiftyOne draws the panel after each event that has a handler."""

    on_change_selected = on_load

    def render(self, ctx: Any) -> types.Property:
        panel = types.Object()
        layout = types.GridView(gap=1.5, pad=2)
        if INFO_KEY not in ctx.dataset.info:
            panel.view("foreign", types.Notice(label="wastebench did not make this dataset."))
            return types.Property(panel, view=layout)

        title = (
            f"{counted(len(ctx.selected), 'item')} selected"
            if ctx.selected
            else "Select items in the grid"
        )
        panel.view("title", types.Header(label=title))

        def button(name: str, label: str, action: Callable[[Any], None]) -> None:
            panel.btn(
                name, label=label, on_click=action, variant="outlined", disabled=not ctx.selected
            )

        button("keep", "Keep", self.keep)
        button("set_aside", "Set aside", self.set_aside)
        button("accept", "Accept suggestion", self.accept)
        choices = types.AutocompleteView(label="Class")
        for label in ctx.dataset.distinct("ground_truth.label"):
            choices.add_choice(label, label=label)
        panel.str("label", view=choices)
        button("relabel", "Relabel", self.relabel)
        button("similar", "Sort by likeness", self.sort_by_likeness)
        if ctx.dataset.info[INFO_KEY]["runs"]:
            button("explain", "Explain the answer", self.explain)
        button("forget", "Take back decisions", self.forget)
        shown = ctx.dataset.select(ctx.selected[-_MOST_EXPLAINED:], ordered=True)
        for at, (name, reasons) in enumerate(zip(*shown.values(["name", "reasons"]), strict=True)):
            panel.view(
                f"why_{at}",
                types.Header(label=name, description=" ".join(reasons or ["No findings."])),
            )
        return types.Property(panel, view=layout)

    def keep(self, ctx: Any) -> None:
        _decide(ctx, "keep", "Kept")

    def set_aside(self, ctx: Any) -> None:
        _decide(ctx, "set-aside", "Set aside")

    def accept(self, ctx: Any) -> None:
        _decide(ctx, "accept", "Accepted the suggestion for")

    def relabel(self, ctx: Any) -> None:
        _decide(ctx, "relabel", "Relabelled", ctx.panel.get_state("label"))

    def forget(self, ctx: Any) -> None:
        _decide(ctx, "forget", "Took back the decisions on")

    def sort_by_likeness(self, ctx: Any) -> None:
        try:
            alike = similar(Store(ctx.dataset).name, ctx.selected)
        except WastebenchError as error:
            ctx.ops.notify(str(error), variant="error")
        else:
            ctx.ops.set_view(view=ctx.dataset.select(alike, ordered=True))

    def explain(self, ctx: Any) -> None:
        """Show each selected photo with its heat map, and after it its nearest training photos."""
        store = Store(ctx.dataset)
        run = find_run(store, shown_run(store))
        try:
            found = explain(store.name, ctx.selected, run=run.name)
        except WastebenchError as error:
            ctx.ops.notify(str(error), variant="error")
            return
        order = [
            item for one in found for item in (one.item, *one.like_its_class, *one.like_the_answer)
        ]
        ctx.dataset.reload()
        fields = [truth_field(run), prediction_field(run), heat_field(run)]
        ctx.ops.set_view(view=ctx.dataset.select(list(dict.fromkeys(order)), ordered=True))
        ctx.ops.set_active_fields(list(filter(ctx.dataset.has_sample_field, fields)))
        ctx.ops.reload_dataset()


def _decide(ctx: Any, decision: str, verb: str, label: str | None = None) -> None:
    try:
        result = review(Store(ctx.dataset).name, ctx.selected, decision, label=label)
    except WastebenchError as error:
        ctx.ops.notify(str(error), variant="error")
        return
    skipped = f" {result.skipped:,} had no suggestion." if result.skipped else ""
    ctx.ops.notify(f"{verb} {counted(result.decided, 'item')}.{skipped}", variant="success")
    ctx.ops.clear_selected_samples()
    ctx.ops.reload_dataset()
