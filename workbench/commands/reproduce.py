"""reproduce: a paper's experiments on a dataset of one's own. It makes no runs."""

import math
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import only_one
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settled
from wastebench.evaluation.report.document import Block, Text, slug
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.reproduction import (
    Reproduced,
    finding_table,
    reproduction_document,
)
from wastebench.evaluation.reproduction.material import material_of
from wastebench.evaluation.reproduction.recipes import load_recipe
from wastebench.evaluation.reproduction.runner import Budget, Reproduction
from wastebench.groups import update_groups
from wastebench.models.tuning.plans import read_seconds
from wastebench.options import ReproduceOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place


@dataclass(frozen=True)
class Reproducing(Reproduced, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        return [Text(f"Budget: {self.budget}."), *map(finding_table, self.findings)]


@command
def reproduce(
    paper: str | Path, name: str | None = None, **options: Unpack[ReproduceOptions]
) -> Reproducing:
    """Repeat a paper's experiments, under its own protocol and the honest one.

    `epochs`, `settings` and `trials` shrink the paper's budget. The same call again goes on from
    where it stopped.

    Args:
        paper: A built-in recipe's name, or a YAML file.
        name: The dataset, if there are several.

    Returns:
        Each table of results, and the report's paths.
    """
    choice = Choice(**given_choices(options))
    only, trials, repeats, time = (
        options["only"],
        options["trials"],
        options["repeats"],
        options["time"],
    )
    if any(number is not None and number < 1 for number in (trials, repeats)):
        raise WastebenchError("--trials and --repeats must be 1 or more.")
    stem, recipe = load_recipe(paper)
    budget = Budget(
        choice.settings,
        trials,
        repeats,
        math.inf if time is None else read_seconds(time),
        only or (),
    )
    reproduction = Reproduction(recipe, budget, choice.seed)
    store = Store.open(_only_dataset() if name is None else name)
    stem = slug(stem) or "reproduction"
    place = report_place(store, options["out"], stem, "all-reproductions")
    with store.editing():
        update_groups(store)
        # As cleaning would leave them, whether or not it has been run, and with no split's leaks.
        items = settled(store, store.items(), None, "apply")
    material = material_of(items, choice.level, choice.classes, recipe.classes)
    root = store.folder / "reproductions"
    with only_one(root / f"{stem}.lock", "Another command is reproducing this paper. Wait for it."):
        findings = reproduction.run(material, root)

    typed = {"only": ",".join(only or ()), "trials": trials, "repeats": repeats, "time": time}
    words = ["wastebench", "reproduce", Path(paper).name, store.name, *choice.as_words()]
    words += [word for key, value in typed.items() if value for word in (f"--{key}", str(value))]
    stated = [f"{key}={value}" for key, value in choice.settings.items()]
    stated += [f"{trials} trials"] if trials else []
    found = Reproduced(
        dataset=store.name,
        recipe=stem,
        title=recipe.title,
        classes=material.classes,
        ratio=recipe.ratio,
        protocol=dict(recipe.protocol),
        budget=f"{listing(stated)}, in place of the recipe's own" if stated else "the recipe's own",
        command=shlex.join(words),
        findings=findings,
    )
    return Reproducing(
        **vars(found), report=write_document(reproduction_document(found), found, place)
    )


def _only_dataset() -> str:
    names = Store.names()
    if len(names) != 1:
        known = f"one of {listing(names)}" if names else "one that `wastebench ingest` has made"
        raise WastebenchError(f"Name the dataset after the paper: {known}.")
    return names[0]
