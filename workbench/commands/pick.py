"""pick: choose the items to label next."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets import picks
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.exporting.tables import csv_text
from wastebench.datasets.items import images_of, plain, with_issue
from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.picks import add_picks
from wastebench.datasets.store.views import save_views
from wastebench.groups import update_groups
from wastebench.models.embedding import Embedder
from wastebench.models.picking import pick_to_label
from wastebench.options import PickOptions

_ROUND = 40


@dataclass(frozen=True)
class Picked:
    dataset: str
    paths: list[str]
    """The photos to label, in order. `boxes`, `items` and `parts` go with them."""
    boxes: list[list[int] | None]
    items: list[str]
    """Their sample ids."""
    parts: list[str]
    """What each is for: "train", "val" or "test"."""
    added: int
    """The others were picked before, and still wait for a label."""
    unlabelled: int
    """All the items without a label, these included."""
    sheet: Path | None
    notes: list[str]


@command
def pick(name: str, **options: Unpack[PickOptions]) -> Picked:
    """Choose the unlabelled items to label next, or draw the site's test and validation items.

    Earlier picks that still have no label come first, and count. A picked item only ever trains a
    model, and a drawn one keeps its part in every split but folds.

    Args:
        name: The dataset.

    Returns:
        The items to label. They also wait in the App's queue "picked".
    """
    count, parts = options["count"], [VAL, TEST] if options["test"] else [TRAIN]
    if count is not None and count < 1:
        raise WastebenchError(f"--count must be 1 or more, not {count}.")
    store = Store.open(name)
    sheet = _sheet_place(store, options["out"])
    with store.editing():
        update_groups(store)
        items = current_items(store)
        if not (unlabelled := len(with_issue(items, "unlabelled"))):
            raise WastebenchError(
                f"Every item in '{name}' has a label, so there is nothing to pick. Add your own "
                "photos with `wastebench ingest FOLDER --name NAME --add`."
            )
        earlier = picks.waiting(items, parts)
        new, notes = (_draw if options["test"] else _choose)(items, count, len(earlier))
        if len(new):
            add_picks(store, items.loc[new.index].assign(picked_for=new))
        chosen = picks.waiting(settle(store), parts).iloc[:count]
        save_views(store, store.state.runs[-1] if store.state.runs else None)
    if len(chosen) < (count or 1):
        notes.append(
            f"Only {counted(len(chosen), 'item')} could be chosen. Every other has a label, or is "
            "grouped with an item that is taken."
        )
    if sheet:
        with store.guard().writing(sheet, _is_never_ours) as draft:
            text = csv_text(chosen[["path", "box"]].assign(label=""))
            draft.write_text(text, encoding="utf-8", newline="")
    return Picked(
        dataset=name,
        paths=plain(chosen["path"]),
        boxes=plain(chosen["box"]),
        items=plain(chosen.index),
        parts=plain(chosen["picked_for"]),
        added=len(new),
        unlabelled=unlabelled,
        sheet=sheet,
        notes=notes,
    )


def _choose(items: pd.DataFrame, count: int | None, waiting: int) -> tuple[pd.Series, list[str]]:
    # In this order, the choice does not depend on the database's.
    items = items.assign(on_site=picks.on_site(items)).sort_values(["content_hash", "name"])
    is_for_training = items["label"].notna() | (items["picked_for"] == TRAIN)
    is_held_out = items[["picked_for", "split"]].isin([VAL, TEST]).any(axis=1)
    chosen = pick_to_label(
        picks.open_to_training(items),
        items[is_for_training & ~is_held_out & ~items["excluded"]],
        max(0, (count or _ROUND) - waiting),
        lambda some: Embedder().embed(images_of(items.loc[some])),
        Embedder.identity,
    )
    return pd.Series(TRAIN, chosen, object), []


def _draw(items: pd.DataFrame, count: int | None, waiting: int) -> tuple[pd.Series, list[str]]:
    if waiting:
        count = max(0, (count or 0) - waiting)
    drawn, passed_over = picks.draw(items, count)
    note = (
        f"The draw passed over {counted(passed_over, 'group')} that a model had picked for "
        "training, so it may be a little easier than the site as a whole."
    )
    return drawn, [note] if passed_over else []


def _sheet_place(store: Store, out: str | Path | None) -> Path | None:
    if out is None:
        return None
    sheet = Path(out).expanduser().absolute()
    if sheet.suffix.lower() != ".csv":
        raise WastebenchError(f"--out takes a .csv file, not '{sheet.name}'.")
    store.guard().check(sheet, _is_never_ours)
    return sheet


def _is_never_ours(_: Path) -> bool:
    """A sheet that this machine did not write may hold somebody's labels."""
    return False
