"""How the training went: its curves, and what balancing did to the classes."""

from collections.abc import Iterator, Sequence
from typing import Any

from wastebench.datasets.balancing import small_class_notes
from wastebench.datasets.errors import counted
from wastebench.datasets.runs import Run
from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Bars, Block, Figure, Text
from wastebench.evaluation.report.plots import COLOURS, plotting
from wastebench.evaluation.report.sections import section
from wastebench.models.history import History

_BALANCING = {
    "none": "Each class had further items drawn, for augmentation to vary.",
    "ros": "Training items of the smaller classes were repeated at random.",
    "smote": "The smaller classes were filled up with blends of neighbouring training items "
    "(SMOTE).",
    "weights": "Each class's training items were weighted to count equally.",
}


@section("training", "Training", order=100)
def training(content: Content) -> Iterator[Block]:
    run, histories = content.run, content.histories
    kept = histories[-1] if histories else History()
    is_balanced = kept.balanced != kept.counts
    if kept.epochs:
        yield Text(_epochs(kept))
        with plotting(2) as plot:
            for axes, figure in zip(plot.axes, ("loss", "accuracy"), strict=True):
                _draw(axes, figure, histories)
        folds = " Thin lines are the folds." if len(histories) > 1 else ""
        yield Figure("training", plot, f"Training figures are on augmented batches.{folds}")
    if is_balanced:
        rows = list(zip(run.classes, kept.counts, map(round, kept.balanced), strict=False))
        how = _BALANCING[run.settings.get("balance", "none")]
        note = f"{how} Validation and test items were left as they are."
        yield Bars("balancing", "Balancing", ["Class", "Before", "After"], rows, note)
    if kept.epochs or is_balanced:
        yield from (Text(note, "note") for note in training_notes(run, histories))


def training_notes(run: Run, histories: Sequence[History]) -> list[str]:
    kept = histories[-1] if histories else History()
    method = run.settings.get("balance", "none")
    notes = small_class_notes(method, kept.counts, run.classes) if kept.balanced else []
    if kept.updated_with:
        notes.append(
            f"The last full fit was updated with {counted(kept.updated_with, 'changed item')}. "
            "--force fits afresh."
        )
    if kept.epochs and not kept.validation_count:
        notes.append("There were too few items to validate on, so the last epoch was kept.")
    return notes


def _epochs(kept: History) -> str:
    text = (
        f"The network has {counted(kept.parameters or 0, 'parameter')} and trained for "
        f"{counted(len(kept.epochs), 'epoch')} ({kept.hardware})."
    )
    if not (kept.validation_count and kept.kept_epoch):
        return text
    accuracy = kept.epochs[kept.kept_epoch - 1].validation_accuracy
    return (
        f"{text} Epoch {kept.kept_epoch} was kept, with {percent(accuracy)} right on "
        f"{counted(kept.validation_count, 'validation item')}."
    )


def _draw(axes: Any, figure: str, histories: Sequence[History]) -> None:
    """Folds are thin lines behind the kept model's."""
    kept = histories[-1]
    parts = ("train", "validation") if kept.validation_count else ("train",)
    scale = 100 if figure == "accuracy" else 1
    for history in histories:
        for part, colour in zip(parts, (COLOURS[5], COLOURS[0]), strict=False):
            values = [getattr(epoch, f"{part}_{figure}") for epoch in history.epochs]
            style = (
                {"label": part, "marker": "o" if len(values) < 30 else "", "markersize": 3}
                if history is kept
                else {"linewidth": 0.7, "alpha": 0.4}
            )
            shown = [value and scale * value for value in values]
            axes.plot(range(1, len(values) + 1), shown, color=colour, **style)
    axes.axvline(kept.kept_epoch, color=COLOURS[1], lw=1, ls="--", label="epoch kept")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.set(title="Accuracy, %" if figure == "accuracy" else "Loss", xlabel="Epoch")
    if figure == "loss":
        axes.set_ylim(bottom=0)
        axes.legend()
