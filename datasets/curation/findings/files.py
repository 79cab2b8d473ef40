"""Files that cannot be used. They are set aside from the start."""

import pandas as pd

from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.items import MISSING, UNREADABLE


class Unreadable(Finding):
    name, title, order = UNREADABLE, "cannot be read", 10
    sentence = "It cannot be read: {item.unreadable}."
    scope, needs_review = "any", False

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["unreadable"].notna()


class Missing(Finding):
    name, title, order = MISSING, "gone from its source", 20
    sentence = "It is no longer in its source."
    scope, needs_review = "any", False

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["missing"]
