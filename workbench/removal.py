"""Taking a source out of a dataset, so that what stays is as little disturbed as can be."""

from dataclasses import dataclass

import pandas as pd

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.splits.plan import TEST, SplitPlan
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settled
from wastebench.datasets.store.labels import with_labels
from wastebench.datasets.store.removed import finish_removal
from wastebench.datasets.store.state import INGESTING, REMOVING, Source
from wastebench.datasets.store.views import save_views
from wastebench.ingest.sources import identify
from wastebench.runs.results import publish


@dataclass(frozen=True)
class Removal:
    source: str
    origin: str
    items: int
    decided: int
    """Of those, the items that people have decided on. The decisions return with the photos."""
    back_in_use: int
    """Items of other sources that had been set aside because of this one's."""
    notes: list[str]


def find_source(store: Store, typed: str) -> Source:
    """The source with this name, or that was read from this place."""
    sources = store.state.sources
    named = [one for one in sources if one.name == typed]
    if found := named or [one for one in sources if one.origin == identify(typed)[1]]:
        return found[0]
    known = listing(f"{one.name} ({one.origin})" for one in sources)
    raise WastebenchError(f"'{store.name}' has no source '{typed}'; choose from {known}.")


def remove_source(store: Store, typed: str) -> Removal:
    with store.editing():
        try:
            source = find_source(store, typed)
        except WastebenchError:  # A killed command may have got that far.
            _show(store)
            raise
        removal = _remove(store, source)
        _show(store)
    return removal


def _show(store: Store) -> None:
    if store.state.runs:
        publish(store, store.state.runs[-1])
    else:
        save_views(store, None)


def _remove(store: Store, source: Source) -> Removal:
    state, stored = store.state, store.items()
    if len(state.sources) == 1:
        raise WastebenchError(
            f"'{source.name}' is the only source of '{store.name}'. Add another first, or delete "
            "the dataset."
        )
    before = settled(store, stored, state.split)
    is_leaving = before["source"] == source.name
    leaving = before[is_leaving]
    staying = _left_behind(before[~is_leaving], leaving, state.split)

    state.sources.remove(source)
    state.predicted_sources = [name for name in state.predicted_sources if name != source.name]
    if state.done.get(INGESTING) == source.origin:
        del state.done[INGESTING]
    after = settled(store, with_labels(state, staying), state.split)
    state.done[REMOVING] = source.name
    store.write(stored, pd.concat([after.astype(object), leaving.astype(object)]), with_state=True)
    finish_removal(store)
    return Removal(
        source=source.name,
        origin=source.origin,
        items=len(leaving),
        decided=int(leaving["log"].notna().sum()),
        back_in_use=int((staying["excluded"] & ~after["excluded"]).sum()),
        notes=_emptied_parts(before, after),
    )


def _left_behind(
    staying: pd.DataFrame, leaving: pd.DataFrame, plan: SplitPlan | None
) -> pd.DataFrame:
    """A copy whose keeper leaves takes its part, so that no test picture turns to training.

    Groups stay joined, even by a photo that leaves: its neighbours still show one object.
    """
    in_use_first = leaving.sort_values("excluded", kind="stable")
    parts = in_use_first.groupby("split_group")["last_split"].first().dropna()
    if plan and plan.hold_out_field:
        parts = parts[parts != TEST]  # That part is for the items with the value.
    inherited = staying["split_group"].map(parts).astype(object)
    copies = staying["copy_group"]
    return staying.assign(
        last_split=staying["last_split"].where(staying["last_split"].notna(), inherited),
        copy_group=copies.where(copies.duplicated(keep=False), None),
    )


def _emptied_parts(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    emptied = sorted(set(before["split"].dropna()) - set(after["split"].dropna()))
    if not emptied or after["split"].isna().all():
        return []
    return [f"No item is left in {listing(emptied)}. Make a new split with `wastebench split`."]
