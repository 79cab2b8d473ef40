"""browse: the FiftyOne App, opened on the items that matter."""

from dataclasses import dataclass, field
from typing import Unpack

from wastebench.app import showing
from wastebench.app.desk import Desk
from wastebench.app.server import App
from wastebench.command import command
from wastebench.datasets.curation.findings import find_finding
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import Run
from wastebench.datasets.store import views
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.taxonomy.names import find_two_classes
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
    if issue is not None:
        find_finding(issue)
    store = Store.open(name)
    runs = find_runs(store, run) if store.state.runs or run or confusion is not None else []
    if runs[2:] or (runs[1:] and (confusion or issue)):
        raise WastebenchError("Give one --run, or two alone to see where they disagree.")
    _bring_up_to_date(store, runs[0] if runs else None)

    desk, names = Desk(store), [one.name for one in runs]
    if issue is not None:
        shown = showing.queue(desk, issue)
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
    return Browsing(name, first, app.url, shown.says, len(shown.view), shown.roles, app)


def _bring_up_to_date(store: Store, shown: Run | None) -> None:
    """The App can show any run's answers and evaluation, and not only those that it opens on."""
    for run in list(store.state.runs):
        publish(store, run, with_views=False)
    with store.editing():
        if shown is None:
            settle(store)
        views.save_views(store, shown)
