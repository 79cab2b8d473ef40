"""browse: the FiftyOne App, opened on the items that matter."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import pandas as pd

from wastebench.app import showing
from wastebench.app.desk import Desk
from wastebench.app.server import App
from wastebench.command import command
from wastebench.datasets.curation.findings import find_finding
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import images_of
from wastebench.datasets.runs import Run
from wastebench.datasets.store import views
from wastebench.datasets.store.brain import index_looks
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.groups import is_embedded
from wastebench.options import BrowseOptions
from wastebench.runs.results import find_runs, publish

# FiftyOne is slow to page through a longer list of chosen items.
_MOST_MATCHES = 2000


@dataclass(frozen=True)
class Browsing:
    """A running App. It stops at `close()`, at the end of a `with` block, or with the process."""

    dataset: str
    run: str | None
    url: str
    showing: str
    count: int
    roles: dict[str, int]
    """The mistakes shown, by how they were predicted. Only "test" ones count in the figures."""
    matches: list[str]
    """The names of the items that fit a description best, best first."""
    app: App = field(repr=False)

    def close(self) -> None:
        self.app.close()

    def __enter__(self) -> "Browsing":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@command
def browse(name: str, **options: Unpack[BrowseOptions]) -> Browsing:
    """Start the App on loopback and return at once.

    It shows a confusion in both directions, or the items with a finding, or those that fit a
    description, or where two runs disagree, or else the whole dataset.

    Args:
        name: The dataset.

    Returns:
        The running App, with its address.
    """
    run, confusion, issue = options["run"], options["confusion"], options["issue"]
    find = options["find"]
    if sum(asked is not None for asked in (confusion, issue, find)) > 1:
        raise WastebenchError("Give --confusion, --issue or --find, but only one of them.")
    if find is not None and not find.strip():
        raise WastebenchError('Describe what to find, as in --find "a dog".')
    if issue is not None:
        find_finding(issue)
    store = Store.open(name)
    runs = find_runs(store, run) if store.state.runs or run or confusion is not None else []
    if runs[2:] or (runs[1:] and (confusion or issue or find)):
        raise WastebenchError("Give one --run, or two alone to see where they disagree.")
    _bring_up_to_date(store, runs[0] if runs else None)

    desk, names = Desk(store), [one.name for one in runs]
    matches: list[str] = []
    if issue is not None:
        shown = showing.queue(desk, issue)
    elif find is not None:
        best = _best_matches(desk.current, find)
        says = f'The {counted(len(best), "item")} in use that best fit "{find}", best first.'
        shown, matches = showing.chosen(desk, best.index, says), best["name"].tolist()
    elif confusion is not None:
        pair = find_two_classes(confusion, desk.run(names[0]).classes)
        shown = showing.confusion(desk, names[0], *pair)
    elif runs[1:]:
        shown = showing.disagreements(desk, names[0], names[1], everything=True)
        with store.editing():
            views.save_disagreements(store, *runs)
    else:
        shown = showing.Shown(store.dataset.view(), "All items.")
    app = App(shown.view, port=options["port"], open_browser=options["open_browser"])
    first = names[0] if names else None
    return Browsing(name, first, app.url, shown.says, len(shown.view), shown.roles, matches, app)


def _bring_up_to_date(store: Store, shown: Run | None) -> None:
    """The App can show any run's answers and evaluation, and not only those that it opens on."""
    for run in list(store.state.runs):
        publish(store, run, with_views=False)
    with store.editing():
        if shown is None:
            settle(store)
        views.save_views(store, shown)
        if is_embedded(store):
            with suppress(WastebenchError):  # The cache was emptied, and the photos have moved.
                index_looks(store, _subjects)


def _subjects(items: pd.DataFrame) -> np.ndarray:
    from wastebench.models.embedding import Embedder

    return Embedder.identity(Embedder().embed(images_of(items)))


def _best_matches(items: pd.DataFrame, description: str) -> pd.DataFrame:
    from wastebench.models.search import match_description

    items = items[~items["excluded"]]
    fit = match_description(images_of(items), description)
    return items.iloc[np.argsort(-fit, kind="stable")[:_MOST_MATCHES]]
