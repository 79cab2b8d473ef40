"""Views of a dataset for the App: mistakes, and queues of findings."""

from typing import Any

import fiftyone as fo
from fiftyone.core.utils import to_slug

from wastebench.datasets.curation.findings import (
    findings,
)
from wastebench.datasets.items import COPY, KEEP_TAG, SET_ASIDE_TAG
from wastebench.datasets.runs import TESTED, Run
from wastebench.datasets.store import mongo
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.names import sluggable
from wastebench.datasets.store.predictions import (
    heat_field,
    prediction_field,
    role_field,
    truth_field,
)
from wastebench.datasets.taxonomy.names import in_natural_order

# Views with this description are ours to replace. Any other belongs to the user.
_OURS = "Kept up to date by wastebench"
REVIEW_FIELDS = ["tags", "ground_truth", "issues", "suggested_label"]
# By a field's first word: labels are green, and opinions orange. Further runs take turns.
_COLOURS = {
    **dict.fromkeys(("ground", "major"), ("#0f766e",)),
    **dict.fromkeys(("role", "issues"), ("#475569",)),
    "suggested": ("#c2410c",),
    "pred": ("#c2410c", "#a21caf", "#1d4ed8", "#a16207"),
}


def mistakes(store: Store, run: Run, *pairs: tuple[str, str | None]) -> fo.DatasetView:
    """A run's mistakes, surest first. Each pair is a true class, and a predicted one or any."""
    truth, predicted = f"{truth_field(run)}.label", f"{prediction_field(run)}.label"
    # Class names go in plain query filters, where one such as "$x" cannot be taken for a field.
    query: dict[str, Any] = {
        role_field(run): {"$ne": None},
        "$expr": {"$ne": [f"${truth}", f"${predicted}"]},
    }
    if pairs:
        query["$or"] = [
            {truth: actual} | ({} if called is None else {predicted: called})
            for actual, called in pairs
        ]
    return _sorted(store.dataset.match(query), f"{prediction_field(run)}.confidence", reverse=True)


def save_disagreements(store: Store, first: Run, second: Run) -> fo.DatasetView:
    """The items that both runs answered, and differently. The grid shows both answers."""
    answers = [prediction_field(run) for run in (first, second)]
    query = {role_field(run): {"$ne": None} for run in (first, second)}
    differing = store.dataset.match(
        query | {"$expr": {"$ne": [f"${one}.label" for one in answers]}}
    )
    view = _sorted(differing, f"{answers[0]}.confidence", reverse=True)
    name = f"Disagreements: {first.key} and {second.key}"[:100]
    if to_slug(name) not in map(to_slug, store.dataset.list_saved_views()):
        store.dataset.save_view(name, view, description=_OURS)
    show_fields(store, [truth_field(first), *answers])
    return view


def shown_run(store: Store) -> str | None:
    """The first run whose answers the grid shows, if any."""
    shown = store.dataset.app_config.active_fields
    names = {prediction_field(run): run.name for run in store.state.runs}
    return next((names[path] for path in (shown.paths if shown else ()) if path in names), None)


def queue(store: Store, issue: str) -> fo.DatasetView:
    """The items with a finding, worst first, or beside their copies."""
    view = store.dataset.match({"issues": issue})
    field, descending = findings()[issue].queue
    if issue == COPY:
        # The best copy has no finding, and belongs in the queue for comparison.
        query = {"copy_group": {"$ne": None}, "tags": {"$nin": [KEEP_TAG, SET_ASIDE_TAG]}}
        view = store.dataset.match(query)
        return view.sort_by([(field, 1), ("issues", 1), ("_id", 1)], create_index=False)
    return _sorted(view, field, reverse=descending)


def _sorted(view: fo.DatasetView, field: str, *, reverse: bool = False) -> fo.DatasetView:
    # The id breaks ties, or paging could show an item twice.
    return view.sort_by([(field, -1 if reverse else 1), ("_id", 1)], create_index=False)


def show_fields(store: Store, fields: list[str]) -> None:
    """Choose what the App's grid writes on each picture."""
    config = store.dataset.app_config
    if config.active_fields is None or list(config.active_fields.paths) != fields:
        config.active_fields = fo.ActiveFields(paths=fields, exclude=False)
        config.color_scheme = _coloured(config.color_scheme or fo.ColorScheme(), fields)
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
    current = repr((run and (run.key, run.created), sorted(found), classes))
    shown = [truth_field(run), prediction_field(run), role_field(run)] if run else REVIEW_FIELDS
    if run and dataset.has_sample_field(heat_field(run)):
        shown.append(heat_field(run))
    show_fields(store, shown)
    if store.state.done.get("views") == current:
        return
    views = {}
    if run:
        views["Errors: all"] = mistakes(store, run)
        views["Errors: test items only"] = mistakes(store, run).match({role_field(run): TESTED})
        views |= {f"Errors in {name[:60]}": mistakes(store, run, (name, None)) for name in classes}
    views |= {
        f"Review: {kind.title}": queue(store, name)
        for name, kind in findings().items()
        if name in found
    }

    _replace_ours(dataset, views)
    store.state.done["views"] = current
    store.save_state()


def _replace_ours(dataset: fo.Dataset, views: dict[str, fo.DatasetView]) -> None:
    slugs, named = mongo.other_view_slugs(dataset, _OURS), {}
    for number, (name, view) in enumerate(views.items(), start=1):
        if to_slug(name) in slugs or sluggable(name) != name:
            name = f"{name} ({number})"
        slugs.add(to_slug(name))
        named[name] = view
    mongo.replace_views(dataset, _OURS, named)
