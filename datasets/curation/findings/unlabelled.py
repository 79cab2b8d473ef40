"""Items with no label. The latest run, `audit --suggest` or `predict --into` suggests one."""

import pandas as pd

from wastebench.datasets.curation.finding import Finding


class Unlabelled(Finding):
    name, title, order = "unlabelled", "no label", 80
    scope, queue = "in_use", ("suggestion_confidence", True)

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["label"].isna()

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return items["suggestion_confidence"].astype(float).fillna(0)

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        return [
            f"It has no label, and looks like {label}." if pd.notna(label) else "It has no label."
            for label in flagged["suggested_label"]
        ]
