"""Items that `pick` chose, and that have no label yet."""

import pandas as pd

from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL

_BLIND = "It has no suggestion, so that its label is yours alone."
_REASONS = {
    TRAIN: "It was picked to train the model.",
    VAL: f"It was drawn at random for validation. {_BLIND}",
    TEST: f"It was drawn at random to test the model. {_BLIND}",
}


class Picked(Finding):
    name, title, order = "picked", "picked for labelling", 5
    fields = {"picked_for": str, "pick_order": int}
    updates = True
    scope, queue = "in_use", ("pick_order", False)
    shows_suggestion = True

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["picked_for"].notna() & items["label"].isna()

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        return [_REASONS[part] for part in flagged["picked_for"]]
