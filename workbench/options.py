"""Every command's options, each declared once with its type, default and help.

A command takes one of these dictionaries as its keyword arguments, and the command line is built
from the same one. This module imports nothing heavy, so that `--help` is instant.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    """How an option is described and typed.

    Args:
        help: What it does, for `--help`, the docstrings and the manual.
        metavar: What stands for its value on the command line.
        default: Its value when it is not given.
        flag: Its spelling on the command line, if that is not its name.
        typed: How a list or a mapping is typed: as A,B, as the option repeated, or as KEY=VALUE.
    """

    help: str
    metavar: str | None = None
    default: Any = None
    flag: str | None = None
    typed: Literal["commas", "repeated", "pairs"] | None = None


@cache
def declared(group: type) -> dict[str, tuple[Any, Option]]:
    """The type and the description of each option in a group."""
    hints = get_type_hints(group, include_extras=True)
    return {name: (get_args(hint)[0], get_args(hint)[1]) for name, hint in hints.items()}


def pick(group: type[T], options: Mapping[str, Any]) -> T:
    """Those of `options` that belong to a smaller group."""
    return {name: options.get(name) for name in declared(group)}  # type: ignore[arg-type,return-value]


def _switch(help: str) -> Option:
    return Option(help, default=False)


Place = str | Path | None
Names = Sequence[str] | None
Several = Sequence[str] | str | None


class OldRun(TypedDict, total=False):
    run: Annotated[str | None, Option("The run. Default: the latest.")]


class Out(TypedDict, total=False):
    out: Annotated[Place, Option("The folder for the report.", "DIR")]


class Ray(TypedDict, total=False):
    ray: Annotated[str | None, Option("Spread the work over this Ray cluster, or auto.", "ADDRESS")]


class Trust(TypedDict, total=False):
    trust: Annotated[
        bool, _switch("Let a run from a portable copy import the module that it names.")
    ]


class Force(TypedDict, total=False):
    force: Annotated[bool, _switch("Do again what would be reused.")]


class Seed(TypedDict, total=False):
    seed: Annotated[int | None, Option("Seeds every random choice. Default: 0, or the split's.")]


class Labels(TypedDict, total=False):
    level: Annotated[str | None, Option("'class' (the default), or 'major' for the bins.")]
    classes: Annotated[Names, Option("Use these classes only.", "A,B", typed="commas")]


class Budget(TypedDict, total=False):
    epochs: Annotated[int | None, Option("The most epochs for a network.")]
    settings: Annotated[
        Mapping[str, Any] | None,
        Option("Change a setting of the model.", "KEY=VALUE", flag="--set", typed="pairs"),
    ]


class Search(TypedDict, total=False):
    trials: Annotated[int | None, Option("The trials in each search.")]
    repeats: Annotated[int | None, Option("How often to repeat each search or training.")]
    time: Annotated[str | float | None, Option("Begin nothing after this, such as 10m or 2h.")]


class Augment(TypedDict, total=False):
    augment: Annotated[
        Place, Option("none, default, a paper's preset, patches:SIZE, or an albumentations file.")
    ]


class Model(Labels, Seed, Budget, Augment, total=False):
    model: Annotated[
        str | None,
        Option(
            "probe (the default), best, another name from `wastebench models`, timm:NAME, "
            "frozen:NAME, ensemble:RUN,RUN or module:Class."
        ),
    ]


class ModelOptions(Model, total=False):
    balance: Annotated[str | None, Option("none, ros, smote or weights.")]


class IngestOptions(TypedDict, total=False):
    name: Annotated[str | None, Option("The dataset's name. Default: the source's.")]
    format: Annotated[
        str | None, Option("Read the source as this format, such as folders or coco.")
    ]
    taxonomy: Annotated[
        Place,
        Option("Rename, merge or drop classes, or set bins: a file, english or chinese.", "TABLE"),
    ]
    images: Annotated[Place, Option("Where the photos are, if not with the annotations.", "DIR")]
    label_field: Annotated[str | None, Option("The column or field that holds the labels.")]
    add: Annotated[bool, _switch("Add this source to a dataset that has another.")]


class TaxonomyOptions(TypedDict, total=False):
    reset: Annotated[bool, _switch("First forget every earlier table.")]
    hazardous: Annotated[
        Several, Option("The bins that are hazardous, or none.", "A,B", typed="commas")
    ]
    treatments: Annotated[
        Mapping[str, str] | None,
        Option(
            "For `impact`: recycling, composting, digestion, landfill or incineration.",
            "BIN=TREATMENT",
            flag="--treatment",
            typed="pairs",
        ),
    ]


class AuditOptions(Force, Ray, total=False):
    suggest: Annotated[bool, _switch("Suggest labels for unlabelled items, with SigLIP.")]
    classes: Annotated[
        Names, Option("The classes to suggest. Default: the dataset's.", "A,B", typed="commas")
    ]


class CleanOptions(TypedDict, total=False):
    dry_run: Annotated[bool, _switch("Only say what would change.")]
    undo: Annotated[bool, _switch("Bring back what cleaning set aside.")]


class ReviewOptions(TypedDict, total=False):
    label: Annotated[str | None, Option("The class, for the decision relabel.")]
    issue: Annotated[str | None, Option("Decide on the items with this finding.", "KIND")]
    above: Annotated[
        float | None, Option("Only those whose finding is this strong or more, from 0 to 1.", "X")
    ]
    undo: Annotated[
        bool | int, _switch("Take back the last command's decisions, or the last COUNT decisions.")
    ]
    list: Annotated[bool, _switch("List the decisions, oldest first.")]


class PickOptions(TypedDict, total=False):
    count: Annotated[
        int | None, Option("How many. Default: 40, or with --test a fifth, up to 200.", "K")
    ]
    test: Annotated[bool, _switch("Draw the site's test and validation items, at random.")]
    out: Annotated[Place, Option("Also write a sheet to fill in, for `review`.", "FILE.csv")]


class SplitOptions(Seed, total=False):
    ratio: Annotated[str | None, Option("Such as 8:2. At first, 70/15/15.")]
    folds: Annotated[int | None, Option("Cross-validate over K folds instead.", "K")]
    group_by: Annotated[
        str | None,
        Option(
            "Keep together the items with one folder, source, day or other value; or none.", "FIELD"
        ),
    ]
    hold_out: Annotated[str | None, Option("Test on these items; or none.", "FIELD=VALUE")]
    given: Annotated[bool, _switch("Use the split that came with the data.")]
    from_file: Annotated[
        Place, Option("Restore the split in this exported table or folder.", "FILE", flag="--from")
    ]


class PreviewOptions(Augment, Seed, total=False):
    out: Annotated[Place, Option("Where to write it.", "FILE.png")]


class NewRun(TypedDict, total=False):
    run: Annotated[str | None, Option("A name for the run. Default: the model's or the file's.")]


class TrainOptions(ModelOptions, NewRun, Force, Ray, total=False):
    resume: Annotated[bool, _switch("Go on with a training that was stopped.")]


class RunOptions(IngestOptions, SplitOptions, TrainOptions, Out, total=False):
    pass


class TuneOptions(ModelOptions, Search, Out, Ray, total=False):
    space: Annotated[
        Names,
        Option(
            "LOW..HIGH, LOW..HIGH:log or A,B,C. Default: the model's.",
            "KEY=RANGE",
            typed="repeated",
        ),
    ]
    optimizers: Annotated[
        Sequence[str],
        Option(
            "mbwo, gwo, woa, eo, soa, random, tpe, or all.",
            "A,B",
            ("tpe",),
            "--optimizer",
            "commas",
        ),
    ]
    population: Annotated[int | None, Option("A swarm's size. Default: 10 or 30.")]
    weight: Annotated[float, Option("Sensitivity's share of the fitness.", default=0.5)]
    sweep: Annotated[bool, _switch("Vary one setting at a time instead.")]
    prune: Annotated[
        bool, Option("Stop poor trials early.", default=True, flag="--prune/--no-prune")
    ]
    estimate_only: Annotated[
        bool, Option("Only say how long it would take.", default=False, flag="--estimate")
    ]


class ImportOptions(NewRun, Labels, total=False):
    column: Annotated[str | None, Option("The column with the predicted class.")]


class BrowseOptions(TypedDict, total=False):
    run: Annotated[Several, Option("The run, or two to see where they disagree.", typed="repeated")]
    confusion: Annotated[str | None, Option("Show the mistakes between two classes.", "A:B")]
    issue: Annotated[str | None, Option("Review a finding: copy, label, off_topic ...", "KIND")]
    find: Annotated[str | None, Option("Sort by a description, in English or Chinese.", "TEXT")]
    port: Annotated[int | None, Option("Default: 5151, or any free port.")]
    open_browser: Annotated[bool, Option("Open a browser.", default=True, flag="--open/--no-open")]


class CompareOptions(Out, total=False):
    run: Annotated[Several, Option("A run. Repeat it to compare several.", typed="repeated")]


class ReportOptions(CompareOptions, total=False):
    confusion: Annotated[
        Several, Option("Look closely at these mistakes.", "A:B", typed="repeated")
    ]
    explain: Annotated[Several, Option("Look closely at this photo.", "PHOTO", typed="repeated")]


class BalancingOptions(Model, Out, Ray, total=False):
    seeds: Annotated[int, Option("How many seeds to try, counting from --seed.", "N", default=3)]


class Matched(TypedDict, total=False):
    taxonomy: Annotated[
        Place, Option("With --on, a table that matches the two datasets' classes.", "TABLE")
    ]


class EvaluateOptions(OldRun, Matched, Trust, total=False):
    on: Annotated[str | None, Option("Score it on this other dataset instead.", "NAME")]
    min_accuracy: Annotated[
        float | str | None,
        Option("A gate, such as 90%, for the accuracy's lower bound. If it fails: status 3.", "X"),
    ]
    min_recall: Annotated[
        Mapping[str, float | str] | None,
        Option("The same for a class's recall.", "CLASS=X", flag="--min-recall", typed="pairs"),
    ]


class RobustnessOptions(OldRun, Matched, Trust, Out, Ray, total=False):
    sizes: Annotated[bool, _switch("Train it again on less data.")]
    on: Annotated[Several, Option("Score it on this other dataset.", "NAME", typed="repeated")]
    edits: Annotated[bool | None, Option("With --sizes or --on, do the edits too.")]
    most: Annotated[int, Option("About how many test items to edit, at most.", default=1000)]


class ImpactOptions(OldRun, Trust, Out, total=False):
    baseline: Annotated[str, Option("landfill or incineration.", default="landfill")]
    kitchen: Annotated[str, Option("composting or digestion.", default="composting")]
    factors: Annotated[
        Sequence[str | Path] | Place,
        Option("A CSV file of your own masses or emission factors.", "FILE", typed="repeated"),
    ]


class ReproduceOptions(Labels, Seed, Budget, Search, Out, Ray, total=False):
    only: Annotated[Names, Option("Train for these tables only.", "A,B", typed="commas")]


class PredictorOptions(OldRun, Trust, total=False):
    abstain: Annotated[
        float | str | None,
        Option("Answer only where held-out items support this accuracy, such as 99%.", "ACCURACY"),
    ]


class PredictOptions(PredictorOptions, Ray, total=False):
    into: Annotated[str | None, Option("Keep the answers in this dataset, to browse.", "NAME")]


class ExportOptions(Trust, total=False):
    format: Annotated[str | None, Option("For a folder: folders (default), voc, coco or portable.")]
    level: Annotated[str | None, Option("'class' (the default), or 'major' for a folder a bin.")]
    run: Annotated[str | None, Option("For ONNX, the run. Default: the latest.")]
    int8: Annotated[bool, _switch("For ONNX, store the weights in 8 bits: a quarter of the size.")]
    abstain: Annotated[
        float | str | None,
        Option("For ONNX, answer only where held-out items support this accuracy.", "ACCURACY"),
    ]


class CreditOptions(TypedDict, total=False):
    authors: Annotated[str | None, Option("Who made the source.", "NAMES")]
    licence: Annotated[
        str | None, Option("Its licence, such as MIT or CC BY 4.0.", flag="--licence --license")
    ]
    link: Annotated[str | None, Option("Where it is published.", "URL")]


class DeleteOptions(TypedDict, total=False):
    run: Annotated[str | None, Option("Delete only this run.")]
    source: Annotated[
        Place, Option("Remove only this source, by its name or its path. It can be added again.")
    ]
    unfinished: Annotated[bool, _switch("Delete only the unfinished trainings.")]


def as_list(given: Sequence[Any] | Path | None) -> list[Any]:
    """The values of an option that may be given once or several times."""
    return [given] if isinstance(given, str | Path) else list(() if given is None else given)
