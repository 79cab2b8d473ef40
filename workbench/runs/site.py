"""A run's answers on the site's test and validation items, which `pick --test` drew."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile

import pandas as pd

from wastebench.datasets import picks
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import images_of
from wastebench.datasets.records import learnt_from
from wastebench.datasets.runs import IMPORTED, TESTED, VALIDATED, Run
from wastebench.datasets.splits.plan import TEST, VAL
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.picks import picked_pictures
from wastebench.datasets.store.predictions import model_folder
from wastebench.evaluation.changes import Reconciled
from wastebench.evaluation.formats import with_interval
from wastebench.evaluation.metrics import Accuracy
from wastebench.evaluation.site import Answered, SiteResults, site_results
from wastebench.models.contract import Adapter
from wastebench.models.saving import load_model
from wastebench.runs.results import reconciled


def progress(store: Store, run: Run) -> SiteResults | None:
    """How `run` and the same model's earlier runs fare. None if the site has no test items."""
    if not picked_pictures(store, TEST):
        return None
    items, answered = current_items(store), []
    earlier = takewhile(lambda one: one.name != run.name, store.state.runs)
    for one in [one for one in earlier if _kind(one) == _kind(run)]:
        # A run whose model is lost, or is not trusted, has no point on the curve.
        with suppress(WastebenchError):
            answered.append(_answered(store, reconciled(store, one, items), items))
    found = reconciled(store, run, items)
    try:
        latest = _answered(store, found, items)
    except WastebenchError:
        return None
    if latest.items.empty:
        return None
    notes = _notes(store, found, items, len(latest.items))
    return site_results(latest, answered, found.classes, notes)


def site_answers(store: Store, run: Run, part: str, load: Callable[[], Adapter]) -> pd.DataFrame:
    """The site's labelled items of that part on which `run` can fairly be scored. It may be empty.

    Beside the item table's columns, they have `truth`, `predicted`, `confidence` and `group`.
    """
    if not picked_pictures(store, part):
        return pd.DataFrame()
    items = current_items(store)
    return _answers(reconciled(store, run, items), items, part, load)


def _kind(run: Run) -> tuple[object, ...]:
    return run.model, run.level, run.subset and run.classes


def _answered(store: Store, found: Reconciled, items: pd.DataFrame) -> Answered:
    run, seen = found.run, found.items
    load = partial(load_model, run, model_folder(store, run))
    was_in_use = seen.index.isin(found.rows["today"][found.rows["in_use"]])
    is_held_out = seen[["part", "picked_for"]].isin([VAL, TEST]).any(axis=1)
    spent = picks.on_site(items)[seen.index] & was_in_use & ~is_held_out
    return Answered(run.name, int(spent.sum()), _answers(found, items, TEST, load))


def _answers(
    found: Reconciled, items: pd.DataFrame, part: str, load: Callable[[], Adapter]
) -> pd.DataFrame:
    """Stored answers count as they are. Items that got their labels since are answered now."""
    run = found.run
    drawn = items[(items["picked_for"] == part) & ~items["excluded"]]
    drawn = drawn.assign(truth=drawn[run.label_column], group=drawn["split_group"])
    drawn = drawn.dropna(subset=["truth", "group"])
    if run.subset:
        drawn = drawn[drawn["truth"].isin(found.classes)]

    role = VALIDATED if part == VAL and not run.split.has_folds else TESTED
    seen = found.items[found.items["shown_as"] == role]
    answers = seen.loc[seen.index.intersection(drawn.index), ["predicted", "confidence"]]
    # Whatever the run met in another role bars its whole group.
    rows = found.rows
    met = rows[learnt_from(run, rows) | rows["role"].notna()]
    met = met[met["role"] != role]
    barred = items["split_group"][items.index.isin(met["today"])]
    is_barred = drawn["group"].isin(barred) | drawn["picture"].isin(met["picture"])
    new = drawn[~is_barred & ~drawn.index.isin(answers.index)]
    if run.split.has_folds:
        new = new[~new["group"].isin(found.items["split_group"])]
    if len(new) and run.model != IMPORTED:
        probabilities = load().probabilities(images_of(new))
        predicted = [found.classes[at] for at in found.numbers[probabilities.argmax(axis=1)]]
        fresh = {"predicted": predicted, "confidence": probabilities.max(axis=1)}
        answers = pd.concat([answers, pd.DataFrame(fresh, new.index)])
    return drawn.join(answers, how="inner")


def _notes(store: Store, found: Reconciled, items: pd.DataFrame, scored: int) -> list[str]:
    notes, drawn = [], picked_pictures(store, TEST)
    if waiting := len(picks.waiting(items, [TEST])):
        notes.append(
            f"Left out, as they have no label yet: {counted(waiting, 'drawn test item')}. Label "
            "them all, or the hard ones go uncounted."
        )
    if (others := len(drawn) - waiting - scored) > 0:
        notes.append(
            f"Left out, as set aside, gone or not open to this run: "
            f"{counted(others, 'drawn test item')}."
        )
    rows = found.rows[found.rows["picture"].isin(drawn) & (found.rows["role"] == TESTED)]
    is_edited = ~rows["in_use"] | (rows["original"] != rows["label"]) | rows["change"].notna()
    if is_edited.any():
        truth, answers = (rows[one].replace(found.renamed) for one in ("original", "answer"))
        original = Accuracy.of(truth, answers, rows["group"])
        notes.append(
            f"On the site's original labels and items, it is right on {with_interval(original)} "
            f"of {counted(original.count, 'test item')}."
        )
    return notes
