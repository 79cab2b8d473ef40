"""Close looks at a run's answers, for the report and for the App."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.progress import console
from wastebench.datasets.runs import IMPORTED, Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import (
    find_run,
    model_folder,
    read_predictions,
    write_heat,
)
from wastebench.datasets.taxonomy.names import find_two_classes
from wastebench.evaluation.comparison import Scored
from wastebench.evaluation.report.document import Block, Text
from wastebench.evaluation.report.sections.close_look import mistakes_in_detail
from wastebench.evaluation.report.sections.exhibits import exhibit_strips
from wastebench.evaluation.scoring import with_predictions
from wastebench.evaluation.understanding import enlarged, heat_maps, nearest_trained
from wastebench.models.contract import Adapter
from wastebench.models.saving import load_model

_UNASKED, _ASKED = 3, 12
_NEIGHBOURS = 2
# A heat map takes 26 predictions, which a slower model spends only when asked.
_MOST_LATENCY_MS = 200
_HEAT_SIDE = 96


@dataclass(frozen=True)
class Explanation:
    item: str
    like_its_class: list[str]
    """The most alike training items of its true class."""
    like_the_answer: list[str]
    """Those of the class that it was taken for, if that is another."""


def explain(name: str, items: Sequence[str], *, run: str | None = None) -> list[Explanation]:
    """Find the nearest training items to some samples, and store their heat maps as `heat_RUN`."""
    store = Store.open(name)
    record, now = find_run(store, run), current_items(store)
    stored = read_predictions(store, record)
    photos = with_predictions(now, stored, record)
    photos = readable(photos.loc[[item for item in items if item in photos.index]])
    if photos.empty or len(photos) > _ASKED:
        raise WastebenchError(f"Choose 1 to {_ASKED} items that run '{record.name}' predicted.")
    nearest = nearest_trained(photos, now.join(stored, how="inner"), record, 2 * _NEIGHBOURS)
    if record.model != IMPORTED:
        maps = _heat(load_model(record, model_folder(store, record)), photos)
        pictures = [(255 * enlarged(one, _HEAT_SIDE, _HEAT_SIDE)).astype(np.uint8) for one in maps]
        with store.editing():
            write_heat(store, record, dict(zip(photos.index, pictures, strict=True)))
    return [
        Explanation(item, list(own.index), [one for other in others for one in other.index])
        for item, (own, *others) in nearest.items()
    ]


def close_looks(
    store: Store, one: Scored, items: pd.DataFrame, confusions: list[str], photos: list[str]
) -> dict[str, Sequence[Block]]:
    pairs = [find_two_classes(typed, one.run.classes) for typed in confusions]
    named = _photos_named(one.predicted, photos) if photos else None
    try:
        return _sections(store, one, items, pairs, named)
    except WastebenchError as error:  # The figures stand without the model or the photos.
        if confusions or photos:
            raise
        console.print(f"The report leaves out its close looks. {error}", style="yellow")
        return {}


def _sections(
    store: Store,
    one: Scored,
    items: pd.DataFrame,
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
    model = (
        load_model(run, model_folder(store, run))
        if (wants_heat and chosen) or has_exhibits
        else None
    )
    everything = items.join(read_predictions(store, run), how="inner")
    details: list[Block] = []
    for title, photos in chosen.items():
        shown = photos.head(_ASKED if asked else _UNASKED)
        if shown.empty:
            details.append(Text(f"No test item was confused between {title}."))
            continue
        heat = _heat(model, shown) if model and wants_heat else None
        nearest = nearest_trained(shown, everything, run, _NEIGHBOURS)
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


def _heat(model: Adapter, photos: pd.DataFrame) -> np.ndarray:
    return heat_maps(
        model, images_of(photos), [model.classes.index(one) for one in photos["predicted"]]
    )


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
