"""The commands that make, clean and manage datasets."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from wastebench.cli.options import (
    Add,
    Dataset,
    Folds,
    Format,
    GroupBy,
    HoldOut,
    Images,
    Json,
    LabelField,
    NewName,
    Ratio,
    Ray,
    Source,
    Taxonomy,
    Trust,
    names,
)
from wastebench.cli.running import command
from wastebench.datasets.errors import WastebenchError


def ingest(
    source: Source,
    name: NewName = None,
    format: Format = None,
    taxonomy: Taxonomy = None,
    images: Images = None,
    label_field: LabelField = None,
    add: Add = False,
    as_json: Json = False,
) -> None:
    """Read photos into a dataset, or bring it up to date."""
    command(
        as_json,
        lambda api, _: api.ingest(
            source,
            name=name,
            format=format,
            taxonomy=taxonomy,
            images=images,
            label_field=label_field,
            add=add,
        ),
    )


def taxonomy(
    dataset: Dataset,
    table: Annotated[
        str | None, Argument(help="A from,to,bin,drop file, english or chinese.")
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Forget every earlier table.")] = False,
    as_json: Json = False,
) -> None:
    """List the classes, or rename, merge and drop them."""
    command(as_json, lambda api, _: api.taxonomy(dataset, table, reset=reset))


def relink(
    dataset: Dataset,
    folder: Annotated[Path, Argument(help="Where the photos are now.")],
    as_json: Json = False,
) -> None:
    """Find a dataset's photos again after they have moved."""
    command(as_json, lambda api, _: api.relink(dataset, folder))


def audit(
    dataset: Dataset,
    suggest: Annotated[
        bool, Option("--suggest", help="Suggest labels for unlabelled items, with SigLIP.")
    ] = False,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="The classes to suggest. Default: the dataset's.")
    ] = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Find copies, wrong labels, off-topic and poor images."""
    command(
        as_json, lambda api, _: api.audit(dataset, suggest=suggest, classes=names(classes), ray=ray)
    )


def clean(
    dataset: Dataset,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would change.")] = False,
    undo: Annotated[bool, Option("--undo", help="Bring back what cleaning set aside.")] = False,
    as_json: Json = False,
) -> None:
    """Set aside redundant and conflicting copies."""
    command(as_json, lambda api, _: api.clean(dataset, dry_run=dry_run, undo=undo))


def split(
    dataset: Dataset,
    ratio: Ratio = None,
    folds: Folds = None,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    group_by: GroupBy = None,
    hold_out: HoldOut = None,
    as_json: Json = False,
) -> None:
    """Make a new grouped, stratified split."""
    command(
        as_json,
        lambda api, _: api.split(
            dataset, ratio=ratio, folds=folds, seed=seed, group_by=group_by, hold_out=hold_out
        ),
    )


def export(
    dataset: Dataset,
    path: Annotated[Path, Argument(help="A .parquet, .csv or .onnx file, or a new folder.")],
    format: Annotated[
        str | None, Option(help="For a folder: folders (default), voc, coco or portable.")
    ] = None,
    run: Annotated[str | None, Option(help="For ONNX, the run. Default: the latest.")] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write a table, training data, ONNX or a full copy."""
    command(as_json, lambda api, _: api.export(dataset, path, format=format, run=run, trust=trust))


def list_datasets(as_json: Json = False) -> None:
    """List the datasets and their runs."""
    command(as_json, lambda api, _: api.list_datasets())


def delete(
    dataset: Dataset,
    run: Annotated[str | None, Option(help="Delete only this run.")] = None,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Delete only unfinished trainings.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a dataset or a run. The photos are not touched."""

    def confirmed(api: Any, _: object) -> Any:
        items = api.describe_dataset(dataset).items
        what = (
            f"run '{run}' of '{dataset}'"
            if run
            else f"'{dataset}' with its {items:,} items, their decisions and its runs"
        )
        what = f"the unfinished trainings of '{dataset}'" if unfinished else what
        with suppress(typer.Abort):
            if yes or typer.confirm(f"Delete {what}?", err=True):
                return api.delete(dataset, run=run, unfinished=unfinished)
        raise WastebenchError("Nothing was deleted. Answer y, or pass --yes.")

    command(as_json, confirmed)
