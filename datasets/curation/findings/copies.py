"""What follows from the groups. The cleaning rules say which copies are lesser or in conflict."""

import pandas as pd

from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.errors import listing
from wastebench.datasets.items import COPY, LABEL_CONFLICT, LEAK, holds


class AmongCopies(Finding):
    """Its sentence lists the values of a `column` in the item's group of copies."""

    scope, queue = "undecided", ("copy_group", False)
    column: str

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        copies = items[items["copy_group"].isin(flagged["copy_group"])].dropna(subset=self.column)
        values = copies.groupby("copy_group")[self.column].unique()[flagged["copy_group"]]
        return [self.sentence.format(listing(sorted(some))) for some in values]


class LabelConflict(AmongCopies):
    name, title, order = LABEL_CONFLICT, "copies with different labels", 30
    sentence, column = "Copies of it are labelled {}.", "label"

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["conflicting"]


class Copy(AmongCopies):
    name, title, order = COPY, "copy of another item", 40
    needs_review = False

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["redundant"] & ~items["conflicting"]

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        others = items[~items["missing"] & ~holds(items["issues"], COPY)]
        best = others.sort_values("excluded").groupby("copy_group")["name"].first()
        return [f"It is a copy of {name}." for name in flagged["copy_group"].map(best)]


class Overlap(AmongCopies):
    name, title, order = "overlap", "in several sources", 50
    sentence, column = "It is in several sources: {}.", "source"

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items.groupby("copy_group")["source"].transform("nunique") > 1


class Leak(Finding):
    """It is flagged as the items are placed in the split."""

    name, title, order = LEAK, "would leak into held-out items", 60
    sentence = "It shows the same thing as a held-out item."
    queue, needs_review = ("shot_group", False), False
