"""run and demo: every stage in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from wastebench.commands.audit import Audited, audit
from wastebench.commands.clean import Cleaned, clean
from wastebench.commands.evaluate import evaluate
from wastebench.commands.ingest import Ingested, ingest
from wastebench.commands.report import Report, report, report_folder
from wastebench.commands.split import Split, ensure_split, summarise_split
from wastebench.commands.train import Options, Trained, given_options, train
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.store.dataset import Store
from wastebench.demo.messy_set import Drawn, draw_messy_set
from wastebench.evaluation.report.main import STEM
from wastebench.evaluation.scoring import Evaluation
from wastebench.models.cluster import takes_ray
from wastebench.models.prefetch import prefetch_embeddings
from wastebench.startup import database_starting

T = TypeVar("T")
OnStage = Callable[[Any], object]

DEMO_NAME = "demo"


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


@takes_ray
def run(
    source: str | Path,
    *,
    name: str | None = None,
    out: str | Path | None = None,
    format: str | None = None,
    taxonomy: str | Path | None = None,
    images: str | Path | None = None,
    label_field: str | None = None,
    add: bool = False,
    ratio: str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    group_by: str | None = None,
    hold_out: str | None = None,
    model: str | None = None,
    run: str | None = None,
    level: str | None = None,
    classes: Sequence[str] | None = None,
    balance: str | None = None,
    augment: str | Path | None = None,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    on_stage: OnStage | None = None,
    ray: str | None = None,
) -> Job:
    """Ingest, audit, clean, split, train, evaluate and report, doing only what is out of date.

    The options are those of `ingest`, `split` and `train`. Without split options, an earlier
    split or the data's own is kept. `on_stage` is called with each stage's result.
    """
    plan = None
    if any(option is not None for option in (ratio, folds, seed, group_by, hold_out)):
        plan = SplitPlan.from_options(
            ratio=ratio, folds=folds, seed=seed or 0, group_by=group_by, hold_out=hold_out
        )
    given = given_options(
        {"model": model, "run": run, "level": level, "classes": classes},
        {"balance": balance, "augment": augment, "epochs": epochs},
        settings,
    )
    with database_starting():
        if not resume:
            Options(**given).checked()
    with prefetch_embeddings() as on_decoded:
        ingested = ingest(
            source,
            name=name,
            format=format,
            taxonomy=taxonomy,
            images=images,
            label_field=label_field,
            add=add,
            on_decoded=on_decoded,
        )
    return _after_ingest(ingested, plan, given | {"resume": resume}, out, on_stage)


def demo(*, out: str | Path | None = None, on_stage: OnStage | None = None) -> Job:
    """Draw a small messy set of pictures, and run the whole job on it as the dataset "demo"."""
    earlier = Store.find(DEMO_NAME)
    if earlier and any(source.name != Drawn.SOURCE_NAME for source in earlier.state.sources):
        raise WastebenchError(
            f"A dataset of your own is named '{DEMO_NAME}', and the demo would overwrite it. "
            "Rename or delete it first."
        )
    drawn = draw_messy_set(data_folder(Drawn.SOURCE_NAME))
    if on_stage:
        on_stage(drawn)
    if earlier and any(source.origin != str(drawn.folder) for source in earlier.state.sources):
        earlier.delete()  # It was drawn under another WASTEBENCH_HOME.
    return _after_ingest(ingest(drawn.folder, name=DEMO_NAME), None, {}, out, on_stage)


def _after_ingest(
    ingested: Ingested,
    asked: SplitPlan | None,
    training: Mapping[str, Any],
    out: str | Path | None,
    on_stage: OnStage | None,
) -> Job:
    def done(result: T) -> T:
        if on_stage:
            on_stage(result)
        return result

    name = done(ingested).dataset
    store = Store.open(name)
    folder = None if out is None else report_folder(store, out, STEM, "")
    audited, cleaned = done(audit(name)), done(clean(name))
    plan, items = ensure_split(store, asked)
    split = done(summarise_split(store, plan, items))
    trained = done(train(name, **training, seed=plan.seed))
    evaluation = done(evaluate(name, run=trained.run))
    written = done(report(name, run=trained.run, out=folder))
    return Job(name, trained.run, ingested, audited, cleaned, split, trained, evaluation, written)
