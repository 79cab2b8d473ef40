"""What the sections of a run's report are built from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from wastebench.datasets.items import counts
from wastebench.datasets.runs import TESTED, Run
from wastebench.evaluation.report.document import Block, Picture
from wastebench.evaluation.report.ordering import shown_classes
from wastebench.evaluation.report.thumbnails import galleries
from wastebench.evaluation.scoring import Evaluation
from wastebench.models.history import History


@dataclass(frozen=True)
class Content:
    """All that is known of one run.

    Args:
        evaluation: Its figures.
        run: Its record.
        items: The dataset's item table, as it stands now.
        predicted: The items that the run predicted, with `truth`, `predicted` and `confidence`.
        seen: The items that the run saw, whether or not it predicted them, with their `part`.
        warnings: What is wrong with the dataset as a whole.
        histories: What happened in each fit. The last is the kept model's.
        close_looks: Blocks that needed the model or its embeddings, by their section's name.
    """

    evaluation: Evaluation
    run: Run
    items: pd.DataFrame
    predicted: pd.DataFrame
    seen: pd.DataFrame
    warnings: list[str]
    histories: Sequence[History]
    close_looks: Mapping[str, Sequence[Block]]

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The rows of `predicted` that the figures count."""
        return self.predicted[self.predicted["shown_as"] == TESTED]

    @cached_property
    def classes(self) -> list[str]:
        """In the order in which the report shows them."""
        return shown_classes(self.evaluation)

    @cached_property
    def galleries(self) -> dict[str, list[Picture]]:
        """The photos of each cell of the confusion matrix, by "row-column" in `classes`."""
        return galleries(self.tested, self.classes)

    @cached_property
    def data(self) -> dict[str, Any]:
        """Counts of the dataset as it stands now."""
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
