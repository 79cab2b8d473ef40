"""Whether a split can be made, and what a user should know of one that has been."""

from dataclasses import dataclass

import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import LEAK
from wastebench.datasets.splits.placement import holds_value, pinned_parts
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL, SplitPlan
from wastebench.datasets.taxonomy.names import in_natural_order

_HARDLY_JOINED = 0.9


@dataclass(frozen=True)
class Split:
    dataset: str
    description: str
    counts: dict[str, int]
    classes: dict[str, dict[str, int]]
    """Each class's items in each part."""
    groups: int
    leaks_set_aside: int
    notes: list[str]


def has_given_split(items: pd.DataFrame) -> bool:
    held_out = items["given_split"][items["label"].notna() & ~items["missing"]].isin([VAL, TEST])
    return bool(held_out.any() and not held_out.all())


def check_values(items: pd.DataFrame, plan: SplitPlan) -> None:
    """Refuse a plan that the items have nothing for."""
    if plan.given and not has_given_split(items):
        raise WastebenchError("No split came with the data. Give --ratio or --folds.")
    for field in plan.fields:
        if items[field].isna().all():
            raise WastebenchError(
                f"No item has a value for '{field}'. Fill that field in, or split by another."
            )
    if plan.hold_out_field and not holds_value(items, plan).any():
        values = in_natural_order(items[plan.hold_out_field].dropna().map(str))
        raise WastebenchError(
            f"No item has {plan.hold_out_field}={plan.hold_out_value}; "
            f"choose from {listing(values)}."
        )


def check_parts(items: pd.DataFrame, plan: SplitPlan) -> None:
    """Refuse placed items that leave a part empty."""
    if items["label"].isna().all():
        raise WastebenchError(
            "No item has a label, so there is nothing to split or train on. "
            "Put the photos in one folder for each class, or label them in the App."
        )
    wanted = [*plan.shares, *([TEST] if plan.hold_out_field else [])]
    if empty := [part for part in wanted if not (items["split"] == part).any()]:
        if (items["picked_for"][items["split"].notna()] == TRAIN).any():
            raise WastebenchError(
                f"Items that a model picked only ever train it, so {listing(empty)} would be "
                "empty. Draw items for those with `wastebench pick NAME --test`, and label them."
            )
        groups = items["split_group"][items["split"].notna()].nunique()
        raise WastebenchError(
            f"With {counted(groups, 'group')} of items to place, {listing(empty)} would be empty. "
            "Add photos, ask for fewer parts, or split by another field."
        )


def summarise(dataset: str, plan: SplitPlan, items: pd.DataFrame, notes: list[str]) -> Split:
    placed = items[items["split"].notna()]
    table = pd.crosstab(placed["label"], placed["split"])
    parts = [part for part in dict.fromkeys([TRAIN, *plan.parts]) if part in table]
    table = table.loc[in_natural_order(table.index), parts]
    pinned = int(pinned_parts(placed, plan).notna().sum())
    return Split(
        dataset=dataset,
        description=plan.describe(),
        counts=table.sum().to_dict(),
        classes=table.to_dict("index"),
        groups=placed["split_group"].nunique(),
        leaks_set_aside=int((items["excluded_reason"] == LEAK).sum()),
        notes=[*notes, *_share_notes(table, plan, pinned), *_grouping_notes(placed, plan.group_by)],
    )


def _share_notes(table: pd.DataFrame, plan: SplitPlan, pinned: int) -> list[str]:
    notes = [
        f"No items in {part} for {listing(table.index[table[part] == 0])}."
        for part in table
        if part in plan.parts and (table[part] == 0).any()
    ]
    if pinned:
        notes.append(f"{counted(pinned, 'picked item')} kept the part that `pick` gave.")
    elif plan.is_dealt and not plan.hold_out_field:
        wanted = pd.DataFrame(
            {part: table.sum(axis=1) * plan.shares.get(part, 0) for part in table}
        )
        if len(uneven := table.index[((table - wanted).abs() > 1.000001).any(axis=1)]):
            notes.append(
                f"Whole groups or earlier places keep {listing(uneven)} from exact shares."
            )
    return notes


def _grouping_notes(placed: pd.DataFrame, field: str | None) -> list[str]:
    if field is None:
        return []
    notes = []
    if blank := int(placed[field].isna().sum()):
        notes.append(f"{counted(blank, 'item')} with no {field} could not be grouped by it.")
    groups, without = placed["split_group"].nunique(), placed["shot_group"].nunique()
    if groups > _HARDLY_JOINED * without:
        notes.append(
            f"Grouping by {field} joined next to nothing: {groups:,} groups, against {without:,} "
            "without it. Check that items from one occasion share a value."
        )
    return notes
