"""Placing items under a plan: groups first, then old places, then stratification."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wastebench.datasets.items import LEAK
from wastebench.datasets.splits.allocation import allocate
from wastebench.datasets.splits.plan import HELD_OUT_RANK, TEST, TRAIN, SplitPlan


def place(items: pd.DataFrame, plan: SplitPlan | None) -> pd.DataFrame:
    """`items` with `split_group`, `split`, `last_split` and leaks brought up to date.

    Items keep the part that they have. `last_split` remembers it while they are set aside.
    """
    items = items.assign(split_group=_split_groups(items, plan.group_by if plan else None))
    if plan is None:
        rank = (
            items["given_split"]
            .where(items["excluded_reason"].isna())
            .map(HELD_OUT_RANK)
            .astype(float)
        )
        would_leak = rank < rank.groupby(items["split_group"]).transform("max")
        return items.assign(split=None, last_split=None, issues=_with_leaks(items, would_leak))

    # `split` comes first, because a person may have edited it.
    part = items["split"].where(items["split"].isin(plan.parts), items["last_split"])
    part = part.where(part.isin(plan.parts), items["given_split"] if plan.given else None)
    # An item that has not been audited has no group yet, so it cannot be placed safely.
    usable = items[
        items["excluded_reason"].isna() & items["label"].notna() & items["split_group"].notna()
    ]
    groups, wanted = usable["split_group"], part[usable.index].astype(object)
    if plan.hold_out_field:
        held = holds_value(usable, plan)
        beside_held = ~held & groups.isin(groups[held])
        wanted[held] = TEST
        wanted[beside_held & (wanted.isna() | (wanted == TEST))] = TRAIN

    home = groups.map(_group_homes(groups, wanted, plan)).astype(object)
    # Folds have no training side to set aside, so a stray item moves to its group's fold.
    leaks = wanted.notna() & (wanted != home) & (not plan.has_folds)
    names = list(plan.shares)
    dealt = ~leaks & (home.isna() | home.isin(names))
    numbers = allocate(
        usable["label"][dealt].to_numpy(str),
        groups[dealt].to_numpy(str),
        list(plan.shares.values()),
        seed=plan.seed,
        fixed=pd.Index(names).get_indexer(home[dealt]),
    )
    home[dealt] = np.array(names, dtype=object)[numbers]

    part = part.astype(object)
    part[usable.index] = home.where(~leaks, wanted)
    leaking = leaks.reindex(items.index, fill_value=False).astype(bool)
    return items.assign(
        last_split=part,
        split=part.where(items.index.isin(usable.index) & ~leaking, None),
        excluded_reason=items["excluded_reason"].where(~leaking, LEAK),
        issues=_with_leaks(items, leaking),
    )


def _with_leaks(items: pd.DataFrame, leaking: pd.Series) -> pd.Series:
    return items["issues"].where(~leaking, items["issues"].map(lambda found: [*found, LEAK]))


def holds_value(items: pd.DataFrame, plan: SplitPlan) -> pd.Series:
    column = items[plan.hold_out_field]
    return column.notna() & (column.map(str) == plan.hold_out_value)


def _group_homes(groups: pd.Series, wanted: pd.Series, plan: SplitPlan) -> pd.Series:
    """The part that each group with a placed member belongs to."""
    placed = pd.DataFrame({"group": groups, "part": wanted}).dropna()
    claim = (
        placed.groupby(["group", "part"])["part"].transform("size")
        if plan.has_folds
        else placed["part"].map(HELD_OUT_RANK)
    )
    strongest = placed.assign(claim=claim).sort_values(["claim", "part"])
    return strongest.drop_duplicates("group", keep="last").set_index("group")["part"]


def _split_groups(items: pd.DataFrame, field: str | None) -> pd.Series:
    """Shot groups, joined further where their items share a value of `field`."""
    shots = items["shot_group"]
    if field is None or shots.isna().all():
        return shots
    shot, names = pd.factorize(shots, sort=True)
    value, values = pd.factorize(items[field])
    both = (shot >= 0) & (value >= 0)
    nodes = len(names) + len(values)
    links = coo_array(
        (np.ones(both.sum()), (shot[both], len(names) + value[both])), shape=(nodes, nodes)
    )
    component = connected_components(links, directed=False)[1][: len(names)]
    least = pd.Series(names).groupby(component).transform("first").to_numpy(object)
    return pd.Series(least[shot], items.index, dtype=object).where(shots.notna(), None)
