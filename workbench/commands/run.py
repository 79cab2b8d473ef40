"""run: every stage in order."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, Unpack

from wastebench.command import command
from wastebench.commands.audit import Audited, audit
from wastebench.commands.clean import Cleaned, clean
from wastebench.commands.evaluate import evaluate
from wastebench.commands.ingest import Ingested, ingest
from wastebench.commands.report import Report, report
from wastebench.commands.train import Trained, train
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.splits.summary import Split
from wastebench.datasets.store.dataset import Store
from wastebench.evaluation.report.main import STEM
from wastebench.evaluation.scoring import Evaluation
from wastebench.models.prefetch import prefetch_embeddings
from wastebench.options import IngestOptions, RunOptions, SplitOptions, TrainOptions, pick
from wastebench.runs.choice import Choice, given_choices
from wastebench.runs.results import report_place
from wastebench.splits import changed, ensure_split
from wastebench.startup import database_starting

T = TypeVar("T")
OnStage = Callable[[Any], object] | None


@dataclass(frozen=True)
class Job:
    dataset: str
    run: str
    ingest: Ingested
    audit: Audited
    clean: Cleaned
    split: Split
    train: Trained
    evaluation: Evaluation
    report: Report


@command
def run(source: str | Path, *, on_stage: OnStage = None, **options: Unpack[RunOptions]) -> Job:
    """Ingest, audit, clean, split, train, evaluate and report, doing only what is out of date.

    An earlier split, or the data's own, is kept unless the options ask for another.

    Args:
        source: A folder, archive or label list, fiftyone:NAME, or "trashnet".
        on_stage: Is called with each stage's result.

    Returns:
        Each stage's result.
    """

    def done(result: T) -> T:
        if on_stage:
            on_stage(result)
        return result

    splitting = pick(SplitOptions, options)
    changed(SplitPlan.default(), splitting)
    with database_starting():
        if not options["resume"]:
            Choice(**given_choices(options)).checked()
    with prefetch_embeddings() as on_decoded:
        # The training gives the suggestions, so an earlier run is not asked first.
        reading = pick(IngestOptions, options)
        ingested = done(ingest(source, **reading, on_decoded=on_decoded, suggest=False))

    name, store = ingested.dataset, Store.open(ingested.dataset)
    report_place(store, options["out"], STEM, "")
    audited, cleaned = done(audit(name, force=options["force"])), done(clean(name))
    split = done(ensure_split(store, splitting))
    assert store.state.split is not None
    training = pick(TrainOptions, {**options, "seed": store.state.split.seed, "ray": None})
    trained = done(train(name, **training))
    evaluation = done(evaluate(name, run=trained.run))
    written = done(report(name, run=trained.run, out=options["out"]))
    return Job(name, trained.run, ingested, audited, cleaned, split, trained, evaluation, written)
