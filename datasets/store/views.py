"""Views of a dataset for the App: mistakes, and queues of findings."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from string import ascii_lowercase
from typing import Any

import fiftyone as fo
from fiftyone import ViewField
from fiftyone.core.utils import to_slug

from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.curation.findings import findings
from wastebench.datasets.items import COPY, KEEP_TAG, LEAK, SET_ASIDE_TAG
from wastebench.datasets.provenance import code_digest
from wastebench.datasets.runs import TESTED, Run
from wastebench.datasets.store import mongo
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import prediction_field, role_field, truth_field
from wastebench.datasets.taxonomy.names import in_natural_order

# Views with this description are ours to replace. Any other belongs to the user.
_OURS = "Kept up to date by wastebench"
_MODULE = "datasets.store.views"
_COMPARED = "The last two runs that were browsed together"
LABEL_FIELDS = ["tags", "ground_truth"]
# By a field's first word: labels are green, and opinions orange. Further runs take turns.
_COLOURS = {
    **dict.fromkeys(("ground", "major"), ("#0f766e",)),
    **dict.fromkeys(("role", "issues"), ("#475569",)),
    "tags": ("#0369a1",),
    "suggested": ("#c2410c",),
    "pred": ("#c2410c", "#a21caf", "#1d4ed8", "#a16207"),
}


@dataclass(frozen=True)
class Subject:
    """What a view shows. The Review panel says so, and sets the grid and its own controls by it."""

    says: str
    fields: list[str]
    """Those that the grid writes on each picture."""
    queue: str | None = None
    run: str | None = None
    pairs: list[list[str]] | None = None
    """Cells of the run's confusion matrix."""
    rival: str | None = None
    winner: str | None = None
    truth: str | None = None
    everything: bool = True
    """Whether answers that are not on test items are shown too."""


def about(view: fo.DatasetView, subject: Subject) -> fo.DatasetView:
    """`view`, with a last stage that passes every item and holds the subject as a comment.

    So the subject lasts through a reload and a saving. It ends when a stage is added or removed.
    """
    told = {"wastebench": asdict(subject), "stages": len(view._stages) + 1}
    return view.match({"$comment": json.dumps(told, ensure_ascii=False)})


def listed(store: Store, ids: Iterable[str]) -> fo.DatasetView:
    return store.dataset.select(list(ids), ordered=True)


def run_fields(run: Run, *rivals: Run) -> list[str]:
    answers = [prediction_field(one) for one in (run, *rivals)]
    return ["tags", truth_field(run), *answers, role_field(run)]


def is_beside_copies(kind: Finding) -> bool:
    """Whether the finding is judged by comparing an item with its copies."""
    return kind.queue[0] == "copy_group"


def of_queue(view: fo.DatasetView, kind: Finding, question: str | None = None) -> fo.DatasetView:
    """`view` with the queue's own fields on show. Among copies, it marks those that are in use."""
    suggests = kind.shows_suggestion or "suggestion_confidence" in (*kind.fields, kind.queue[0])
    fields = [*LABEL_FIELDS, "suggested_label" if suggests else "issues"]
    if is_beside_copies(kind):
        mark = ViewField("excluded").if_else([], ["in use"])
        view = view.set_field("issues", ViewField("issues").if_null([]).extend(mark))
    return about(view, Subject(question or f"Queue: {kind.title}.", fields, queue=kind.name))


def mistakes(store: Store, run: Run, truth: str | None, *, everything: bool) -> fo.DatasetView:
    """A run's mistakes, surest first: those on one class or on any, and on test items or on all."""
    label, predicted = f"{truth_field(run)}.label", f"{prediction_field(run)}.label"
    query: dict[str, Any] = {
        role_field(run): {"$ne": None} if everything else TESTED,
        "$expr": {"$ne": [f"${label}", f"${predicted}"]},
    }
    if truth is not None:
        # In a plain query filter, a class such as "$x" cannot be taken for a field.
        query[label] = truth
    view = _sorted(store.dataset.match(query), f"{prediction_field(run)}.confidence", reverse=True)
    which = "Only those marked test are in the figures" if everything else "All are on test items"
    says = f"Mistakes{f' on {truth}' if truth else ''}, surest first. {which}."
    return about(view, Subject(says, run_fields(run), run=run.name, everything=everything))


