"""browse: the FiftyOne App, opened on the items that matter."""

from dataclasses import dataclass, field

import pandas as pd
from sklearn.metrics import confusion_matrix

from wastebench.app.server import App
from wastebench.commands.evaluate import Runs, find_runs, publish
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.items import ISSUES, counts
from wastebench.datasets.runs import OUT_OF_FOLD, TESTED, VALIDATED, Run
from wastebench.datasets.store import views
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.evaluation.metrics import worst_confusions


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


def browse(
    name: str,
    *,
    run: Runs = None,
    confusion: str | None = None,
    issue: str | None = None,
    port: int | None = None,
    open_browser: bool = True,
) -> Browsing:
    """Start the App on loopback and return at once.

    It shows a `confusion` such as "glass:paper" in both directions, or the items with an `issue`,
    or where two runs disagree, or else the whole dataset.
    """
    if confusion is not None and issue is not None:
        raise WastebenchError("Give --confusion or --issue, not both.")
    if issue is not None and issue not in ISSUES:
        raise WastebenchError(
            f"There is no kind of issue '{issue}'; choose from {listing(ISSUES)}."
        )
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
            publish(store, other)
        predicted = publish(store, record)
        if others:
            with store.editing():
                view = views.save_disagreements(store, record, others[0])
            showing = (
                f"{counted(len(view), 'item')} on which {record.name} and {others[0].name} "
                "disagree."
            )
        if confusion is not None:
            pairs, wrong, showing = _confusion(predicted, record, confusion)
            view, roles = views.mistakes(store, record, *pairs), counts(wrong["shown_as"])
    else:
        with store.editing():
            settle(store)
            views.save_views(store, None)
    if issue is not None:
        with store.editing():
            views.show_fields(store, views.REVIEW_FIELDS)
        view = views.findings(store, issue)
        showing = f"{counted(len(view), 'item')} for review: {ISSUES[issue]}."
    app = App(view, port=port, open_browser=open_browser, review=bool(issue or confusion or others))
    return Browsing(name, record.name if record else None, app.url, showing, len(view), roles, app)


def _confusion(
    predicted: pd.DataFrame, run: Run, typed: str
) -> tuple[list[tuple[str, str]], pd.DataFrame, str]:
    """The pairs of classes to show, their items and a sentence. No pairs means every mistake."""
    first, second = find_two_classes(typed, run.classes)
    wrong = predicted[
        predicted["shown_as"].notna() & (predicted["truth"] != predicted["predicted"])
    ]
    between = wrong[wrong["truth"].isin([first, second]) & wrong["predicted"].isin([first, second])]
    if not between.empty:
        sentence = f"{counted(len(between), 'mistake')} between {first} and {second}, surest first"
        return [(first, second), (second, first)], between, f"{sentence}: {_roles(between)}."
    if wrong.empty:
        return [], wrong, f"Run '{run.name}' made no mistakes, so there are none to show."
    matrix = confusion_matrix(wrong["truth"], wrong["predicted"], labels=run.classes)
    largest = (
        f"{pair.first}:{pair.second} ({pair.count})"
        for pair in worst_confusions(matrix, run.classes)[:3]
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
