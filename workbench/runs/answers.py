"""predict --into: new photos and their answers, as a dataset to browse."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from wastebench.datasets.curation.findings.unfamiliar import Unfamiliar
from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.items import readable
from wastebench.datasets.progress import console
from wastebench.datasets.store import schema
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.views import save_views
from wastebench.datasets.taxonomy.bins import Bins
from wastebench.datasets.taxonomy.rules import Rule
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.sources import OpenSource
from wastebench.runs.predictor import Prediction
from wastebench.sources import ingest_predicted

_FORMAT = "flat"
_FIELDS = ("predicted_bin", "predicted_by")


def check_target(name: str) -> None:
    target = Store.find(name)
    if target and any(
        one.name not in target.state.predicted_sources for one in target.state.sources
    ):
        raise WastebenchError(
            f"'{name}' is a dataset with a source of its own. Give --into a new name, or one "
            "that `predict` made."
        )


def keep_answers(
    name: str,
    found: Mapping[Path, list[Path]],
    predictions: Sequence[Prediction],
    by: str,
    bins: Bins,
) -> None:
    """Add the photos `found` at each path to the dataset `name`, and flag the unfamiliar ones.

    An answer is a suggestion, which becomes a label only when a person accepts it.
    """
    target = Store.find(name) or Store.create(name)
    by_root: dict[Path, set[Path]] = {}
    for path, files in found.items():
        root = path if path.is_dir() else path.parent
        by_root.setdefault(root.resolve(), set()).update(file.relative_to(root) for file in files)
    answers = {str(one.path.resolve()): one for one in predictions}
    with target.editing():
        _share_bins(target, bins)
        for root, names in by_root.items():
            ingest_predicted(target, _as_source(target, root, names))
        for field in _FIELDS:
            if field not in target.state.extra_fields:
                schema.declare_extra_field(target.dataset, field, [])
                target.state.extra_fields.append(field)
        target.save_state()
        items = readable(target.items())
        places = items["path"].map(lambda path: str(Path(path).resolve()))
        items, places = items[places.isin(answers)], places[places.isin(answers)]
        scores = np.array([answers[place].unfamiliarity for place in places], float)
        target.write(
            items,
            pd.DataFrame(
                {
                    "suggested_label": [answers[place].label for place in places],
                    "suggestion_confidence": [answers[place].confidence for place in places],
                    "predicted_bin": [answers[place].major for place in places],
                    "predicted_by": by,
                    "unfamiliarity": scores,
                },
                items.index,
            ),
        )
        settle(target)
        save_views(target, None)
    strangers = int((scores > 1).sum())
    command = ["wastebench", "browse", name, *(["--issue", Unfamiliar.name] if strangers else [])]
    console.print(
        f"'{name}' now holds {counted(len(items), 'answer')} of {by}, {strangers:,} "
        f"on unfamiliar photos: {shlex.join(command)}",
        style="dim",
    )


def _share_bins(target: Store, bins: Bins) -> None:
    """An accepted answer must go to the bin that the run's dataset has for it."""
    table = [Rule(label, bin=bin) for label, bin in bins.stated.items() if bins.are_own]
    if table and table not in target.state.taxonomies:
        target.state.taxonomies.append(table)
        target.state.note_uses(list(bins.uses))


def _as_source(target: Store, root: Path, names: set[Path]) -> OpenSource:
    # Photos of earlier calls stay listed, or they would count as gone from the source.
    source = next((one.name for one in target.state.sources if one.origin == str(root)), None)
    items = target.items()
    earlier = {Path(one) for one in items["name"][items["source"] == source]}
    listed = sorted(name for name in names | earlier if (root / name).is_file())
    files = [File(root / name, PurePosixPath(name.as_posix())) for name in listed]
    listing = Listing(_FORMAT, "new photos", [Entry(file) for file in files])
    return OpenSource(root.name, str(root), root, Files(root, files), listing)
