"""The parts of a report that need the model or its embeddings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.progress import console
from wastebench.datasets.runs import IMPORTED, Run
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.evaluation.comparison import Scored
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.sections.close_look import mistakes_in_detail
from wastebench.evaluation.report.sections.exhibits import exhibit_strips
from wastebench.evaluation.understanding import (
    heat_of_answers,
    nearest_trained,
)
from wastebench.models.contract import Adapter

_UNASKED, _ASKED = 3, 12
_NEIGHBOURS = 2
# A heat map takes 26 predictions, which a slower model spends only when asked.
_MOST_LATENCY_MS = 200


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
        return _sections(one, items, load, pairs, named)
    except WastebenchError as error:  # The figures stand without the model or the photos.
        if confusions or photos:
            raise
        console.print(f"The report leaves out its close looks. {error}", style="yellow")
        return {}


def _sections(
    one: Scored,
    items: pd.DataFrame,
    load: Callable[[], Adapter],
    pairs: list[tuple[str, str]],
    named: pd.DataFrame | None,
) -> dict[str, Sequence[Block]]:
    run, asked = one.run, bool(pairs) or named is not None
    surest = one.tested.sort_values(["right", "confidence", "name"], ascending=[True, False, True])
    worst = [(pair.first, pair.second) for pair in one.evaluation.worst_confusions[:1]]
    chosen = {} if named is None else {"Chosen photos": named}
    for pair in pairs if asked else worst:
        between = surest["truth"].isin(pair) & surest["predicted"].isin(pair) & ~surest["right"]
        chosen[" and ".join(pair)] = surest[between]

    kept = one.histories[-1] if one.histories else None
    is_quick = kept is not None and (kept.latency_ms or 0) < _MOST_LATENCY_MS
    wants_heat = run.model != IMPORTED and (asked or is_quick)
    has_exhibits = kept and kept.has_exhibits
    model = load() if (wants_heat and chosen) or has_exhibits else None
    details: list[Block] = []
    for title, photos in chosen.items():
        shown = photos.head(_ASKED if asked else _UNASKED)
        if shown.empty:
            details.append(Text(f"No test item was confused between {title}."))
            continue
        heat = heat_of_answers(model, shown) if model and wants_heat else None
        nearest = nearest_trained(shown, one.found.items, run, _NEIGHBOURS)
        details.append(
            mistakes_in_detail(title, len(photos), shown, heat, nearest, run.label_column)
        )
    details += _caveats(run, asked, wants_heat) if details else []
    exhibits = (
        model.exhibits(images_of(surest.head(_UNASKED) if named is None else named))
        if model
        else []
    )
    answered = items.assign(predicted=one.predicted["predicted"])
    return {"close": details, "workings": exhibit_strips(exhibits, answered, run.label_column)}


def _caveats(run: Run, asked: bool, has_heat: bool) -> list[Block]:
    said = [
        has_heat
        and run.split.has_folds
        and "The heat maps are the refit's, which trained on these photos too.",
        not asked and "For any other pair, run the report with --confusion A:B.",
    ]
    return [Text(" ".join(filter(None, said)), "hint")] if any(said) else []  # type: ignore[arg-type]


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
