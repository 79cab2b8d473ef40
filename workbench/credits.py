"""Whom each source is owed to: what the user has stated, or else what is known of it."""

import pandas as pd

from wastebench.datasets.store.state import State
from wastebench.evaluation.card.facts import Credit
from wastebench.ingest import trashnet


def credits_of(state: State, items: pd.DataFrame) -> list[Credit]:
    credits = []
    for source in state.sources:
        names = items["name"][items["source"] == source.name].unique()
        is_trashnet = source.origin == trashnet.ORIGIN or trashnet.are_its_photos(names)
        known = trashnet.CREDIT if is_trashnet else {}
        credits.append(Credit(source.name, **known | source.credit))
    return credits
