"""credit: each source's authors and licence, for the dataset's card."""

from dataclasses import dataclass
from typing import Unpack

from wastebench.command import command
from wastebench.credits import credits_of
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.state import Source
from wastebench.datasets.taxonomy.names import fold
from wastebench.evaluation.card.facts import Credit
from wastebench.options import CreditOptions


@dataclass(frozen=True)
class Credited:
    dataset: str
    sources: list[Credit]


@command
def credit(name: str, source: str | None = None, **options: Unpack[CreditOptions]) -> Credited:
    """State a source's authors, licence or link, or list those of all sources.

    What is not given stays as it was. An empty text, or "unknown", takes a statement back.

    Args:
        name: The dataset.
        source: The source's name, if the dataset has several.

    Returns:
        Each source's credit, with None for what is unknown.
    """
    store = Store.open(name)
    given = {key: " ".join(str(text).split()) for key, text in options.items() if text is not None}
    if given or source is not None:
        with store.editing():
            chosen = _find(store.state.sources, source)
            stated = (chosen.credit | given).items()
            chosen.credit = {key: text for key, text in stated if fold(text) not in ("", "unknown")}
            store.save_state()
    return Credited(name, credits_of(store.state, store.items()))


def _find(sources: list[Source], typed: str | None) -> Source:
    found = [one for one in sources if typed in (None, one.name)]
    found = found or [one for one in sources if fold(typed or "") == fold(one.name)]
    if len(found) != 1:
        trouble = "Name the source" if typed is None else f"There is no source '{typed}'"
        raise WastebenchError(f"{trouble}; choose from {listing(one.name for one in sources)}.")
    return found[0]
