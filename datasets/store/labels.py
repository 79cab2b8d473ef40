"""Each item's label, from its source's, the taxonomy tables and people's decisions."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from wastebench.datasets.decisions import as_logged
from wastebench.datasets.items import plain
from wastebench.datasets.store.state import State
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import usual_bin
from wastebench.datasets.taxonomy.renaming import destinations, renamings
from wastebench.datasets.taxonomy.rules import Outcome, Table, agreed_bins, apply_tables, index


def with_labels(
    state: State, items: pd.DataFrame, *, new_table: Table | None = None, least_merged: int = 1
) -> pd.DataFrame:
    """`items` with the labels that the tables give. It also sets `state`'s bins and drops.

    A label that a person chose stays, but follows its class when that is renamed or merged.

    Args:
        state: Holds the sources and the tables.
        items: The item table, with its edits logged.
        new_table: A table that has just been added, and so acts on people's own classes too.
        least_merged: As for `renamings`.
    """
    outcomes = _outcomes(state, items)
    keys = zip(items["source"], plain(items["source_label"]), strict=True)
    given = pd.Series([outcomes[k].label if k in outcomes else None for k in keys], items.index)
    present = ~items["missing"].astype(bool)
    moves = destinations(items["original_label"][present], given[present])
    own = {
        label: apply_tables(label, None, [index(new_table or [])])
        for label in set(items["label"].dropna()) - set(moves)
    }
    names = renamings(moves, least_merged=least_merged) | {was: it.label for was, it in own.items()}

    def renamed(label: str, typed: str | None) -> str:
        went = moves.get(label, ())
        return typed if typed and typed in went and label not in went else names.get(label, label)

    _set_bins(state, list(outcomes.values()), own)
    for source in state.sources:
        dropped = {
            it.label for (name, _), it in outcomes.items() if name == source.name and it.dropped
        }
        dropped |= {it.label for it in own.values() if it.dropped or it.label in source.dropped}
        source.dropped = sorted(dropped)
    originals = pd.Series(plain(given), items.index, object)
    return as_logged(items.assign(original_label=originals), renamed)


def _set_bins(state: State, of_sources: list[Outcome], own: dict[str, Outcome]) -> None:
    """Give bins to the sources' classes, to people's `own`, and to those still awaiting a photo."""
    claims = [*of_sources, *(it for it in own.values() if it.authority)]
    settled = {fold(it.label) for it in claims if it.authority}
    unclaimed = {
        fold(own[label].label): Outcome(own[label].label, bin, int(bin != usual_bin(label)))
        for label, bin in state.class_bins
        if label in own
    }
    unclaimed |= {
        fold(it.label): it
        for source in state.sources
        for it in _named_with_bins([source.taxonomy, *state.taxonomies])
    }
    present = {fold(it.label): it.label for it in [*own.values(), *of_sources]}
    claims += [
        replace(it, label=present.get(name, it.label))
        for name, it in unclaimed.items()
        if name not in settled
    ]
    state.class_bins = list(agreed_bins(claims).items())


def _named_with_bins(tables: list[Table]) -> Iterator[Outcome]:
    """What becomes of each class that a table gives a bin, through the tables after that one."""
    indexed = list(map(index, tables))
    for at, table in enumerate(tables):
        yield from (apply_tables(rule.old, None, indexed[at:]) for rule in table if rule.bin)


def _outcomes(state: State, items: pd.DataFrame) -> dict[tuple[str, str], Outcome]:
    """What becomes of each label of each source, with one spelling for each class."""
    shared = [index(table) for table in state.taxonomies]
    outcomes = {}
    for source in state.sources:
        stated, tables = dict(source.bins), [index(source.taxonomy), *shared]
        for label in items["source_label"][items["source"] == source.name].dropna().unique():
            outcomes[source.name, label] = apply_tables(label, stated.get(label), tables)
    spelling = {fold(outcome.label): outcome.label for outcome in reversed(outcomes.values())}
    return {key: replace(it, label=spelling[fold(it.label)]) for key, it in outcomes.items()}