def save_disagreements(store: Store, first: Run, second: Run) -> None:
    """Save a view of the items that both runs answered, and differently."""
    answers = [prediction_field(run) for run in (first, second)]
    query = {role_field(run): {"$ne": None} for run in (first, second)}
    differing = store.dataset.match(
        query | {"$expr": {"$ne": [f"${one}.label" for one in answers]}}
    )
    says = f"Items on which {first.name} and {second.name} disagree."
    subject = Subject(says, run_fields(first, second), run=first.name, rival=second.name)
    view = about(_sorted(differing, f"{answers[0]}.confidence", reverse=True), subject)
    name = f"Disagreements: {first.key} and {second.key}"[:100]
    if to_slug(name) not in mongo.other_view_slugs(store.dataset, _COMPARED):
        mongo.replace_views(store.dataset, _COMPARED, {name: view})


def queue(store: Store, kind: Finding) -> fo.DatasetView:
    """The items with a finding, worst first, or beside their copies."""
    # A tag that was added by hand counts before any command has seen it.
    scope = "in_use" if kind.name == LEAK else kind.scope
    ending = {"any": [], "in_use": [SET_ASIDE_TAG]}.get(scope, [KEEP_TAG, SET_ASIDE_TAG])
    query: dict[str, Any] = {"tags": {"$nin": ending}}
    field, descending = kind.queue
    if kind.name == COPY:
        # The best copy has no finding, and belongs in the queue for comparison.
        view = store.dataset.match(query | {"copy_group": {"$ne": None}})
        view = view.sort_by([(field, 1), ("issues", 1), ("_id", 1)], create_index=False)
        return of_queue(view, kind)
    view = store.dataset.match(query | {"issues": kind.name})
    return of_queue(_sorted(view, field, reverse=descending), kind)


def _sorted(view: fo.DatasetView, field: str, *, reverse: bool = False) -> fo.DatasetView:
    # The id breaks ties, or paging could show an item twice.
    return view.sort_by([(field, -1 if reverse else 1), ("_id", 1)], create_index=False)


def show_fields(store: Store, fields: list[str]) -> None:
    """Choose what the App's grid writes on each picture, and colour all that it may come to."""
    config = store.dataset.app_config
    answers = [field for run in store.state.runs for field in run_fields(run)]
    coloured = [*fields, *LABEL_FIELDS, "issues", "suggested_label", *answers]
    config.active_fields = fo.ActiveFields(paths=fields, exclude=False)
    config.color_scheme = _coloured(config.color_scheme or fo.ColorScheme(), coloured)
    store.dataset.save()


def _coloured(scheme: fo.ColorScheme, fields: list[str]) -> fo.ColorScheme:
    """FiftyOne's own choice can give a label and its rival one colour. A user's choice stays."""
    chosen = list(scheme.fields or [])
    for path in fields:
        kind = path.partition("_")[0]
        alike = [one["path"] for one in chosen if one["path"].partition("_")[0] == kind]
        if kind in _COLOURS and path not in alike:
            colour = _COLOURS[kind][len(alike) % len(_COLOURS[kind])]
            chosen.append({"path": path, "fieldColor": colour})
    scheme.fields = chosen
    return scheme


def save_views(store: Store, run: Run | None) -> None:
    """Save a view for each kind of finding and each class's errors, and show `run` in the grid."""
    dataset = store.dataset
    found = set(dataset.distinct("issues"))
    classes = in_natural_order(dataset.distinct(f"{truth_field(run)}.label")) if run else []
    current = repr((run and (run.key, run.created), sorted(found), classes, code_digest(_MODULE)))
    show_fields(store, run_fields(run) if run else [*LABEL_FIELDS, "issues"])
    if store.state.done.get("views") == current:
        return
    views = {}
    if run:
        views["Errors: all"] = mistakes(store, run, None, everything=True)
        views["Errors: test items only"] = mistakes(store, run, None, everything=False)
        for name in classes:
            views[f"Errors in {name[:60]}"] = mistakes(store, run, name, everything=True)
    kinds = [kind for name, kind in findings().items() if name in found]
    views |= {f"Review: {kind.title}": queue(store, kind) for kind in kinds}

    _replace_ours(dataset, views)
    store.state.done["views"] = current
    store.save_state()


def _replace_ours(dataset: fo.Dataset, views: dict[str, fo.DatasetView]) -> None:
    slugs, named = mongo.other_view_slugs(dataset, _OURS), {}
    for number, (name, view) in enumerate(views.items()):
        # FiftyOne tells views apart by their names' ASCII. A number would read as a count.
        if to_slug(name) in slugs or not name.isascii():
            name = f"{name} · {_in_letters(number)}"
        slugs.add(to_slug(name))
        named[name] = view
    mongo.replace_views(dataset, _OURS, named)


def _in_letters(number: int) -> str:
    """a to z, then aa, ab and so on."""
    rest, last = divmod(number, len(ascii_lowercase))
    return (_in_letters(rest - 1) if rest else "") + ascii_lowercase[last]
