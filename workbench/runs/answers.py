"""predict --into: new photos and their answers, as a dataset to browse."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from wastebench.commands.ingest import ingest_opened
from wastebench.datasets.curation.off_topic import unfamiliarity
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import UNFAMILIAR, images_of, readable
from wastebench.datasets.progress import console
from wastebench.datasets.runs import Run
from wastebench.datasets.store import schema
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.views import save_views
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.sources import OpenSource

_FORMAT = "flat"
_FIELDS = ("predicted_bin", "predicted_by")


@dataclass(frozen=True)
class Prediction:
    path: Path
    label: str | None = None
    """None if the run abstained, or the file cannot be read."""
    major: str | None = None
    confidence: float | None = None
    guess: str | None = None
    """The likeliest class, even where the run abstained."""
    unfamiliar: bool | None = None
    """Whether it is unlike all the dataset's photos. It is judged only with `into`."""
    unreadable: str | None = None
    """Why the file has no prediction."""


def check_shelf(name: str) -> None:
    shelf = Store.find(name)
    if shelf and any(source.options.get("format") != _FORMAT for source in shelf.state.sources):
        raise WastebenchError(
            f"'{name}' is a dataset with a source of its own. Give --into a new name, or one "
            "that `predict` made."
        )


def shelve(
    name: str,
    found: Mapping[Path, list[Path]],
    predictions: Sequence[Prediction],
    store: Store,
    run: Run,
) -> list[Prediction]:
    """Add the photos `found` at each path to the dataset `name`, and flag the unfamiliar ones.

    An answer is a suggestion, which becomes a label only when a person accepts it.
    """
    shelf = Store.find(name) or Store.create(name)
    by_root: dict[Path, set[Path]] = {}
    for path, files in found.items():
        root = path if path.is_dir() else path.parent
        by_root.setdefault(root.resolve(), set()).update(file.relative_to(root) for file in files)
    answers = {str(one.path.resolve()): one for one in predictions}
    with shelf.editing():
        for root, names in by_root.items():
            ingest_opened(shelf, _as_source(shelf, root, names), _FORMAT)
        for field in _FIELDS:
            if field not in shelf.state.extra_fields:
                schema.declare_extra_field(shelf.dataset, field, [])
                shelf.state.extra_fields.append(field)
        shelf.save_state()
        items = readable(shelf.items())
        places = items["path"].map(lambda path: str(Path(path).resolve()))
        items, places = items[places.isin(answers)], places[places.isin(answers)]
        scores = _unfamiliarity(items, store, run)
        shelf.write(
            items,
            pd.DataFrame(
                {
                    "suggested_label": [answers[place].label for place in places],
                    "suggestion_confidence": [answers[place].confidence for place in places],
                    "predicted_bin": [answers[place].major for place in places],
                    "predicted_by": f"{store.name}: {run.name}",
                    "unfamiliarity": scores,
                },
                items.index,
            ),
        )
        settle(shelf)
        save_views(shelf, None)
    flagged = dict(zip(places, (scores > 1).tolist(), strict=True))
    strangers = int((scores > 1).sum())
    command = ["wastebench", "browse", name, *(["--issue", UNFAMILIAR] if strangers else [])]
    console.print(
        f"'{name}' now holds {counted(len(items), 'answer')} of run '{run.name}', {strangers:,} "
        f"on unfamiliar photos: {shlex.join(command)}",
        style="dim",
    )
    return [replace(one, unfamiliar=flagged.get(str(one.path.resolve()))) for one in predictions]


def _as_source(shelf: Store, root: Path, names: set[Path]) -> OpenSource:
    # Photos of earlier calls stay listed, or they would count as gone from the source.
    source = next((one.name for one in shelf.state.sources if one.origin == str(root)), None)
    items = shelf.items()
    earlier = {Path(one) for one in items["name"][items["source"] == source]}
    listed = sorted(name for name in names | earlier if (root / name).is_file())
    files = [File(root / name, PurePosixPath(name.as_posix())) for name in listed]
    listing = Listing(_FORMAT, "new photos", [Entry(file) for file in files])
    return OpenSource(root.name, str(root), root, Files(root, files), listing)


def _unfamiliarity(items: pd.DataFrame, store: Store, run: Run) -> np.ndarray:
    from wastebench.models.embedding import Embedder

    known = current_items(store)
    known = known[~known["excluded"] & known[run.label_column].isin(run.classes)]
    groups = known["shot_group"].fillna(known["content_hash"]).to_numpy(str)
    new, old = (Embedder().embed(images_of(some)) for some in (items, known))
    return unfamiliarity(new, old, groups) if len(new) else np.empty(0)
