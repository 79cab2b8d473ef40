"""reproduce: a paper's experiments on a dataset of one's own. It makes no runs."""

import json
import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.home import only_one
from wastebench.datasets.items import COPY, LABEL_CONFLICT, LEAK, fingerprint, images_of
from wastebench.datasets.records import vocabulary
from wastebench.datasets.runs import LEVEL_COLUMNS
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settled
from wastebench.datasets.taxonomy.names import fold
from wastebench.evaluation.report.document import Block, Text, slug
from wastebench.evaluation.report.files import Summarised, Written, write_document
from wastebench.evaluation.report.reproduction import (
    Reproduced,
    finding_table,
    reproduction_document,
)
from wastebench.evaluation.reproduction.recipes import load_recipe
from wastebench.evaluation.reproduction.runner import Budget, Material, Reproduction
from wastebench.groups import update_groups
from wastebench.models.contract import Examples
from wastebench.models.provenance import training_digest
from wastebench.models.tuning.plans import read_seconds
from wastebench.options import ReproduceOptions
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place
from wastebench.runs.task import library_versions


@dataclass(frozen=True)
class Reproducing(Reproduced, Summarised):
    report: Written

    def summary(self) -> list[Block]:
        return [Text(f"Budget: {self.budget}."), *map(finding_table, self.findings)]


@command
def reproduce(
    paper: str | Path, name: str | None = None, **given: Unpack[ReproduceOptions]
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
    choice = Choice(**given_choices(given))
    level, classes, seed, smaller = choice.level, choice.classes, choice.seed, choice.settings
    only, trials, repeats, time = given["only"], given["trials"], given["repeats"], given["time"]
    if any(number is not None and number < 1 for number in (trials, repeats)):
        raise WastebenchError("--trials and --repeats must be 1 or more.")
    stem, recipe = load_recipe(paper)
    budget = Budget(
        smaller, trials, repeats, math.inf if time is None else read_seconds(time), only or ()
    )
    reproduction = Reproduction(recipe, budget, seed)
    store = Store.open(_only_dataset() if name is None else name)
    stem = slug(stem) or "reproduction"
    place = report_place(store, given["out"], stem, "all-reproductions")
    material = _material(store, level, classes, recipe.classes)
    root = store.folder / "reproductions"
    with only_one(root / f"{stem}.lock", "Another command is reproducing this paper. Wait for it."):
        findings = reproduction.run(material, root)

    stated = [f"{key}={value}" for key, value in smaller.items()]
    options: dict[str, object] = {"only": ",".join(only or ()), "classes": ",".join(classes or ())}
    options |= {"trials": trials, "repeats": repeats, "time": time, "seed": seed}
    options |= {"level": level} if level != "class" else {}
    words = ["wastebench", "reproduce", Path(paper).name, store.name]
    words += [word for one in stated for word in ("--set", one)]
    words += [word for key, value in options.items() if value for word in (f"--{key}", str(value))]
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


def _material(
    store: Store, level: str, chosen: Sequence[str] | None, papers: list[str] | None
) -> Material:
    with store.editing():
        update_groups(store)
        # As cleaning would leave them, whether or not it has been run, and with no split's leaks.
        items = settled(store, store.items(), None, "apply")
    column = LEVEL_COLUMNS[level]
    reason = items["excluded_reason"]
    items = items[
        (reason.isna() | reason.isin([COPY, LABEL_CONFLICT, LEAK])) & items["label"].notna()
    ]
    if (
        chosen is None
        and papers
        and set(map(fold, papers)) <= set(map(fold, items[column].dropna()))
    ):
        chosen = papers
    classes = vocabulary(items, level, chosen)
    items = items[items[column].isin(classes)].sort_values(["content_hash", "name"])
    labels = pd.Index(classes).get_indexer(items[column])
    raw = Examples(images_of(items), labels, items["shot_group"].to_numpy(str))
    clean = raw.where(~items["excluded_reason"].isin([COPY, LABEL_CONFLICT]).to_numpy())
    seen = fingerprint(items[["content_hash", column, "shot_group", "excluded_reason"]])
    return Material(classes, clean, raw, json.dumps([seen, library_versions(), training_digest()]))
