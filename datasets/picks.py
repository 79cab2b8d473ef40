"""Items that were picked for labelling, and the random draw of a site's test items.

The table of picks has a row for each, oldest first: its `picture`, its `content_hash`, and the part
that it was `picked_for`. It only ever grows. A pick belongs to the picture, so it outlasts a move,
a new split, an undone label, and even the removal of its source.
"""

import hashlib

import pandas as pd

from wastebench.datasets.items import holds
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL

_DRAWN_SHARE, _MOST_DRAWN = 0.2, 200


def with_picks(items: pd.DataFrame, picks: pd.DataFrame | None) -> pd.DataFrame:
    """`items` with `picked_for` and `pick_order`. A copy of a picked item stands for it."""
    if picks is None:
        return items
    first, second = (
        items[key].map(pd.Series(picks.index, picks[key]).groupby(level=0).min())
        for key in ("picture", "content_hash")
    )
    order = first.fillna(second).astype(float)
    order = order.fillna(order.groupby(items["copy_group"]).transform("min"))
    purpose = order.map(picks["picked_for"]).astype(object)
    items = items.assign(
        picked_for=purpose.where(order.notna(), None),
        pick_order=pd.Series([None if pd.isna(n) else int(n) for n in order], items.index, object),
    )
    is_blind, hints = labelled_blind(items), ("suggested_label", "suggestion_confidence")
    return items.assign(**{one: items[one].astype(object).where(~is_blind, None) for one in hints})


def labelled_blind(items: pd.DataFrame) -> pd.Series:
    """Which items get no suggestion. A test label that came from a model would flatter it."""
    return items["label"].isna() & _beside(items, items["picked_for"].isin([VAL, TEST]))


def on_site(items: pd.DataFrame) -> pd.Series:
    """Whether each item is the site's own: it was picked, or no source gave it a label."""
    return items["original_label"].isna() | items["picked_for"].notna()


def waiting(items: pd.DataFrame, parts: list[str]) -> pd.DataFrame:
    """The items that were picked for these parts and have no label yet, oldest first."""
    rows = items[holds(items["issues"], "picked") & items["picked_for"].isin(parts)]
    return rows.sort_values("pick_order")


def open_to_training(items: pd.DataFrame) -> pd.DataFrame:
    """The items that a model may pick. Those in the reserve for a first draw are `reserved`.

    A model takes the hard items. Were it free to take any, a later draw would be too easy.
    """
    is_drawn = items["picked_for"].isin([VAL, TEST])
    is_held_out = is_drawn | (items["last_split"].fillna(TRAIN) != TRAIN)
    pool = items[_is_unasked(items) & ~_beside(items, is_held_out)]
    groups = _groups_in_turn(items)
    reserve = [] if is_drawn.any() else groups[: _usual_draw(len(groups))]
    return pool.assign(reserved=pool["split_group"].isin(reserve))


def draw(items: pd.DataFrame, count: int | None) -> tuple[pd.Series, int]:
    """Draw test and validation items at random, by group, in equal shares.

    A group gives one photo of each object in it, with all that photo's boxes.

    Args:
        items: The item table.
        count: How many. By default 200, or a fifth of the objects if that is fewer.

    Returns:
        The part of each drawn item, and how many groups a model had taken before their turn came.
    """
    pool = items[_is_unasked(items) & ~_beside(items, items["picked_for"].notna())]
    pool = pool.sort_values(["photo_hash", "content_hash"])
    pool = pool[pool["photo_hash"] == pool.groupby("shot_group")["photo_hash"].transform("first")]
    groups = _groups_in_turn(items)
    if count is None:
        count = max(
            2, _usual_draw(items["shot_group"][items["split_group"].isin(groups)].nunique())
        )
    members = pool.groupby("split_group").groups
    for_training = set(items["split_group"][items["picked_for"] == TRAIN])
    drawn: dict[str, list[str]] = {TEST: [], VAL: []}
    wanted, passed_over = {TEST: count - count // 2, VAL: count // 2}, 0
    for group in groups:
        part = max(drawn, key=lambda one: wanted[one] - len(drawn[one]))
        if not (room := wanted[part] - len(drawn[part])):
            break
        passed_over += group in for_training
        drawn[part] += list(members.get(group, ()))[:room]
    parts = {item: part for part, some in drawn.items() for item in some}
    # Mixed, so that both parts grow together as they are labelled.
    return pd.Series(parts, pool.index[pool.index.isin(list(parts))], object), passed_over


def _usual_draw(available: int) -> int:
    return min(int(_DRAWN_SHARE * available), _MOST_DRAWN)


def _is_unasked(items: pd.DataFrame) -> pd.Series:
    return holds(items["issues"], "unlabelled") & items["picked_for"].isna()


def _beside(items: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    """Whether each item is among the `chosen`, or shares a split group with one."""
    return chosen | items["split_group"].isin(items["split_group"][chosen].dropna())


def _groups_in_turn(items: pd.DataFrame) -> list[str]:
    """The site's groups in a random order, which nothing that a model does can change."""
    is_picked = items["picked_for"].notna()
    # What people labelled of their own accord is no part of the pool.
    is_taken = _beside(items, items["label"].notna()) & ~_beside(items, is_picked)
    groups = items["split_group"][(_is_unasked(items) | is_picked) & ~is_taken].dropna().unique()
    return sorted(groups, key=lambda group: hashlib.sha256(group.encode()).digest())
