"""The parts of a report that need the model or its embeddings."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.progress import console
from wastebench.datasets.runs import IMPORTED
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.evaluation.answering import Answerers
from wastebench.evaluation.comparison import Scored
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.sections.close_look import answers_in_detail
from wastebench.evaluation.report.sections.exhibits import exhibit_strips
from wastebench.evaluation.understanding import (
    nearest_trained,
)
from wastebench.models.contract import Adapter
from wastebench.models.history import History

_UNASKED, _ASKED, _EXHIBITED = 2, 12, 3
_NEIGHBOURS = 2
# A heat map takes 26 predictions, which a slower model spends only when asked.
_MOST_LATENCY_MS = 200
_SMALL_MODEL = 30_000_000
_ASK = "For more of these, or for any other pair, run the report with --confusion A:B."
_TOO_SLOW = (
    "The heat maps are left out, since this model was slow when it was timed. For them, or for "
    "any other pair, run the report with --confusion A:B."
)


def close_looks(
    one: Scored,
    items: pd.DataFrame,
    load: Callable[[], Adapter],
    confusions: list[str],
    photos: list[str],
) -> dict[str, Sequence[Block]]:
    """Blocks by their section's name. `load` gives the model, if that is needed."""
    pairs = [find_two_classes(typed, one.found.classes) for typed in confusions]
    named = _photos_named(one.predicted, photos) if photos else None
    try:
        return _sections(one, items, cache(load), pairs, named)
    except WastebenchError as error:  # The figures stand without the model or the photos.
        if confusions or photos:
            raise
        console.print(f"The report leaves out its close looks. {error}", style="yellow")
        return {
            "close": [Text("The model or the photos could not be read, so there is none.", "hint")]
        }


def _sections(
    one: Scored,
    items: pd.DataFrame,
    load: Callable[[], Adapter],
    pairs: list[tuple[str, str]],
    named: pd.DataFrame | None,
) -> dict[str, Sequence[Block]]:
    run, asked = one.run, bool(pairs) or named is not None
    surest = one.tested.sort_values(["right", "confidence", "name"], ascending=[True, False, True])
    kept = one.histories[-1] if one.histories else None
    wants_heat = run.model != IMPORTED and (asked or _is_quick(kept))
    answerers = Answerers(run, one.found.rows, load) if wants_heat else None

    def in_detail(title: str, which: str, shown: pd.DataFrame) -> Block:
        maps = answerers.heat(shown) if answerers else []
        nearest = nearest_trained(shown, one.found.items, run, _NEIGHBOURS)
        return answers_in_detail(title, which, shown, maps, nearest, run.label_column)

    details: list[Block] = []
    if named is not None:
        shown = named.head(_ASKED)
        which = f"{len(shown)} of the {counted(len(named), 'photo')} that you named"
        details.append(in_detail("Chosen photos", which, shown))
    worst = [(pair.first, pair.second) for pair in one.evaluation.worst_confusions[:1]]
    for pair in pairs if asked else worst:
        between = surest["truth"].isin(pair) & surest["predicted"].isin(pair) & ~surest["right"]
        title, mistakes = " and ".join(pair), surest[between]
        if mistakes.empty:
            details.append(Text(f"No test item was confused between {title}."))
            continue
        shown, where = mistakes.head(_ASKED if asked else _UNASKED), ""
        if run.split.has_folds and wants_heat and not asked:
            # Each fold's maps need that fold's model fitted again, so one fold must do.
            fold = mistakes["part"].mode()[0]
            shown, where = mistakes[mistakes["part"] == fold].head(_UNASKED), f" in {fold},"
        which = f"The surest {len(shown)}{where} of {counted(len(mistakes), 'mistake')}"
        details.append(in_detail(title, which, shown))
    if details and not asked:
        details.append(Text(_ASK if wants_heat or run.model == IMPORTED else _TOO_SLOW, "hint"))

    photos = images_of(surest.head(_EXHIBITED) if named is None else named)
    exhibits = load().exhibits(photos) if kept and kept.has_exhibits else []
    answered = items.assign(predicted=one.predicted["predicted"])
    return {"close": details, "workings": exhibit_strips(exhibits, answered, run.label_column)}


def _is_quick(kept: History | None) -> bool:
    """A small model that was timed as slow most likely ran on a busy machine."""
    if kept is None:
        return False
    is_small = (kept.parameters or 0) < _SMALL_MODEL
    return (kept.latency_ms or 0) < _MOST_LATENCY_MS * (10 if is_small else 1)


def _photos_named(predicted: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    paths = predicted["path"].map(lambda path: Path(path).as_posix())
    found = []
    for typed in names:
        ending = typed.replace("\\", "/")
        found.append(readable(predicted[(paths == ending) | paths.str.endswith(f"/{ending}")]))
        if found[-1].empty:
            raise WastebenchError(
                f"No photo's path ends in '{typed}' among those that the run predicted."
            )
    joined = pd.concat(found)
    return joined[~joined.index.duplicated()]
