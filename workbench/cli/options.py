"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wastebench.datasets.errors import WastebenchError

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
Model = Annotated[
    str | None,
    Option(
        help="probe (the default), best, another name from `wastebench models`, timm:NAME, "
        "frozen:NAME, ensemble:RUN,RUN or module:Class."
    ),
]
NewRun = Annotated[str | None, Option(help="A name for the run. Default: the model's.")]
Level = Annotated[str | None, Option(help="'class' (the default), or 'major' for the four bins.")]
Balance = Annotated[str | None, Option(help="none, ros, smote or weights.")]
Augment = Annotated[
    str | None,
    Option(help="none, default, a paper's preset, patches:SIZE, or an albumentations file."),
]
Epochs = Annotated[int | None, Option(help="The most epochs for a network.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a training that was stopped.")]
Trust = Annotated[
    bool, Option("--trust", help="Let a run from a portable copy import the module that it names.")
]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Ray cluster, or auto.")
]
Classes = Annotated[str | None, Option(metavar="A,B", help="Train on these classes only.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the model.")
]


def names(typed: str | None) -> list[str] | None:
    return None if typed is None else typed.replace("\uff0c", ",").split(",")


def pairs(typed: list[str] | None, option: str = "--set") -> dict[str, Any]:
    if malformed := [pair for pair in typed or [] if "=" not in pair]:
        raise WastebenchError(f"{option} takes KEY=VALUE, not '{malformed[0]}'.")
    return dict(pair.split("=", 1) for pair in typed or [])
