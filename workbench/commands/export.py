"""export: a dataset as a table, as training data, or as a portable copy."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.commands.audit import update_groups
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.exporting.boxes import write_coco, write_voc
from wastebench.datasets.exporting.files import new_folder
from wastebench.datasets.exporting.folders import write_class_folders
from wastebench.datasets.exporting.tables import TABLE_WRITERS
from wastebench.datasets.home import replacing
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.portable import write_portable_copy
from wastebench.datasets.store.predictions import find_run, model_folder, read_predictions
from wastebench.evaluation.scoring import with_predictions
from wastebench.models.saving import load_model

_COLUMNS = [
    *("path", "box", "label", "major", "issues", "copy_group", "split_group", "label_score"),
    *("excluded", "split", "excluded_reason", "unreadable", "suggested_label", "original_label"),
    *(
        "reasons",
        "suggestion_confidence",
        "off_topic_score",
        "quality_score",
        "unfamiliarity",
        "tags",
    ),
    *("source_label", "source", "folder", "day", "camera", "content_hash"),
]
_SCORES = (
    "label_score",
    "suggestion_confidence",
    "off_topic_score",
    "quality_score",
    "unfamiliarity",
)
_DATA_WRITERS = {"folders": write_class_folders, "voc": write_voc, "coco": write_coco}
_FILE_FORMATS = (*TABLE_WRITERS, "onnx")
FORMATS = (*_FILE_FORMATS, *_DATA_WRITERS, "portable")


@dataclass(frozen=True)
class Exported:
    dataset: str
    path: Path
    format: str
    items: int
    notes: list[str]
    run: str | None = None


def export(
    name: str,
    path: str | Path,
    *,
    format: str | None = None,
    run: str | None = None,
    trust: bool = False,
) -> Exported:
    """Write a .parquet or .csv table of every item, an .onnx model, or a folder.

    "folders" (the default for a folder), "voc" and "coco" hold the labelled items in use, under
    their split. "portable" holds everything, and `ingest` restores it. `run`, by default
    the latest, and `trust`, as in `predict`, are for ONNX.
    """
    target = Path(path).expanduser().absolute()
    format = _format_for(target, format)
    if run is not None and format != "onnx":
        raise WastebenchError("--run chooses the model for an .onnx file; other exports hold all.")
    store = Store.open(name)
    store.refuse_inside_source(target)
    if format == "onnx":
        return _export_model(store, find_run(store, run), target, trust)
    if format in TABLE_WRITERS:
        table = _table(store)
        with replacing(target) as draft:
            TABLE_WRITERS[format](table, draft)
        return Exported(name, target, format, len(table), [])

    with store.editing(), new_folder(target) as draft:
        if format == "portable":
            count = len(settle(store))
            write_portable_copy(store, draft)
            return Exported(name, target, format, count, [])
        items, notes = _in_use(store, boxes_only=format != "folders")
        notes += _DATA_WRITERS[format](items, draft)
    return Exported(name, target, format, len(items), notes)


def _export_model(store: Store, run: Run, target: Path, trust: bool) -> Exported:
    from wastebench.models.onnx_export import write_onnx

    model = load_model(run, model_folder(store, run), trust=trust)
    with replacing(target) as draft:
        write_onnx(model, store.bins(pd.Series(run.classes)), draft)
    return Exported(store.name, target, "onnx", 0, [], run.name)


def _format_for(target: Path, asked: str | None) -> str:
    ending = target.suffix.lower().removeprefix(".")
    if asked is not None and asked not in FORMATS:
        raise WastebenchError(
            f"There is no export format '{asked}'; choose from {listing(FORMATS)}."
        )
    if asked is None and ending in ("xlsx", "xls", "json", "tsv", "txt", "zip", "tar", "gz"):
        raise WastebenchError(
            f"Export writes no .{ending} files. Give a .parquet, .csv or .onnx file, or a folder."
        )
    format = asked or (ending if ending in _FILE_FORMATS else "folders")
    if format in _FILE_FORMATS and target.is_dir():
        raise WastebenchError(f"{target} is a folder. Give a file name.")
    return format


def _table(store: Store) -> pd.DataFrame:
    items = current_items(store)
    table = items[[*_COLUMNS, *store.state.extra_fields]].astype(dict.fromkeys(_SCORES, float))
    for run in store.state.runs:
        predicted = with_predictions(items, read_predictions(store, run), run)
        table[f"pred_{run.name}"] = predicted["predicted"].astype(object)
        table[f"confidence_{run.name}"] = predicted["confidence"].astype(float)
        table[f"role_{run.name}"] = predicted["shown_as"].astype(object)
    return table.sort_values("path", kind="stable")


def _in_use(store: Store, *, boxes_only: bool) -> tuple[pd.DataFrame, list[str]]:
    if store.state.split:
        # Items added since the split get their places first.
        update_groups(store)
    everything = settle(store).sort_values(["source", "name"], kind="stable")
    items = everything[~everything["excluded"] & everything["label"].notna()]
    notes = (
        [] if store.state.split else ["The dataset has no split yet, so all items are together."]
    )
    if boxes_only:
        items = items[items["box"].notna()]
        left_out = everything.drop(items.index)
        if bare := int(
            (left_out["box"].notna() & left_out["photo_hash"].isin(items["photo_hash"])).sum()
        ):
            notes.append(f"The photos have {counted(bare, 'more box', 'more boxes')}, set aside.")
    if items.empty:
        what = "boxes; use --format folders" if boxes_only else "items; label some first"
        raise WastebenchError(f"The dataset '{store.name}' has no labelled {what}.")
    return items, notes
