"""Placing items under a plan. An item that has a place keeps it."""

import numpy as np
import pandas as pd

from wastebench.datasets.groups import joined
from wastebench.datasets.items import COPY, LEAK
from wastebench.datasets.splits.allocation import allocate, allocate_more
from wastebench.datasets.splits.plan import HELD_OUT_RANK, TEST, TRAIN, SplitPlan
from wastebench.datasets.splits.values import normalised


def place(items: pd.DataFrame, plan: SplitPlan | None) -> pd.DataFrame:
    """`items` with `split_group`, `split`, `last_split` and leaks brought up to date.

    Items keep the part that they have. `last_split` remembers it while they are set aside. One
    that was picked for a part is in that part, whatever the plan or a person's edit says.
    """
    is_newcomer = items["split_group"].isna()
    items = items.assign(split_group=_split_groups(items, plan.group_by if plan else None))
    if plan is None:
        in_use = items["excluded_reason"].isna()
        rank = _given_parts(items).where(in_use).map(HELD_OUT_RANK).astype(float)
        would_leak = rank < rank.groupby(items["split_group"]).transform("max")
        return items.assign(split=None, last_split=None, issues=_with_leaks(items, would_leak))

    # `split` comes first, because a person may have edited it.
    part = items["split"].where(items["split"].isin(plan.parts), items["last_split"])
    part = part.where(part.isin(plan.parts), _given_parts(items) if plan.given else None)
    pinned = pinned_parts(items, plan)
    is_pinned = items["split_group"].isin(items["split_group"][pinned.notna()].dropna())
    part = part.astype(object).mask(pinned.notna() & items["label"].notna(), pinned)
    # An item that has not been audited has no group yet, so it cannot be placed safely.
    is_usable = items["excluded_reason"].isna() & items[["label", "split_group"]].notna().all(
        axis=1
    )
    usable = items[is_usable]
    groups, wanted = usable["split_group"], part[is_usable]
    if not plan.given:
        # Another picture under an old file's name goes to its group, and not the group to it.
        settled_groups = groups[wanted.notna() & ~is_newcomer[is_usable]]
        wanted = wanted.mask(is_newcomer[is_usable] & groups.isin(settled_groups), None)
    if plan.hold_out_field:
        held = (holds_value(items, plan) & ~is_pinned)[is_usable]
        wanted = wanted.mask(held, TEST)
        beside_held = ~held & groups.isin(groups[held])
        wanted = wanted.mask(beside_held & (wanted.isna() | (wanted == TEST)), TRAIN)
    claims = pinned.where(pinned.notna(), wanted.reindex(items.index))
    wanted = claims[is_usable]

    # A group whose placed items are all set aside keeps their part.
    homes = _group_homes(items["split_group"], claims, plan).combine_first(
        _group_homes(items["split_group"], part.where(part.isin(list(plan.shares))), plan)
    )
    home = groups.map(homes).astype(object)
    # Folds have no training side to set aside, so a stray item moves to its group's fold.
    leaks = wanted.notna() & (wanted != home) & (not plan.has_folds)
    dealt = ~leaks & ~is_pinned[is_usable] & (home.isna() | home.isin(list(plan.shares)))
    if home.isna().any():
        is_first = items["last_split"].isna().all()
        home[dealt] = deal(usable["label"][dealt], groups[dealt], home[dealt], plan, is_first)

    part[is_usable] = home.where(~leaks, wanted)
    leaking = leaks.reindex(items.index, fill_value=False).astype(bool)
    return items.assign(
        last_split=part,
        split=part.where(is_usable & ~leaking, None),
        excluded_reason=items["excluded_reason"].where(~leaking, LEAK),
        issues=_with_leaks(items, leaking),
    )


def pinned_parts(items: pd.DataFrame, plan: SplitPlan) -> pd.Series:
    """The part that each item was picked for. Folds test every random draw in turn anyway."""
    picked = items["picked_for"].astype(object)
    return picked.where(picked == TRAIN, None) if plan.has_folds else picked


def deal(
    labels: pd.Series, groups: pd.Series, parts: pd.Series, plan: SplitPlan, is_first: bool = False
) -> np.ndarray:
    """`parts`, with those that are missing dealt in the plan's shares."""
    names = list(plan.shares)
    numbers = (allocate if is_first else allocate_more)(
        labels.to_numpy(str),
        groups.to_numpy(str),
        list(plan.shares.values()),
        seed=plan.seed,
        fixed=pd.Index(names).get_indexer(parts),
    )
    return np.array(names, dtype=object)[numbers]


def holds_value(items: pd.DataFrame, plan: SplitPlan) -> pd.Series:
    """Whether each item has the value that the plan holds out."""
    *values, held = normalised([*items[plan.hold_out_field], plan.hold_out_value])
    return pd.Series([value == held for value in values], items.index, dtype=bool)


def _given_parts(items: pd.DataFrame) -> pd.Series:
    """The source's split, where the copy in use stands for the most held-out of its copies."""
    given = items["given_split"].astype(object)
    rank = given.map(HELD_OUT_RANK).astype(float)
    lesser = items.assign(rank=rank)[items["excluded_reason"] == COPY].dropna(subset="rank")
    strongest = lesser.sort_values("rank").groupby("copy_group")["given_split"].last()
    inherited = items["copy_group"].map(strongest).where(items["excluded_reason"].isna())
    return given.mask(inherited.map(HELD_OUT_RANK).astype(float) > rank.fillna(-1), inherited)


def _with_leaks(items: pd.DataFrame, leaking: pd.Series) -> pd.Series:
    return items["issues"].where(~leaking, items["issues"].map(lambda found: [*found, LEAK]))


def _group_homes(groups: pd.Series, wanted: pd.Series, plan: SplitPlan) -> pd.Series:
    """The part that each group with a placed member belongs to."""
    placed = pd.DataFrame({"group": groups, "part": wanted}, dtype=object).dropna()
    claim = (
        placed.groupby(["group", "part"])["part"].transform("size")
        + len(placed) * (placed["part"] == TRAIN)
        if plan.has_folds
        else placed["part"].map(HELD_OUT_RANK)
    )
    strongest = placed.assign(claim=claim).sort_values(["claim", "part"])
    return strongest.drop_duplicates("group", keep="last").set_index("group")["part"]


def _split_groups(items: pd.DataFrame, field: str | None) -> pd.Series:
    """Shot groups, joined further where their items share a value of `field`."""
    if field is None:
        return items["shot_group"]
    return joined(items["shot_group"], pd.Series(normalised(items[field]), items.index, object))
