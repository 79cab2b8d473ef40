"""What a report says, apart from how it looks."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from wastebench.datasets.items import ISSUES, REASONS, counts
from wastebench.datasets.runs import TESTED, Run
from wastebench.evaluation.report.breakdown import (
    breakdown,
    class_table,
    hazard_warning,
    matrix_table,
)
from wastebench.evaluation.report.document import Block, Figure, Section
from wastebench.evaluation.report.rendering import MADE_BY
from wastebench.evaluation.report.training import Training
from wastebench.evaluation.scoring import Evaluation


@dataclass(frozen=True)
class Content:
    evaluation: Evaluation
    run: Run
    items: pd.DataFrame
    predicted: pd.DataFrame
    warnings: list[str]
    training: Training
    close_looks: list[Section]
    """Those that needed the model or its embeddings."""

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.predicted[self.predicted["shown_as"] == TESTED]

    @cached_property
    def data(self) -> dict[str, Any]:
        """The dataset as it stands now."""
        items = self.items
        kept = items[~items["excluded"]]
        sizes = kept["shot_group"].value_counts()
        return {
            "items": len(items),
            "kept": len(kept),
            "excluded": counts(items["excluded_reason"]),
            "findings": counts(items["issues"].explode()),
            "warnings": self.warnings,
            "shot_groups": int((sizes > 1).sum()),
            "items_in_shot_groups": int(sizes[sizes > 1].sum()),
        }

    @property
    def excluded(self) -> list[tuple[str, int]]:
        return [(REASONS[reason], count) for reason, count in self.data["excluded"].items()]

    @property
    def findings(self) -> list[tuple[str, str, int]]:
        """Each kind of finding that has items, its title, and how many."""
        found = self.data["findings"]
        return [
            (kind, title.capitalize(), found[kind])
            for kind, title in ISSUES.items()
            if kind in found
        ]

    @cached_property
    def sections(self) -> list[Section]:
        return breakdown(self.evaluation.slices)

    @property
    def notes(self) -> list[str]:
        return [*filter(None, [hazard_warning(self.evaluation.slices)]), *self.evaluation.notes]

    @property
    def exported(self) -> list[Block]:
        """The tables and figures that also get files of their own."""
        result, curves = self.evaluation, self.training.curves
        return [
            class_table(result),
            matrix_table("confusion", "Confusion matrix", result.classes, result.confusion),
            *(block for section in self.sections for block in section.blocks),
            *([Figure("training", curves)] if curves else []),
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "made_by": MADE_BY,
            **asdict(self.evaluation),
            "data": self.data,
            "training": asdict(self.run),
            "fits": list(map(asdict, self.training.histories)),
        }
