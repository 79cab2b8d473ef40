"""A run's record against today's dataset. Every figure and view of a run comes through here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wastebench.datasets.items import DROPPED, LEAK, MISSING, REVIEWER, UNREADABLE, counts
from wastebench.datasets.records import Record, find_again, learnt_from, renamed_classes
from wastebench.datasets.runs import LABELS, TESTED, Run
from wastebench.datasets.taxonomy.names import in_natural_order

DELETED, REPLACED, REPEATS_TRAINING = "deleted", "replaced", "repeats_training"
CLEANED, UNLABELLED, UNKNOWN_CLASS = "cleaned", "unlabelled", "unknown_class"
RELABELLED, RESAVED, BROUGHT_BACK = "relabelled", "resaved", "brought_back"
SET_ASIDE, SOURCE_REMOVED = "set_aside", "source_removed"

LEFT_OUT = {
    SOURCE_REMOVED: "removed with their source",
    DELETED: "deleted from the dataset",
    REPLACED: "replaced by another picture",
    MISSING: "gone from the source",
    UNREADABLE: "no longer readable",
    REPEATS_TRAINING: "now grouped with items on the training side",
    SET_ASIDE: "set aside by a reviewer",
    DROPPED: "in a class that was dropped",
    CLEANED: "set aside as a copy or a conflict",
    UNLABELLED: "now without a label",
    UNKNOWN_CLASS: "now in a class that this run does not have",
}
STILL_SCORED = {
    BROUGHT_BACK: "brought back into use",
    RELABELLED: "relabelled",
    RESAVED: "saved again with the same picture",
}


@dataclass(frozen=True)
class Reconciled:
    """A run, as it bears on today's dataset."""

    run: Run
    classes: list[str]
    """The run's, under today's names. There are fewer if some have been merged."""
    renamed: dict[str, str]
    rows: pd.DataFrame
    """The record's, with each one's `answer`, its item `today` and its `change`, if any."""
    items: pd.DataFrame
    """Today's items that the run saw. Beside the item table's columns they have `part`, `group`,
    `role`, `truth`, `predicted`, `confidence`, `answers` (over the run's own classes), and
    `shown_as`, which is the role, or None where the answer no longer counts."""

    @property
    def predicted(self) -> pd.DataFrame:
        return self.items[self.items["role"].notna()]

    @property
    def changes(self) -> dict[str, int]:
        """How many of the run's test items have changed, by reason."""
        tested = self.rows[self.rows["role"] == TESTED]
        found = counts(tested["change"][tested["in_use"] | (tested["change"] == BROUGHT_BACK)])
        if not self.run.has_labels:
            found[DELETED] = found.get(DELETED, 0) + _never_recorded(self.run, self.rows)
        return {why: found[why] for why in (*LEFT_OUT, *STILL_SCORED) if found.get(why)}

    @property
    def numbers(self) -> np.ndarray:
        """For each of the run's own classes, its position in `classes`."""
        return np.array([self.classes.index(self.renamed.get(it, it)) for it in self.run.classes])

    def by_class(self, answers: pd.Series) -> np.ndarray:
        """Probabilities over `classes`: those of merged classes add up."""
        return np.asarray(np.array(answers.tolist()) @ np.eye(len(self.classes))[self.numbers])


def reconcile(run: Run, record: Record, items: pd.DataFrame, removed: pd.Series) -> Reconciled:
    """Find what a run saw among today's `items`, and say what has become of each.

    `removed` has the last group of each item whose source was removed. The run still learnt it.
    """
    rows, found = record.rows, find_again(record.rows, items)
    now = items.reindex(found).set_axis(rows.index)
    truth = now[run.label_column]
    is_here = rows["in_use"] & now["missing"].eq(False)
    given = now["original_label"] if run.level == "class" else truth
    renamed = renamed_classes(rows[is_here], truth[is_here], given[is_here])
    renamed = {name: renamed[name] for name in run.classes if name in renamed}
    classes = in_natural_order(renamed.get(name, name) for name in run.classes)

    reason = now["excluded_reason"]
    learnt_in = rows["part"].where(learnt_from(run, rows))
    groups = now["shot_group"].where(found.notna(), rows["item"].map(removed))
    causes = {
        REPLACED: found.isna() & rows["item"].isin(items.index),
        SOURCE_REMOVED: found.isna() & rows["item"].isin(removed.index),
        DELETED: found.isna(),
        MISSING: reason == MISSING,
        UNREADABLE: reason == UNREADABLE,
        REPEATS_TRAINING: _beside_other_part(groups, rows["part"], learnt_in),
        SET_ASIDE: reason == REVIEWER,
        DROPPED: reason == DROPPED,
        # A leak is a fact about the present split, and not about the one that this run used.
        CLEANED: reason.notna() & (reason != LEAK),
        UNLABELLED: now["label"].isna(),
        UNKNOWN_CLASS: ~truth.isin(classes),
        BROUGHT_BACK: ~rows["in_use"],
        RELABELLED: truth != rows["label"].map(lambda name: renamed.get(name, name)),
        RESAVED: now["content_hash"] != rows["content_hash"],
    }
    applies = pd.DataFrame(causes).astype(bool)
    change = applies.idxmax(axis=1).astype(object).where(applies.any(axis=1), None)

    has_answer = rows["role"].notna()
    best = np.nan_to_num(record.probabilities).argmax(axis=1)
    answer = pd.Series(np.array(run.classes, object)[best], dtype=object).where(has_answer, None)
    rows = rows.assign(answer=answer, today=found, change=change)
    sureness = pd.Series(record.probabilities.max(axis=1, initial=0), dtype=object)
    seen = rows[["part", "group", "role"]].assign(
        truth=truth,
        predicted=pd.Series([renamed.get(name, name) for name in answer], dtype=object),
        confidence=sureness.where(has_answer & (run.detail != LABELS), None),
        answers=pd.Series(list(record.probabilities), dtype=object),
        shown_as=rows["role"].where(~rows["change"].isin(LEFT_OUT), None),
    )
    seen = seen[found.notna()].set_axis(pd.Index(found.dropna(), object))
    return Reconciled(run, classes, renamed, rows, items.join(seen, how="inner"))


def _beside_other_part(groups: pd.Series, parts: pd.Series, learnt_in: pd.Series) -> pd.Series:
    """Whether a row's group today holds an item that was learnt from in another part."""
    sides = learnt_in.groupby(groups)
    count, first = (sides.transform(how).reindex(groups.index) for how in ("nunique", "first"))
    return (count > 1) | ((count == 1) & (first != parts))


def _never_recorded(run: Run, rows: pd.DataFrame) -> int:
    """Test items that had left the dataset before a run of format 1 got its record."""
    tested = rows[rows["role"] == TESTED]
    return max(0, sum(run.counts.get(part, 0) for part in tested["part"].unique()) - len(tested))
