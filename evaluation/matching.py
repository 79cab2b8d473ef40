"""The names under which a run's answers meet the labels of another dataset."""

import pandas as pd

from wastebench.datasets.items import plain
from wastebench.datasets.taxonomy.bins import NO_BIN, Bins
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import english_name
from wastebench.datasets.taxonomy.rules import Outcome, Table, apply_tables, index


class Matching:
    """The table acts on both sides, so that it can merge the run's classes too.

    Args:
        classes: The run's, which are bins at the `level` "major".
        level: The run's.
        bins: Those of the run's dataset.
        table: The user's, which may be empty.
    """

    def __init__(self, classes: list[str], level: str, bins: Bins, table: Table) -> None:
        self._bins, self._rules = bins, index(table)
        self.has_classes = level == "class"
        names = [self._through(name).label for name in classes] if self.has_classes else []
        self._by_name = {fold(english_name(name)): name for name in names}
        self._by_name |= {fold(name): name for name in names}
        sent_to = [self.bin_of(name) or NO_BIN for name in classes] if names else classes
        self.answers = {"class": names or classes, "major": sent_to}
        """By level, what each of the run's classes counts as."""
        self.has_bins = set(sent_to) != {NO_BIN}

    def is_dropped(self, label: str) -> bool:
        return self._through(label).dropped

    def class_of(self, label: str) -> str | None:
        name = self._through(label).label
        return self._by_name.get(fold(name)) or self._by_name.get(fold(english_name(name)))

    def bin_of(self, label: str, theirs: str | None = None) -> str | None:
        """As the table says, or else the run's dataset, or else the other, if it has that bin."""
        outcome, bins = self._through(label), self._bins
        if outcome.authority and outcome.bin:
            return bins.named(outcome.bin) or outcome.bin
        name = self.class_of(label) or outcome.label
        stated = bins.stated.get(name) or bins.stated.get(label)
        return stated or (theirs and bins.named(theirs)) or bins.of(name)

    def truths(self, items: pd.DataFrame, column: str) -> pd.DataFrame:
        """Each item's `class` and `major` in the run's terms, by its label in `column`."""
        theirs = dict(zip(items["label"], plain(items["major"]), strict=True))
        labels = items[column].dropna().unique()
        classes = {label: self.class_of(label) for label in labels}
        bins = {label: self.bin_of(label, theirs.get(label)) for label in labels if self.has_bins}
        levels = {"class": classes, "major": bins}
        cells = {level: list(map(names.get, items[column])) for level, names in levels.items()}
        return pd.DataFrame(cells, items.index, dtype=object)

    def _through(self, label: str) -> Outcome:
        return apply_tables(label, None, [self._rules])
