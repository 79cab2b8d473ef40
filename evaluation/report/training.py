"""What a report says of the training: curves, balancing and settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wastebench.datasets.augmentation.presets import describe
from wastebench.datasets.balancing import small_class_notes
from wastebench.datasets.runs import Run
from wastebench.evaluation.report.plots import COLOURS, Plot, plotting
from wastebench.models.history import History


@dataclass(frozen=True)
class Training:
    run: Run
    histories: Sequence[History]

    @property
    def kept(self) -> History:
        return self.histories[-1] if self.histories else History()

    @property
    def is_balanced(self) -> bool:
        return self.kept.balanced != self.kept.counts

    @property
    def sizes(self) -> list[tuple[str, int, float]]:
        """Each class's training items, and what they came to."""
        return list(zip(self.run.classes, self.kept.counts, self.kept.balanced, strict=False))

    @property
    def notes(self) -> list[str]:
        method = self.run.settings.get("balance", "none")
        notes = small_class_notes(method, self.kept.counts, self.run.classes) if self.sizes else []
        if self.kept.epochs and not self.kept.validation_count:
            notes.append("There were too few items to validate on, so the last epoch was kept.")
        return notes

    @property
    def settings(self) -> dict[str, str]:
        def shown(key: str, value: object) -> object:
            return "auto" if value is None else describe(str(value)) if key == "augment" else value

        given = self.run.settings.items()
        return {key: str(shown(key, one)) for key, one in given if key != "members" and one != {}}

    @cached_property
    def curves(self) -> Plot | None:
        """Loss and accuracy by epoch. Folds are thin lines behind the kept model's."""
        if not self.kept.epochs:
            return None
        with plotting(2) as plot:
            for axes, figure in zip(plot.axes, ("loss", "accuracy"), strict=True):
                self._draw(axes, figure)
        return plot

    def _draw(self, axes: Any, figure: str) -> None:
        parts = ("train", "validation") if self.kept.validation_count else ("train",)
        scale = 100 if figure == "accuracy" else 1
        for history in self.histories:
            for part, colour in zip(parts, (COLOURS[5], COLOURS[0]), strict=False):
                values = [getattr(epoch, f"{part}_{figure}") for epoch in history.epochs]
                style = (
                    {"label": part, "marker": "o" if len(values) < 30 else "", "markersize": 3}
                    if history is self.kept
                    else {"linewidth": 0.7, "alpha": 0.4}
                )
                shown = [value and scale * value for value in values]
                axes.plot(range(1, len(values) + 1), shown, color=colour, **style)
        axes.axvline(self.kept.kept_epoch, color=COLOURS[1], lw=1, ls="--", label="epoch kept")
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        axes.set(title="Accuracy, %" if figure == "accuracy" else "Loss", xlabel="Epoch")
        if figure == "loss":
            axes.set_ylim(bottom=0)
            axes.legend()
