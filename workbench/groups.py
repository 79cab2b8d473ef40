"""Keeping a dataset's groups of copies and repeated shots up to date."""

import pandas as pd

from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.items import fingerprint, images_of, photos_of, readable
from wastebench.datasets.splits.values import normalised
from wastebench.datasets.store.dataset import Store
from wastebench.models.provenance import audit_digest

GROUPED, GROUPED_AFRESH = "groups", "groups afresh"
"""Keys in the state's `done`. The second is there while the groups are those of a first audit."""
_COLUMNS = ["copy_group", "shot_group"]


def update_groups(store: Store, *, force: bool = False) -> None:
    """Give new items their groups. Old groups stay, unless a new item or a new copy joins them."""
    before, done = store.items(), store.state.done
    items = readable(before)
    is_new, inputs = items["shot_group"].isna(), _inputs(items)
    if items.empty or (done.get(GROUPED) == inputs and not is_new.any() and not force):
        return
    field = store.state.split.group_by if store.state.split else None
    recheck = force or not is_embedded(store)
    after = _grouped(store, before, field, afresh=is_new.all(), recheck_copies=recheck)
    store.write(before, after, with_state=True)


def is_embedded(store: Store) -> bool:
    """Whether today's code made the groups, so that their items' embeddings are in the cache."""
    return store.state.done.get(GROUPED, "").startswith(audit_digest())


def regrouped(store: Store, items: pd.DataFrame, group_by: str | None) -> pd.DataFrame:
    """`items` with a first audit's groups. The caller stores them with the state."""
    present = readable(items)
    is_fresh = store.state.done.get(GROUPED_AFRESH) == _inputs(present, group_by)
    if present.empty or (is_fresh and present["shot_group"].notna().all()):
        return items
    return _grouped(store, items, group_by, afresh=True)


def _inputs(items: pd.DataFrame, group_by: str | None = None) -> str:
    table = items[["content_hash", "photo_hash", "given_group"]]
    if group_by:
        table = table.assign(kept_together=normalised(items[group_by]))
    return audit_digest() + fingerprint(table)


def _grouped(
    store: Store,
    everything: pd.DataFrame,
    group_by: str | None,
    *,
    afresh: bool,
    recheck_copies: bool = False,
) -> pd.DataFrame:
    from wastebench.models.embedding import Embedder

    items = readable(everything).sort_values(["content_hash", "name"])
    images = images_of(items)
    found = find_groups(
        images,
        Embedder.identity(Embedder().embed(images)).copy(),
        items["source_label"].fillna("").to_numpy(str),
        photos_of(items),
        store.memory,
        given=items["given_group"].tolist(),
        kept_together=normalised(items[group_by]) if group_by else (),
        earlier=None if afresh else items[_COLUMNS],
        recheck_copies=recheck_copies,
    )
    store.state.done.pop(GROUPED_AFRESH, None)
    store.state.done[GROUPED] = _inputs(items)
    if afresh:
        store.state.done[GROUPED_AFRESH] = _inputs(items, group_by)
    # An item that is gone was compared with none of the new ones, so it comes back as new.
    found = found.set_axis(items.index).reindex(everything.index).astype(object)
    return everything.assign(**{name: it.where(it.notna(), None) for name, it in found.items()})
