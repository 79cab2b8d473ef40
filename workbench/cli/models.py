"""The commands that train and use models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wastebench.cli.options import (
    Augment,
    Balance,
    Classes,
    Dataset,
    Epochs,
    Json,
    Level,
    Model,
    NewRun,
    OldRun,
    Out,
    Ray,
    Resume,
    Settings,
    Trust,
    names,
    pairs,
)
from wastebench.cli.running import command


def list_models(
    model: Annotated[str | None, Argument(help="Show this model's settings.")] = None,
    as_json: Json = False,
) -> None:
    """List the models that can be trained."""
    command(as_json, lambda api, _: api.list_models(model))


def preview(
    dataset: Dataset,
    augment: Augment = "default",
    out: Annotated[Path | None, Option(metavar="FILE.png", help="Where to write it.")] = None,
    seed: Annotated[int, Option(help="Another seed gives other photos and draws.")] = 0,
    as_json: Json = False,
) -> None:
    """Draw a sheet that shows what an augmentation does."""
    command(as_json, lambda api, _: api.preview(dataset, augment=augment, out=out, seed=seed))


def train(
    dataset: Dataset,
    model: Model = None,
    run: NewRun = None,
    level: Level = None,
    classes: Classes = None,
    seed: Annotated[int | None, Option(help="Seeds the model. Default: 0.")] = None,
    balance: Balance = None,
    augment: Augment = None,
    epochs: Epochs = None,
    settings: Settings = None,
    resume: Resume = False,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Train a model and write its predictions back."""
    command(
        as_json,
        lambda api, _: api.train(
            dataset,
            seed=seed,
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


def tune(
    dataset: Dataset,
    model: Model = "probe",
    space: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=RANGE", help="LOW..HIGH, LOW..HIGH:log or A,B,C. Default: the model's."
        ),
    ] = None,
    optimizer: Annotated[
        str, Option(metavar="A,B", help="mbwo, gwo, woa, eo, soa, random, tpe, or all.")
    ] = "mbwo",
    trials: Annotated[int | None, Option(help="For each run of an optimiser.")] = None,
    time: Annotated[str | None, Option(help="A limit for the whole, such as 10m or 2h.")] = None,
    repeats: Annotated[
        int | None, Option(help="Runs of each optimiser or sweep. Default: 6 if they are compared.")
    ] = None,
    population: Annotated[int | None, Option(help="A swarm's size. Default: 10 or 30.")] = None,
    weight: Annotated[float, Option(help="Sensitivity's share of the fitness.")] = 0.5,
    sweep: Annotated[bool, Option("--sweep", help="Vary one setting at a time instead.")] = False,
    no_prune: Annotated[bool, Option("--no-prune", help="Let poor trials run to the end.")] = False,
    estimate: Annotated[
        bool, Option("--estimate", help="Only say how long it would take.")
    ] = False,
    level: Level = None,
    classes: Classes = None,
    seed: Annotated[int, Option(help="Seeds the search and the models.")] = 0,
    balance: Balance = None,
    augment: Augment = None,
    epochs: Epochs = None,
    settings: Settings = None,
    out: Out = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Search for a model's best settings."""
    command(
        as_json,
        lambda api, show: api.tune(
            dataset,
            model=model,
            space=space,
            optimizers=names(optimizer),
            trials=trials,
            time=time,
            repeats=repeats,
            population=population,
            weight=weight,
            sweep=sweep,
            prune=not no_prune,
            estimate_only=estimate,
            level=level,
            classes=names(classes),
            seed=seed,
            balance=balance,
            augment=augment,
            epochs=epochs,
            settings=pairs(settings),
            out=out,
            on_estimate=show,
            ray=ray,
        ),
    )


def import_predictions(
    dataset: Dataset,
    file: Annotated[Path, Argument(help="A CSV or Parquet file with a row for each test item.")],
    run: Annotated[str | None, Option(help="A name for the run. Default: the file's.")] = None,
    column: Annotated[str | None, Option(help="The column with the predicted class.")] = None,
    level: Level = "class",
    classes: Classes = None,
    as_json: Json = False,
) -> None:
    """Make a run of predictions from elsewhere."""
    command(
        as_json,
        lambda api, _: api.import_predictions(
            dataset, file, run=run, column=column, level=level, classes=names(classes)
        ),
    )


def predict(
    dataset: Dataset,
    paths: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    run: OldRun = None,
    abstain: Annotated[
        str | None,
        Option(
            metavar="ACCURACY", help="Answer only where sure enough to reach this, such as 99%."
        ),
    ] = None,
    into: Annotated[
        str | None, Option(metavar="NAME", help="Keep the answers in this dataset, to browse.")
    ] = None,
    trust: Trust = False,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Label new photos with a trained run."""
    command(
        as_json,
        lambda api, _: api.predict(
            dataset, *paths, run=run, abstain=abstain, into=into, trust=trust, ray=ray
        ),
    )
