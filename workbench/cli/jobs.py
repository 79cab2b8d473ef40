"""The commands that run every stage."""

from typing import Annotated

from typer import Option

from wastebench.cli.options import (
    Add,
    Augment,
    Balance,
    Classes,
    Epochs,
    Folds,
    Format,
    GroupBy,
    HoldOut,
    Images,
    Json,
    LabelField,
    Level,
    Model,
    NewName,
    NewRun,
    Out,
    Ratio,
    Ray,
    Resume,
    Settings,
    Source,
    Taxonomy,
    names,
    pairs,
)
from wastebench.cli.running import command


def demo(out: Out = None, as_json: Json = False) -> None:
    """Run the whole job on a small set of drawn pictures."""
    command(as_json, lambda api, show: api.demo(out=out, on_stage=show))


def run(
    source: Source,
    name: NewName = None,
    out: Out = None,
    format: Format = None,
    taxonomy: Taxonomy = None,
    images: Images = None,
    label_field: LabelField = None,
    add: Add = False,
    ratio: Ratio = None,
    folds: Folds = None,
    seed: Annotated[int | None, Option(help="Seeds the split and the model. Default: 0.")] = None,
    group_by: GroupBy = None,
    hold_out: HoldOut = None,
    model: Model = None,
    run: NewRun = None,
    level: Level = None,
    classes: Classes = None,
    balance: Balance = None,
    augment: Augment = None,
    epochs: Epochs = None,
    settings: Settings = None,
    resume: Resume = False,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Do the whole job, from photos to a report."""
    command(
        as_json,
        lambda api, show: api.run(
            source,
            name=name,
            out=out,
            format=format,
            taxonomy=taxonomy,
            images=images,
            label_field=label_field,
            add=add,
            ratio=ratio,
            folds=folds,
            seed=seed,
            group_by=group_by,
            hold_out=hold_out,
            on_stage=show,
            model=model,
            run=run,
            level=level,
            classes=names(classes),
            balance=balance,
            augment=augment,
            epochs=epochs,
            settings=pairs(settings),
            resume=resume,
            ray=ray,
        ),
    )
