"""export: a dataset as a table, as training data, or as a portable copy."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.commands.card import facts_of
from wastebench.commands.items import table_with_runs
from wastebench.datasets.errors import WastebenchError, counted, listing
from wastebench.datasets.exporting.boxes import with_ignored, write_coco, write_voc
from wastebench.datasets.exporting.files import new_folder
from wastebench.datasets.exporting.folders import write_class_folders
from wastebench.datasets.exporting.tables import TABLE_WRITERS, is_item_table
from wastebench.datasets.runs import LEVEL_COLUMNS
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items, settle
from wastebench.datasets.store.portable import write_portable_copy
from wastebench.datasets.taxonomy.bins import no_bin_note
from wastebench.datasets.taxonomy.names import in_natural_order
from wastebench.evaluation.card.facts import final_set
from wastebench.evaluation.card.writing import write_card_beside_folders
from wastebench.groups import update_groups
from wastebench.options import ExportOptions, PredictorOptions, pick
from wastebench.runs.predictor import load_predictor

_BOX_WRITERS = {"voc": write_voc, "coco": write_coco}
_FILE_FORMATS = (*TABLE_WRITERS, "onnx")
FORMATS = (*_FILE_FORMATS, "folders", *_BOX_WRITERS, "portable")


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
    "folders" also has the dataset's card and a manifest. "portable" holds everything, and `ingest`
    restores it. No folder holds an absolute path or a photo's GPS position.

    Args:
        name: The dataset.
        path: A .parquet, .csv or .onnx file, or a new folder.

    Returns:
        What was written.
    """
    target = Path(path).expanduser().absolute()
    format = _format_for(target, options["format"])
    for option in ("run", "int8", "abstain"):
        if format != "onnx" and options.get(option) not in (None, False):
            raise WastebenchError(f"--{option} is for an .onnx file, which holds one run's model.")
    if (level := options["level"] or "class") not in LEVEL_COLUMNS:
        raise WastebenchError(f"--level is 'class' or 'major', not '{level}'.")
    if level != "class" and format != "folders":
        raise WastebenchError("--level major is only for class folders. Give a folder, or drop it.")
    store = Store.open(name)
    if format == "onnx":
        return _export_model(store, target, options)
    if format in TABLE_WRITERS:
        is_export = partial(is_item_table, extra_fields=store.state.extra_fields)
        with store.guard().writing(target, is_export) as draft:
            TABLE_WRITERS[format](table := table_with_runs(store, current_items(store)), draft)
        return Exported(name, target, format, len(table), [])
    store.guard(for_pictures=True).check_place(target)
    with store.editing(), new_folder(target) as draft:
        if format == "portable":
            count = len(settle(store))
            write_portable_copy(store, draft)
            return Exported(name, target, format, count, [])
        if store.state.split:
            # Items added since the split get their places first.
            update_groups(store)
        everything = settle(store).sort_values(["source", "name"], kind="stable")
        items, notes = _in_use(store, everything, boxes_only=format != "folders")
        if format == "folders":
            notes += _write_folders(store, items, everything, draft, level)
        else:
            notes += _BOX_WRITERS[format](items, draft)
    return Exported(name, target, format, int((~items["excluded"]).sum()), notes)


def _export_model(store: Store, target: Path, options: ExportOptions) -> Exported:
    from wastebench.models.graphs.export import Abstaining, is_our_onnx, write_onnx

    with store.guard().writing(target, is_our_onnx) as draft:
        loaded = load_predictor(store, pick(PredictorOptions, options))
        familiarity = loaded.familiarity
        abstaining = Abstaining(loaded.threshold, familiarity) if familiarity else None
        write_onnx(loaded.model, loaded.bins, draft, int8=options["int8"], abstaining=abstaining)
    notes = ["The file abstains on every photo."] if loaded.lacking else []
    return Exported(store.name, target, "onnx", 0, notes, loaded.run.name)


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


def _write_folders(
    store: Store, items: pd.DataFrame, everything: pd.DataFrame, folder: Path, level: str
) -> list[str]:
    column = LEVEL_COLUMNS[level]
    if unbinned := in_natural_order(items["label"][items[column].isna()]):
        raise WastebenchError(no_bin_note(unbinned))
    notes, card = write_class_folders(items, folder, column), facts_of(store, everything)
    write_card_beside_folders(card, everything, folder, by_bin=level == "major")
    if card.unlicensed:
        notes.append(
            f"Its card says that the licence of {listing(card.unlicensed)} is unknown. If you know "
            "it, give it to `wastebench credit` and export again."
        )
    return notes


def _in_use(
    store: Store, everything: pd.DataFrame, *, boxes_only: bool
) -> tuple[pd.DataFrame, list[str]]:
    items = final_set(everything)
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
