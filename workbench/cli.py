"""The command line. It parses, calls the API and prints.

The API takes seconds to import, so that waits until a command runs and `--help` stays instant.
"""

import gc
import io
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from wastebench.datasets.errors import WastebenchError

app = typer.Typer(
    help="From a folder of waste photos to a clean dataset, a classifier and an honest report.",
    epilog="Start with `wastebench demo`, or `wastebench run FOLDER`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Dataset = Annotated[str, Argument(metavar="NAME", help="The dataset.")]
Source = Annotated[
    str, Argument(help="A folder, archive or label list, fiftyone:NAME, or 'trashnet'.")
]
Format = Annotated[
    str | None, Option(help="folders, flat, voc, coco, yolo, huawei-2019, list or fiftyone.")
]
Taxonomy = Annotated[
    str | None,
    Option(metavar="TABLE", help="Rename, merge or drop classes: a file, english or chinese."),
]
Images = Annotated[
    str | None, Option(metavar="DIR", help="Where the photos are, if not with the annotations.")
]
LabelField = Annotated[
    str | None, Option(help="The column or FiftyOne field that holds the labels.")
]
Add = Annotated[bool, Option("--add", help="Add this source to a dataset that has another.")]
NewName = Annotated[str | None, Option(help="The dataset's name. Default: the source's.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document instead of text.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for the report.")]
OldRun = Annotated[str | None, Option(help="The run. Default: the latest.")]
Ratio = Annotated[str | None, Option(help="Such as 8:2. Default: 70/15/15.")]
Folds = Annotated[int | None, Option(metavar="K", help="Cross-validate over K folds instead.")]
GroupBy = Annotated[
    str | None,
    Option(metavar="FIELD", help="Keep together items with one folder, source, day or camera."),
]
HoldOut = Annotated[str | None, Option(metavar="FIELD=VALUE", help="Test on these items.")]
Model = Annotated[str, Option(help="A name from `wastebench models`, or module:Class.")]
NewRun = Annotated[str | None, Option(help="A name for the run. Default: the model's.")]
Level = Annotated[str, Option(help="'class', or 'major' for the four bins.")]
Classes = Annotated[str | None, Option(metavar="A,B", help="Train on these classes only.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the model.")
]


@app.command()
def demo(out: Out = None, as_json: Json = False) -> None:
    """Run the whole job on a small set of drawn pictures."""
    _command(as_json, lambda api, show: api.demo(out=out, on_stage=show))


@app.command()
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
    model: Model = "probe",
    run: NewRun = None,
    level: Level = "class",
    classes: Classes = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Ingest, audit, clean, split, train, evaluate and report."""
    _command(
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
            **_training(model, run, level, classes, settings),
        ),
    )


@app.command()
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
    _command(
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


@app.command()
def taxonomy(
    dataset: Dataset,
    table: Annotated[
        str | None, Argument(help="A from,to,bin,drop file, english or chinese.")
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Forget every earlier table.")] = False,
    as_json: Json = False,
) -> None:
    """List the classes, or rename, merge and drop them."""
    _command(as_json, lambda api, _: api.taxonomy(dataset, table, reset=reset))


@app.command()
def relink(
    dataset: Dataset,
    folder: Annotated[Path, Argument(help="Where the photos are now.")],
    as_json: Json = False,
) -> None:
    """Find a dataset's photos again after they have moved."""
    _command(as_json, lambda api, _: api.relink(dataset, folder))


@app.command()
def audit(
    dataset: Dataset,
    suggest: Annotated[
        bool, Option("--suggest", help="Suggest labels for unlabelled items, with SigLIP.")
    ] = False,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="The classes to suggest. Default: the dataset's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find copies, wrong labels, off-topic and poor images."""
    _command(as_json, lambda api, _: api.audit(dataset, suggest=suggest, classes=_names(classes)))


@app.command()
def clean(
    dataset: Dataset,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would change.")] = False,
    undo: Annotated[bool, Option("--undo", help="Bring back what cleaning set aside.")] = False,
    as_json: Json = False,
) -> None:
    """Set aside redundant and conflicting copies."""
    _command(as_json, lambda api, _: api.clean(dataset, dry_run=dry_run, undo=undo))


@app.command()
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
    _command(
        as_json,
        lambda api, _: api.split(
            dataset, ratio=ratio, folds=folds, seed=seed, group_by=group_by, hold_out=hold_out
        ),
    )


@app.command()
def train(
    dataset: Dataset,
    model: Model = "probe",
    run: NewRun = None,
    level: Level = "class",
    classes: Classes = None,
    seed: Annotated[int, Option(help="Seeds the model.")] = 0,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Train a model and write its predictions back."""
    _command(
        as_json,
        lambda api, _: api.train(
            dataset, seed=seed, **_training(model, run, level, classes, settings)
        ),
    )


@app.command()
def evaluate(dataset: Dataset, run: OldRun = None, as_json: Json = False) -> None:
    """Score a run on the items that it held out."""
    _command(as_json, lambda api, _: api.evaluate(dataset, run=run))


@app.command()
def browse(
    dataset: Dataset,
    run: OldRun = None,
    confusion: Annotated[
        str | None, Option(metavar="A:B", help="Show the mistakes between two classes.")
    ] = None,
    issue: Annotated[
        str | None,
        Option(metavar="KIND", help="Review a finding: copy, label, off_topic, blurry ..."),
    ] = None,
    port: Annotated[int | None, Option(help="Default: 5151, or any free port.")] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
    as_json: Json = False,
) -> None:
    """Look at mistakes and findings in the FiftyOne App."""
    browsing = _command(
        as_json,
        lambda api, _: api.browse(
            dataset, run=run, confusion=confusion, issue=issue, port=port, open_browser=not no_open
        ),
    )
    with browsing, suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


@app.command()
def report(dataset: Dataset, run: OldRun = None, out: Out = None, as_json: Json = False) -> None:
    """Write a run's report as HTML, JSON and Markdown."""
    _command(as_json, lambda api, _: api.report(dataset, run=run, out=out))


@app.command()
def export(
    dataset: Dataset,
    path: Annotated[Path, Argument(help="A .parquet or .csv file, or a new folder.")],
    format: Annotated[
        str | None, Option(help="For a folder: folders (default), voc, coco or portable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a table, training data, or a portable copy."""
    _command(as_json, lambda api, _: api.export(dataset, path, format=format))


@app.command()
def predict(
    dataset: Dataset,
    paths: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    run: OldRun = None,
    as_json: Json = False,
) -> None:
    """Label new photos with a trained run."""
    _command(as_json, lambda api, _: api.predict(dataset, *paths, run=run))


@app.command("list")
def list_datasets(as_json: Json = False) -> None:
    """List the datasets and their runs."""
    _command(as_json, lambda api, _: api.list_datasets())


@app.command("models")
def list_models(as_json: Json = False) -> None:
    """List the models that can be trained."""
    _command(as_json, lambda api, _: api.list_models())


@app.command()
def delete(
    dataset: Dataset,
    run: Annotated[str | None, Option(help="Delete only this run.")] = None,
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
        with suppress(typer.Abort):
            if yes or typer.confirm(f"Delete {what}?", err=True):
                return api.delete(dataset, run=run)
        raise WastebenchError("Nothing was deleted. Answer y, or pass --yes.")

    _command(as_json, confirmed)


def _names(typed: str | None) -> list[str] | None:
    return None if typed is None else typed.replace("\uff0c", ",").split(",")


def _training(
    model: str, run: str | None, level: str, classes: str | None, settings: list[str] | None
) -> dict[str, Any]:
    if malformed := [setting for setting in settings or [] if "=" not in setting]:
        raise WastebenchError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    return {
        "model": model,
        "run": run,
        "level": level,
        "classes": _names(classes),
        "settings": dict(setting.split("=", 1) for setting in settings or []),
    }


def _command(as_json: bool, call: Callable[[Any, Callable[[object], None]], Any]) -> Any:
    """Run `call` with the API and a way to show a stage's result, then print what it returns."""
    output = sys.stdout
    # Libraries log to standard output, which is for our result alone.
    with redirect_stdout(sys.stderr):
        # The libraries make millions of lasting objects as they load, which need no collecting.
        gc.disable()
        from wastebench.terminal import Terminal

        gc.freeze()
        gc.enable()
        terminal = Terminal(output, as_json=as_json)
        try:
            result = call(import_module("wastebench.api"), terminal.show_stage)
        except (WastebenchError, OSError) as error:
            terminal.show_error(error)
            raise typer.Exit(1) from error
        terminal.show(result)
        gc.freeze()
        return result


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="wastebench")
