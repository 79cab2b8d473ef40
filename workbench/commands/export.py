"""export: a dataset as a table, as training data, or as a portable copy."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.exporting.boxes import with_ignored, write_coco, write_voc
from wastebench.datasets.exporting.files import new_folder
from wastebench.datasets.exporting.folders import write_class_folders
from wastebench.datasets.exporting.tables import TABLE_WRITERS, is_item_table, item_table
from wastebench.datasets.runs import Run
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.portable import write_portable_copy
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.groups import update_groups
from wastebench.models.saving import load_model
from wastebench.options import ExportOptions
from wastebench.runs.results import reconciled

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


@command
def export(name: str, path: str | Path, **options: Unpack[ExportOptions]) -> Exported:
    """Write a table of every item, a model, training data or a portable copy.

    The formats "folders", "voc" and "coco" hold the labelled items in use, under their split.
    "portable" holds everything, and `ingest` restores it.

    Args:
        name: The dataset.
        path: A .parquet, .csv or .onnx file, or a new folder.

    Returns:
        What was written.
    """
    target = Path(path).expanduser().absolute()
    format = _format_for(target, options["format"])
    if options["run"] is not None and format != "onnx":
        raise WastebenchError("--run chooses the model for an .onnx file; other exports hold all.")
    store = Store.open(name)
    if format == "onnx":
        return _export_model(store, find_run(store, options["run"]), target, options["trust"])
    if format in TABLE_WRITERS:
        is_export = partial(is_item_table, extra_fields=store.state.extra_fields)
        with store.guard().writing(target, is_export) as draft:
            TABLE_WRITERS[format](table := _table(store), draft)
        return Exported(name, target, format, len(table), [])
    store.guard(for_pictures=True).check_place(target)
    with store.editing(), new_folder(target) as draft:
        if format == "portable":
            count = len(settle(store))
            write_portable_copy(store, draft)
            return Exported(name, target, format, count, [])
        items, notes = _in_use(store, boxes_only=format != "folders")
        notes += _DATA_WRITERS[format](items, draft)
    return Exported(name, target, format, int((~items["excluded"]).sum()), notes)


def _export_model(store: Store, run: Run, target: Path, trust: bool) -> Exported:
    from wastebench.models.graphs.export import is_our_onnx, write_onnx

    with store.guard().writing(target, is_our_onnx) as draft:
        model = load_model(run, model_folder(store, run), trust=trust)
        write_onnx(model, store.bins(pd.Series(run.classes), run.level), draft)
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
    return asked or (ending if ending in _FILE_FORMATS else "folders")


def _table(store: Store) -> pd.DataFrame:
    items = current_items(store)
    table = item_table(items, store.state.extra_fields)
    for run in store.state.runs:
        predicted = reconciled(store, run, items).predicted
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
        items = with_ignored(items[items["box"].notna()], everything)
        if ignored := int(items["excluded"].sum()):
            boxes = counted(ignored, "more box", "more boxes")
            notes.append(f"The photos have {boxes}, set aside and marked iscrowd or difficult.")
    if items.empty:
        what = "boxes; use --format folders" if boxes_only else "items; label some first"
        raise WastebenchError(f"The dataset '{store.name}' has no labelled {what}.")
    return items, notes
