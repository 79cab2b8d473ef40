"""browse: the FiftyOne App, opened on the items that matter."""

from dataclasses import dataclass, field
from typing import Unpack

import pandas as pd
from sklearn.metrics import confusion_matrix

from wastebench.app.server import App
from wastebench.command import command
from wastebench.datasets.curation.findings import (
    find_finding,
)
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import counts
from wastebench.datasets.runs import OUT_OF_FOLD, TESTED, VALIDATED, Run
from wastebench.datasets.store import views
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.metrics import worst_confusions
from wastebench.options import BrowseOptions
from wastebench.runs.results import find_runs, publish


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

    It shows a confusion in both directions, or the items with a finding, or where two runs
    disagree, or else the whole dataset.

    Args:
        name: The dataset.

    Returns:
        The running App, with its address.
    """
    run, confusion, issue = options["run"], options["confusion"], options["issue"]
    if confusion is not None and issue is not None:
        raise WastebenchError("Give --confusion or --issue, not both.")
    finding = None if issue is None else find_finding(issue)
    store = Store.open(name)
    record, roles = None, {}
    view, showing = store.dataset.view(), "All items."
    others: list[Run] = []
    if store.state.runs or run or confusion is not None:
        record, *others = find_runs(store, run)
        if others and (others[1:] or confusion or issue):
            raise WastebenchError("Give one --run, or two alone to see where they disagree.")
        for other in others:
            if other.level != record.level:
                raise WastebenchError("Runs at different levels disagree on every item.")
        # The App can show any run's evaluation, so each is brought up to date.
        for other in [one for one in store.state.runs if one != record]:
            publish(store, other, with_views=False)
        found = publish(store, record)
        if others:
            with store.editing():
                view = views.save_disagreements(store, record, others[0])
            showing = (
                f"{counted(len(view), 'item')} on which {record.name} and {others[0].name} "
                "disagree."
            )
        if confusion is not None:
            pairs, wrong, showing = _confusion(found, confusion)
            view, roles = views.mistakes(store, record, *pairs), counts(wrong["shown_as"])
    else:
        with store.editing():
            settle(store)
            views.save_views(store, None)
    if finding:
        with store.editing():
            views.show_fields(store, views.REVIEW_FIELDS)
        view = views.queue(store, finding.name)
        showing = f"{counted(len(view), 'item')} for review: {finding.title}."
    app = App(
        view,
        port=options["port"],
        open_browser=options["open_browser"],
        review=bool(issue or confusion or others),
    )
    return Browsing(name, record.name if record else None, app.url, showing, len(view), roles, app)


def _confusion(found: Reconciled, typed: str) -> tuple[list[tuple[str, str]], pd.DataFrame, str]:
    """The pairs of classes to show, their items and a sentence. No pairs means every mistake."""
    run, predicted = found.run, found.predicted
    first, second = find_two_classes(typed, found.classes)
    wrong = predicted[
        predicted["shown_as"].notna() & (predicted["truth"] != predicted["predicted"])
    ]
    between = wrong[wrong["truth"].isin([first, second]) & wrong["predicted"].isin([first, second])]
    if not between.empty:
        sentence = f"{counted(len(between), 'mistake')} between {first} and {second}, surest first"
        return [(first, second), (second, first)], between, f"{sentence}: {_roles(between)}."
    if wrong.empty:
        return [], wrong, f"Run '{run.name}' made no mistakes, so there are none to show."
    matrix = confusion_matrix(wrong["truth"], wrong["predicted"], labels=found.classes)
    largest = (
        f"{pair.first}:{pair.second} ({pair.count})"
        for pair in worst_confusions(matrix, found.classes)[:3]
    )
    return (
        [],
        wrong,
        f"Run '{run.name}' never confused {first} with {second}. Its largest confusions are "
        f"{listing(largest)}. Showing all its mistakes instead: {_roles(wrong)}.",
    )


def _roles(wrong: pd.DataFrame) -> str:
    found = counts(wrong["shown_as"])
    others = [f"{found[role]:,} {role}" for role in (VALIDATED, OUT_OF_FOLD) if role in found]
    rest = f", and {' and '.join(others)} (marked so, and not in the figures)" if others else ""
    return f"{found.get(TESTED, 0):,} on test items{rest}"
