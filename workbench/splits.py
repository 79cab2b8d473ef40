"""Making a dataset's split, or keeping the one that it has."""

import uuid
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.splits import restored
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.splits.summary import (
    Split,
    check_parts,
    check_values,
    has_given_split,
    summarise,
)
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle, settled
from wastebench.datasets.store.schema import groupable_fields
from wastebench.groups import GROUPED_AFRESH, regrouped, update_groups
from wastebench.ingest.item_tables import read_split
from wastebench.options import SplitOptions, pick


def changed(plan: SplitPlan, options: SplitOptions) -> SplitPlan:
    """`plan` with the options that are given. It refuses those that cannot go together."""
    rest = dict(options)
    if rest.pop("from_file") and any(map(rest.get, ("ratio", "folds", "hold_out", "given"))):
        raise WastebenchError("--from cannot go with --ratio, --folds, --hold-out or --given.")
    return plan.changed(**rest)  # type: ignore[arg-type]


def ensure_split(store: Store, options: SplitOptions | None = None) -> Split:
    """Keep the split that there is and add new items to it, unless `options` ask for another."""
    options = pick(SplitOptions, options or {})
    with store.editing():
        plan = store.state.split
        if plan is None:
            return reshuffle(store, options)
        asked = changed(plan, options)
        is_same = (asked if plan.is_dealt else replace(asked, seed=plan.seed)) == plan
        if options["from_file"] or not is_same:
            return reshuffle(store, options)
        if asked != plan:
            store.state.split = asked
            store.save_state()
        update_groups(store)
        return summarise(store.name, asked, settle(store), [])


def reshuffle(store: Store, options: SplitOptions) -> Split:
    """Group and deal the items afresh, as one step, with `options` in place of the earlier ones."""
    earlier = store.state.split or _first_plan(store, options)
    plan = replace(changed(earlier, options), file=None)
    known = groupable_fields(store.dataset)
    if unknown := [field for field in plan.fields if field not in known]:
        raise WastebenchError(
            f"There is no field '{unknown[0]}' to split by; choose from {listing(known)}."
        )
    if file := options["from_file"]:
        update_groups(store)
        before = store.items(plan.fields)
        plan, items, notes = _restore(before, Path(file).expanduser().absolute(), plan)
        store.state.done.pop(GROUPED_AFRESH, None)
    else:
        before = store.items(plan.fields)
        check_values(before, plan)
        items = regrouped(store, before, plan.group_by).assign(split=None, last_split=None)
        notes = _replaced_options(earlier, plan, options)
    after = settled(store, items, plan)
    check_parts(after, plan)
    store.state.split, store.state.deal = plan, uuid.uuid4().hex
    store.write(before, after, with_state=True)
    return summarise(store.name, plan, after, notes)


def _first_plan(store: Store, options: SplitOptions) -> SplitPlan:
    """The data's own split, unless there is none or the options ask for another kind."""
    asks_more = any(value for option, value in options.items() if option != "seed")
    is_given = not asks_more and has_given_split(store.items())
    return SplitPlan.as_given() if is_given else SplitPlan.default()


def _restore(
    items: pd.DataFrame, file: Path, plan: SplitPlan
) -> tuple[SplitPlan, pd.DataFrame, list[str]]:
    listed, notes = read_split(file, items)
    shares = restored.shares_of(listed["part"], str(file))
    placed = restored.with_places(items, listed)
    is_unlisted = placed["last_split"].isna() & placed["label"].notna() & ~placed["excluded"]
    if unlisted := int(is_unlisted.sum()):
        notes.append(f"{file.name} gives no part for {counted(unlisted, 'item')}, dealt as new.")
    if spanning := int((placed["last_split"].groupby(items["shot_group"]).nunique() > 1).sum()):
        notes.append(f"It parts {counted(spanning, 'group')} of what look like repeated shots.")
    return SplitPlan(shares, plan.seed, plan.group_by, file=file.name), placed, notes


def _replaced_options(earlier: SplitPlan, plan: SplitPlan, options: SplitOptions) -> list[str]:
    notes = []
    if earlier.hold_out_field and not plan.hold_out_field and options["hold_out"] is None:
        notes.append(f"{earlier.hold_out_field}={earlier.hold_out_value} is no longer held out.")
    if plan.given and not options["given"] and options["seed"] is not None:
        notes.append("A seed does not change the data's own split. Give --ratio or --folds too.")
    return notes
