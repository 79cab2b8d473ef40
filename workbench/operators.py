"""The review buttons of the FiftyOne App. Each calls the public API on the selection."""

from typing import Any, ClassVar

import fiftyone.operators as foo
from fiftyone.operators import types

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.store.dataset import INFO_KEY, Store
from wastebench.stages.reviewing import review, similar


class _OnSelection(foo.Operator):
    action: ClassVar[str]
    title: ClassVar[str]

    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(name=self.action, label=self.title, icon=f"/{self.action}.svg")

    def resolve_placement(self, ctx: Any) -> types.Placement | None:
        if ctx.dataset is None or INFO_KEY not in ctx.dataset.info:
            return None
        button = types.Button(
            label=self.title, icon=f"/{self.action}.svg", prompt=self.action == "relabel"
        )
        return types.Placement(types.Places.SAMPLES_GRID_ACTIONS, button)

    def execute(self, ctx: Any) -> None:
        chosen = ctx.selected or ([ctx.current_sample] if ctx.current_sample else [])
        if not chosen or INFO_KEY not in ctx.dataset.info:
            ctx.ops.notify("Select items of a wastebench dataset first.", variant="warning")
            return
        try:
            self.act(ctx, Store(ctx.dataset).name, chosen)
        except WastebenchError as error:
            ctx.ops.notify(str(error), variant="error")

    def act(self, ctx: Any, dataset: str, chosen: list[str]) -> None:
        decision = self.action.replace("_", "-")
        result = review(dataset, chosen, decision, label=ctx.params.get("label"))
        skipped = f" {result.skipped:,} had no suggestion." if result.skipped else ""
        ctx.ops.notify(
            f"{self.title}: {counted(result.decided, 'item')}.{skipped}", variant="success"
        )
        ctx.ops.clear_selected_samples()
        ctx.ops.reload_dataset()


class Keep(_OnSelection):
    action, title = "keep", "Keep"


class SetAside(_OnSelection):
    action, title = "set_aside", "Set aside"


class Accept(_OnSelection):
    action, title = "accept", "Accept the suggested label"


class Relabel(_OnSelection):
    action, title = "relabel", "Relabel"

    def resolve_input(self, ctx: Any) -> types.Property:
        choices = types.AutocompleteView()
        for label in ctx.dataset.distinct("ground_truth.label"):
            choices.add_choice(label, label=label)
        inputs = types.Object()
        inputs.str(
            "label",
            label="Class",
            description="Choose one, or type a new one",
            required=True,
            view=choices,
        )
        return types.Property(inputs, view=types.View(label="Relabel the selection"))


class Forget(_OnSelection):
    action, title = "forget", "Take back decisions"


class Similar(_OnSelection):
    action, title = "similar", "Sort by likeness to the selection"

    def act(self, ctx: Any, dataset: str, chosen: list[str]) -> None:
        ctx.ops.set_view(view=ctx.dataset.select(similar(dataset, chosen), ordered=True))
        ctx.ops.clear_selected_samples()


OPERATORS = (Keep, SetAside, Accept, Relabel, Forget, Similar)
