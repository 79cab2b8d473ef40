"""The commands that go beyond one run's figures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wastebench.cli.options import (
    Classes,
    Dataset,
    Epochs,
    Json,
    Level,
    OldRun,
    Out,
    Ray,
    Settings,
    Trust,
    names,
    pairs,
)
from wastebench.cli.running import command


def compare(
    dataset: Dataset,
    run: Annotated[list[str] | None, Option(help="A run; repeat it. Default: all.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Say which run is better, or that the data cannot tell."""
    command(as_json, lambda api, _: api.compare(dataset, run=run, out=out))


def robustness(
    dataset: Dataset,
    run: OldRun = None,
    sizes: Annotated[bool, Option("--sizes", help="Train it again on less data.")] = False,
    on: Annotated[
        list[str] | None, Option(metavar="NAME", help="Score it on this dataset.")
    ] = None,
    edits: Annotated[
        bool, Option("--edits", help="With --sizes or --on, do the edits too.")
    ] = False,
    most: Annotated[int, Option(help="About how many test items to edit, at most.")] = 1000,
    trust: Trust = False,
    out: Out = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Score a run on edited photos or on other data."""
    command(
        as_json,
        lambda api, _: api.robustness(
            dataset,
            run=run,
            sizes=sizes,
            on=on or (),
            edits=edits or None,
            most=most,
            trust=trust,
            out=out,
            ray=ray,
        ),
    )


def impact(
    dataset: Dataset,
    paths: Annotated[
        list[Path] | None, Argument(help="New photos. Default: the test items.")
    ] = None,
    run: OldRun = None,
    baseline: Annotated[str, Option(help="landfill or incineration.")] = "landfill",
    kitchen: Annotated[str, Option(help="composting or digestion.")] = "composting",
    factors: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your own masses or emission factors.")
    ] = None,
    trust: Trust = False,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Estimate what a run's sorting saves the environment."""
    command(
        as_json,
        lambda api, _: api.impact(
            dataset,
            *paths or (),
            run=run,
            baseline=baseline,
            kitchen=kitchen,
            factors=factors or (),
            trust=trust,
            out=out,
        ),
    )


def reproduce(
    paper: Annotated[str, Argument(help="A paper's model name, 'leaks', or a recipe file.")],
    dataset: Annotated[
        str | None, Argument(metavar="NAME", help="The dataset, if there are several.")
    ] = None,
    only: Annotated[str | None, Option(metavar="A,B", help="Train for these tables only.")] = None,
    epochs: Epochs = None,
    settings: Settings = None,
    trials: Annotated[int | None, Option(help="For each search. Default: the paper's.")] = None,
    repeats: Annotated[int | None, Option(help="Splits and seeds for each figure.")] = None,
    time: Annotated[str | None, Option(help="Begin no training after this, such as 2h.")] = None,
    level: Level = "class",
    classes: Classes = None,
    seed: Annotated[int, Option(help="Seeds the splits and the models.")] = 0,
    out: Out = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Repeat a paper's experiments, leaky and honest."""
    command(
        as_json,
        lambda api, _: api.reproduce(
            paper,
            dataset,
            only=names(only),
            epochs=epochs,
            settings=pairs(settings),
            trials=trials,
            repeats=repeats,
            time=time,
            level=level,
            classes=names(classes),
            seed=seed,
            out=out,
            ray=ray,
        ),
    )
