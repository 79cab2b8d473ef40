"""The items as they were when a run first saw them, for the figure on the original ones.

The table of originals has the columns of a record, at the level of classes, and two more: `deal`
names the split that `part` is from, and `tested` says whether any run was tested on the item.
"""

import pandas as pd

from wastebench.datasets.items import COPY, DROPPED, LEAK, MISSING, REVIEWER, readable
from wastebench.datasets.records import find_again, renamed_classes, seen_rows
from wastebench.datasets.splits.placement import deal
from wastebench.datasets.splits.plan import SplitPlan


def updated(originals: pd.DataFrame | None, items: pd.DataFrame, deal: str) -> pd.DataFrame:
    """The table of originals, with today's facts, and a row for each item that is newly placed.

    It also gets the column `state`: why the item is not in use, or None if it is.
    """
    present = readable(items)
    today = seen_rows(present).assign(deal=deal, state=_states(present))
    today["original"] = today["given"].fillna(today["label"])
    is_new = today["part"].notna() & today["label"].notna()
    is_new &= today["state"].isna() | today["state"].isin([LEAK, REVIEWER])
    if originals is None:
        return today[is_new].assign(tested=False).reset_index(drop=True)

    found = find_again(originals, present)
    now = today.reindex(found).set_axis(originals.index)
    renamed = renamed_classes(originals, now["label"], now["given"])
    labels = ("label", "given", "original")
    was = originals.assign(
        **{one: originals[one].map(lambda n: renamed.get(n, n)) for one in labels}
    )
    # A class that was divided has no name left to be scored under.
    is_a_class = was["original"].isin({*today["label"], *today["given"]})
    still_here = now.assign(original=was["original"].where(is_a_class, now["original"]))
    gone = was.assign(
        state=MISSING,
        group=now["group"].groupby(was["group"]).transform("first").fillna(was["group"]),
        part=was["part"].where(was["deal"] == deal),
    )
    old = pd.concat([still_here[found.notna()], gone[found.isna()]]).assign(tested=was["tested"])
    new = today[is_new & ~today.index.isin(found)].assign(tested=False)
    return pd.concat([old, new], ignore_index=True).astype({"tested": bool})


def taken_out(originals: pd.DataFrame, in_use: pd.DataFrame, plan: SplitPlan) -> pd.DataFrame:
    """The originals that are no longer among the rows `in_use`, each with the part it would have.

    Those that cleaning or a taxonomy took out are left out, since no opinion of a model did that.
    """
    is_out = originals["state"].isin([MISSING, REVIEWER]) | (
        originals["state"].isna() & ~originals["item"].isin(in_use["item"])
    )
    out = originals[is_out & ~originals["content_hash"].isin(in_use["content_hash"])]
    out = out.dropna(subset=["group", "original"])
    homes = pd.concat([in_use, out]).dropna(subset="part").groupby("group")["part"].first()
    parts = out["group"].map(homes).astype(object)
    if parts.isna().any():
        parts = parts.fillna(pd.Series(deal(out["original"], out["group"], parts, plan), out.index))
    return out.assign(part=parts)


def earlier_places(originals: pd.DataFrame, items: pd.DataFrame, deal: str) -> pd.Series:
    """By item, the part that its picture had in this split, even under a deleted sample."""
    placed = originals.assign(today=find_again(originals, items))[originals["deal"] == deal]
    return placed.dropna(subset="today").set_index("today")["part"]


def edited_tests(originals: pd.DataFrame) -> bool:
    """Whether an item that some run was tested on has since been relabelled or taken out."""
    tested = originals[originals["tested"] & (originals["state"] != DROPPED)]
    is_out = tested["state"].isin([MISSING, REVIEWER])
    return bool((is_out | (tested["label"] != tested["original"])).any())


def _states(items: pd.DataFrame) -> pd.Series:
    reason = items["excluded_reason"]
    # A copy that has taken a rejected item's place stands for it.
    standing_in = items["copy_group"][reason.isna()].dropna()
    return reason.mask((reason == REVIEWER) & items["copy_group"].isin(standing_in), COPY)
