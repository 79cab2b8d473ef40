"""card: the dataset's own report, which needs no run."""

import shlex
from dataclasses import dataclass
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.credits import credits_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.evaluation.card.facts import CardFacts, card_facts
from wastebench.evaluation.card.sections import bin_table, lead, source_table
from wastebench.evaluation.card.writing import CardDestination, card_document
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.options import Out
from wastebench.runs.results import report_place


@dataclass(frozen=True)
class Card(CardFacts, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        blocks = [*lead(self), source_table(self), bin_table(self)]
        if unknown := self.unlicensed:
            words = shlex.join(["wastebench", "credit", self.dataset, unknown[0]])
            blocks.append(Text(f"{words} --authors NAMES --licence LICENCE", "code"))
        return blocks


@command
def card(name: str, **options: Unpack[Out]) -> Card:
    """Describe a dataset: its sources, counts, cleaning, sizes, overlaps and split.

    It writes card.html, with sample photos, and README.md, a Hugging Face dataset card with none.

    Args:
        name: The dataset.

    Returns:
        The card's figures, and the paths of its files.
    """
    store = Store.open(name)
    place = CardDestination(**vars(report_place(store, options["out"], "card", "dataset-card")))
    facts = facts_of(store, items := current_items(store))
    return Card(**vars(facts), report=write_document(card_document(facts, items), facts, place))


def facts_of(store: Store, items: pd.DataFrame) -> CardFacts:
    state = store.state
    return card_facts(store.name, items, credits_of(state, items), state.split, state.overlaps)
