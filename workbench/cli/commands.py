"""The commands, in the order of `--help`. Their options are declared in `wastebench.options`."""

import signal
import time
from contextlib import suppress
from typing import Any

import typer

from wastebench import options
from wastebench.cli.parsing import Argument, build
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

GATE_FAILED = 3
NAME = Argument("NAME", "The dataset.")
SOURCE = Argument("SOURCE", "A folder, archive or label list, fiftyone:NAME, or 'trashnet'.")


def _add(name: str, help: str, group: type | None, *arguments: Argument, **hooks: Any) -> None:
    function = hooks.pop("function", name.replace("-", "_"))
    app.command(name, help=help)(build(function, arguments, group, **hooks))


def _review(api: Any, name: str, word: str | None, *photos: str, **given: Any) -> Any:
    """The word after the name is a count after --undo, a decision on some items, or else a file."""
    if given["undo"] and word is not None:
        if not word.isdecimal() or int(word) < 1:
            raise WastebenchError(f"--undo takes a number of decisions, not '{word}'.")
        return api.review(name, photos or None, **given | {"undo": int(word)})
    if photos or given["issue"]:
        return api.review(name, photos or None, word, **given)
    return api.review(name, word, **given)


def _serve(browsing: Any) -> None:
    # Here Ctrl-C is the usual way to end, and no interruption.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with browsing, suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


def _exit_by_gates(evaluation: Any) -> None:
    if not evaluation.passed:
        raise typer.Exit(GATE_FAILED)


def _delete(api: Any, name: str, yes: bool, **given: Any) -> Any:
    items = api.describe_dataset(name).items
    what = f"'{name}' with its {items:,} items, their decisions and its runs"
    if given["unfinished"]:
        what = f"the unfinished trainings of '{name}'"
    elif given["run"]:
        what = f"run '{given['run']}' of '{name}'"
    elif given["source"] is not None:
        what = f"the source '{given['source']}' from '{name}'"
    with suppress(typer.Abort):
        if yes or typer.confirm(f"Delete {what}?", err=True):
            return api.delete(name, **given)
    raise WastebenchError("Nothing was deleted. Answer y, or pass --yes.")


_add("demo", "Run the whole job on a small set of drawn pictures.", options.Out)
_add("run", "Do the whole job, from photos to a report.", options.RunOptions, SOURCE)
_add("ingest", "Read photos into a dataset, or bring it up to date.", options.IngestOptions, SOURCE)
_add(
    "taxonomy",
    "List, rename, merge or drop classes, and set their bins.",
    options.TaxonomyOptions,
    NAME,
    Argument("TABLE", "A from,to,bin,drop file, english or chinese.", "?"),
)
_add(
    "relink",
    "Find a dataset's photos again after they have moved.",
    None,
    NAME,
    Argument("FOLDER", "Where the photos are now."),
)
_add("audit", "Find copies, wrong labels, off-topic and poor images.", options.AuditOptions, NAME)
_add("clean", "Set aside redundant and conflicting copies.", options.CleanOptions, NAME)
_add(
    "review",
    "Make, list or take back decisions on items.",
    options.ReviewOptions,
    NAME,
    Argument(
        "FILE|DECISION|COUNT",
        "A table with the columns path and decision; or keep, set-aside, accept, relabel or "
        "forget; or the count for --undo.",
        "?",
    ),
    Argument("PHOTO", "The items that the decision is on, unless --issue chooses them.", "*"),
    around=_review,
)
_add("pick", "Choose which of your own photos to label next.", options.PickOptions, NAME)
_add("split", "Make a new grouped, stratified split.", options.SplitOptions, NAME)
_add(
    "credit",
    "State or list the sources' authors and licences.",
    options.CreditOptions,
    NAME,
    Argument("SOURCE", "The source's name, if there are several.", "?"),
)
_add("card", "Describe the dataset, as HTML and for Hugging Face.", options.Out, NAME)
_add("preview", "Draw a sheet that shows what an augmentation does.", options.PreviewOptions, NAME)
_add("train", "Train a model and write its predictions back.", options.TrainOptions, NAME)
_add("tune", "Search for a model's best settings.", options.TuneOptions, NAME)
_add(
    "import-predictions",
    "Make a run of predictions from elsewhere.",
    options.ImportOptions,
    NAME,
    Argument("FILE", "A CSV or Parquet file with a row for each test item."),
)
_add(
    "evaluate",
    "Score a run on the items that it held out, or on another dataset.",
    options.EvaluateOptions,
    NAME,
    after=_exit_by_gates,
)
_add(
    "browse", "Look at mistakes and findings in the App.", options.BrowseOptions, NAME, after=_serve
)
_add("report", "Write a report as HTML, JSON and Markdown.", options.ReportOptions, NAME)
_add(
    "compare",
    "Say which run is better, or that the data cannot tell.",
    options.CompareOptions,
    NAME,
)
_add(
    "balancing",
    "Say whether class weights, ROS or SMOTE help.",
    options.BalancingOptions,
    NAME,
)
_add(
    "robustness", "Score a run on edited photos or on other data.", options.RobustnessOptions, NAME
)
_add(
    "impact",
    "Estimate what a run's sorting saves the environment.",
    options.ImpactOptions,
    NAME,
    Argument("PATH", "New photos. Default: the test items.", "*"),
)
_add(
    "reproduce",
    "Repeat a paper's experiments, leaky and honest.",
    options.ReproduceOptions,
    Argument("PAPER", "A paper's model name, 'leaks', or a recipe file."),
    Argument("NAME", "The dataset, if there are several.", "?"),
)
_add(
    "predict",
    "Label new photos with a trained run.",
    options.PredictOptions,
    NAME,
    Argument("PATH", "Image files, or folders of them.", "+"),
)
_add(
    "export",
    "Write a table, training data, ONNX or a full copy.",
    options.ExportOptions,
    NAME,
    Argument("PATH", "A .parquet, .csv or .onnx file, or a new folder."),
)
_add(
    "delete",
    "Delete a dataset, a run or a source. The photos are not touched.",
    options.DeleteOptions,
    NAME,
    around=_delete,
    extras={"yes": (bool, options.Option("Do not ask first.", default=False, flag="--yes -y"))},
)
_add("list", "List the datasets and their runs.", None, function="list_datasets")
_add(
    "models",
    "List the models that can be trained.",
    None,
    Argument("MODEL", "Show this model's settings.", "?"),
    function="list_models",
)
