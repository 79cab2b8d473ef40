"""split: place the items in train, val and test, or in folds."""

from dataclasses import dataclass

import pandas as pd

from wastebench.commands.audit import update_groups
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import LEAK
from wastebench.datasets.splits.placement import holds_value
from wastebench.datasets.splits.plan import TEST, VAL, SplitPlan
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle, settled
from wastebench.datasets.store.state import PLACING
from wastebench.datasets.taxonomy.names import in_natural_order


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


def split(
    name: str,
    *,
    ratio: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    group_by: str | None = None,
    hold_out: str | None = None,
) -> Split:
    """Make a new split, stratified by class, that keeps copies and repeated shots together.

    `ratio` is such as "8:2" or "70/15/15", the default. `group_by` also keeps together the items
    that share a field's value, and `hold_out`, as "FIELD=VALUE", makes those items the test set.
    """
    plan = SplitPlan.from_options(
        ratio=ratio, folds=folds, seed=seed, group_by=group_by, hold_out=hold_out
    )
    store = Store.open(name)
    return summarise_split(store, plan, _reshuffle(store, plan))


def ensure_split(store: Store, asked: SplitPlan | None = None) -> tuple[SplitPlan, pd.DataFrame]:
    """Keep the split that there is and add new items to it, unless another kind is `asked` for."""
    with store.editing():
        plan = store.state.split
        if plan is not None and asked in (None, plan):
            update_groups(store)
            return plan, settle(store)
        given = store.items().dropna(subset="label")["given_split"]
        has_given = given.isin([VAL, TEST]).any() and not given.isin([VAL, TEST]).all()
        plan = asked or (SplitPlan.as_given() if has_given else SplitPlan.from_options())
        return plan, _reshuffle(store, plan)


def _reshuffle(store: Store, plan: SplitPlan) -> pd.DataFrame:
    with store.editing():
        known = store.single_valued_fields()
        if unknown := [field for field in plan.fields if field not in known]:
            raise WastebenchError(
                f"There is no field '{unknown[0]}' to split by; choose from {listing(known)}."
            )
        update_groups(store)
        before = store.items(plan.fields)
        _check_fields(before, plan)
        after = settled(store, before.assign(split=None, last_split=None), plan)
        _check_parts(after, plan)
        # With no plan on record meanwhile, an interrupted write cannot pass for a split.
        store.state.split = None
        store.state.done.pop(PLACING, None)
        store.save_state()
        store.write(before, after)
        store.state.split = plan
        store.save_state()
        return after


def _check_fields(items: pd.DataFrame, plan: SplitPlan) -> None:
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


def _check_parts(items: pd.DataFrame, plan: SplitPlan) -> None:
    if items["label"].isna().all():
        raise WastebenchError(
            "No item has a label, so there is nothing to split or train on. "
            "Put the photos in one folder for each class, or label them in the App."
        )
    wanted = [*plan.shares, *([TEST] if plan.hold_out_field else [])]
    if empty := [part for part in wanted if not (items["split"] == part).any()]:
        groups = items["split_group"][items["split"].notna()].nunique()
        raise WastebenchError(
            f"With {counted(groups, 'group')} of items to place, {listing(empty)} would be empty. "
            "Add photos, ask for fewer parts, or split by another field."
        )


def class_table(items: pd.DataFrame, parts: list[str]) -> pd.DataFrame:
    """How many items of each class are in each part that has any."""
    placed = items[items["split"].notna()]
    table = pd.crosstab(placed["label"], placed["split"])
    return table.loc[in_natural_order(table.index), [part for part in parts if part in table]]


def summarise_split(store: Store, plan: SplitPlan, items: pd.DataFrame) -> Split:
    table = class_table(items, plan.parts)
    notes = [
        f"No items in {part} for {listing(table.index[table[part] == 0])}."
        for part in table
        if (table[part] == 0).any()
    ]
    if not (plan.given or plan.hold_out_field):
        gaps = [
            (table[part] - table.sum(axis=1) * plan.shares[part]).abs()
            for part in plan.shares
            if part in table
        ]
        if uneven := [name for name in table.index if any(gap[name] > 1.000001 for gap in gaps)]:
            notes.append(
                f"Whole groups or earlier places keep {listing(uneven)} from exact shares."
            )
    placed = items[items["split"].notna()]
    if plan.group_by and (blank := int(placed[plan.group_by].isna().sum())):
        notes.append(
            f"{counted(blank, 'item')} with no {plan.group_by} could not be grouped by it."
        )
    return Split(
        dataset=store.name,
        description=plan.describe(),
        counts=table.sum().to_dict(),
        classes=table.to_dict("index"),
        groups=placed["split_group"].nunique(),
        leaks_set_aside=int((items["excluded_reason"] == LEAK).sum()),
        notes=notes,
    )
