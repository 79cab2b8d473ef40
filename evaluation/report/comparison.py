"""The report on several runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.comparison import Comparison, Scored
from wastebench.evaluation.formats import (
    decimal,
    describe_point,
    duration,
    interval,
    percent,
    shown_settings,
)
from wastebench.evaluation.report.differences import (
    ABSENT,
    conclusion,
    difference_tables,
    of_columns,
    spread_cell,
)
from wastebench.evaluation.report.document import (
    Block,
    Document,
    Figure,
    Headline,
    Photos,
    Section,
    Table,
    Text,
)
from wastebench.evaluation.report.ordering import shown_order
from wastebench.evaluation.report.plots import COLOURS, interval_plot, plotting
from wastebench.evaluation.report.sections.classes import CLASS_FIGURES
from wastebench.evaluation.report.thumbnails import thumbnails

_SHOWN = 18


def comparison_document(comparison: Comparison, scored: Sequence[Scored]) -> Document:
    by_name = {one.run.name: one for one in scored}
    ranked, best = [by_name[entry.run] for entry in comparison.runs], comparison.runs[0]
    return Document(
        f"Comparison of {len(ranked)} runs",
        comparison.dataset,
        [Text(conclusion(comparison)), *(Text(note, "note") for note in comparison.notes)],
        [
            Section(
                "results",
                "Results",
                [
                    Figure(
                        "accuracy",
                        interval_plot({one.run: one.evaluation for one in comparison.runs}),
                    ),
                    summary_table(comparison),
                    _means(comparison),
                ],
            ),
            Section(
                "differences",
                "Differences",
                [*difference_tables(comparison), *_disagreements(ranked)],
            ),
            Section(
                "by-class",
                "Classes",
                [_by_class(comparison, title) for title in list(CLASS_FIGURES)[:3]],
            ),
            Section("training", "Cost and training", [*_cost(comparison), *_curves(ranked)]),
            Section("method", "Method", [_models(ranked)]),
        ],
        [
            Headline(
                percent(best.evaluation.accuracy),
                f"accuracy of {best.run}",
                f"95% interval {interval(best.evaluation.accuracy_interval)}",
            ),
            Headline(percent(best.evaluation.baseline), "by guessing", "always the largest class"),
            Headline(f"{best.evaluation.count:,}", "test items", ranked[0].run.split.describe()),
        ],
    )


def summary_table(comparison: Comparison) -> Table:
    entries = comparison.runs
    columns = {
        "Run": [one.run for one in entries],
        "Items": [f"{one.evaluation.count:,}" for one in entries],
        "Accuracy": [percent(one.evaluation.accuracy) for one in entries],
        "95% interval": [interval(one.evaluation.accuracy_interval) for one in entries],
        "Largest class": [percent(one.evaluation.baseline) for one in entries],
        "Macro F1": [percent(one.evaluation.macro_f1) for one in entries],
        "Its interval": [interval(one.evaluation.macro_f1_interval) for one in entries],
        "Log loss": [decimal(one.evaluation.log_loss) for one in entries],
        "Over folds": [spread_cell(one.over_folds) for one in entries],
        "Over seeds": [spread_cell(one.over_seeds) for one in entries],
    }
    return of_columns("summary", "Accuracy", columns)


def _means(comparison: Comparison) -> Table:
    rows = [
        [
            one.run,
            kind,
            *(
                percent(getattr(one.evaluation, f"{kind}_{name}"))
                for name in CLASS_FIGURES.values()
            ),
        ]
        for kind in ("macro", "weighted")
        for one in comparison.runs
    ]
    titles = ["Sensitivity" if title == "Recall" else title for title in CLASS_FIGURES]
    note = "Sensitivity is recall. Specificity and AUC set each class against the rest."
    return Table("means", "Means over the classes", ["Run", "Mean", *titles], rows, note, left=2)


def _by_class(comparison: Comparison, title: str) -> Table:
    alike = list(zip(*(entry.evaluation.per_class for entry in comparison.runs), strict=True))
    rows = [
        [
            same[0].name,
            f"{same[0].count:,}",
            *(percent(getattr(one, CLASS_FIGURES[title])) for one in same),
        ]
        for same in (alike[at] for at in shown_order(comparison.runs[0].evaluation))
    ]
    header = ["Class", "Items", *(entry.run for entry in comparison.runs)]
    return Table(CLASS_FIGURES[title], f"{title} by class", header, rows)


def _cost(comparison: Comparison) -> list[Table]:
    def column(figure: str, show: Callable[[Any], str]) -> list[str]:
        values = (getattr(entry, figure) for entry in comparison.runs)
        return [ABSENT if value is None else show(value) for value in values]

    columns = {
        "Run": column("run", str),
        "Parameters": column("parameters", "{:,}".format),
        "Training": column("seconds", duration),
        "One photo, ms": column("latency_ms", "{:.0f}".format),
        "Epochs": column("epochs", str),
        "Late accuracy": column("last_accuracy", percent),
        "Late loss": column("last_loss", decimal),
    }
    machines = listing(dict.fromkeys(filter(None, (entry.hardware for entry in comparison.runs))))
    note = (
        "Training includes any embedding that was not yet cached. A photo's time is from cached "
        "pixels, when the run was trained. Late figures are means on the validation items over the "
        f"last ten epochs, or all if there were fewer. Hardware: {machines or 'not known'}."
    )
    table = of_columns("cost", "Size and time", columns, note)
    return [table] if table.header[1:] else []


def _models(ranked: Sequence[Scored]) -> Table:
    settings = [shown_settings(one.run.settings) for one in ranked]
    values: dict[str, list[str]] = {}
    for key, value in chain.from_iterable(own.items() for own in settings):
        values.setdefault(key, []).append(value)
    shared = {key: some[0] for key, some in values.items() if some[1:] and len(set(some)) == 1}
    rows = [
        [
            one.run.name,
            one.run.description,
            describe_point({k: v for k, v in own.items() if k not in shared}),
        ]
        for one, own in zip(ranked, settings, strict=True)
    ]
    note = f"The same wherever they apply: {describe_point(shared)}." if shared else ""
    return Table("models", "The runs", ["Run", "Model", "Settings"], rows, note, left=3)


def _curves(ranked: Sequence[Scored]) -> list[Block]:
    kept = {one.run.name: one.histories[-1] for one in ranked if one.histories}
    trained = {
        name: one.epochs for name, one in kept.items() if one.epochs and one.validation_count
    }
    if not trained:
        return []
    with plotting(2, height=3.2) as plot:
        loss, accuracy = plot.axes
        for number, epochs in enumerate(trained.values()):
            style = {
                "marker": "o" if len(epochs) < 30 else "",
                "markersize": 3,
                "ls": "-" if number < len(COLOURS) else "--",
            }
            steps = [epoch.number for epoch in epochs]
            loss.plot(steps, [epoch.validation_loss for epoch in epochs], **style)
            accuracy.plot(
                steps, [100 * (epoch.validation_accuracy or 0) for epoch in epochs], **style
            )
        for axes, title in zip(
            plot.axes, ("Validation loss", "Validation accuracy, %"), strict=True
        ):
            axes.set(title=title, xlabel="Epoch")
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        loss.figure.legend(loss.lines, list(trained), loc="outside right center")
    return [Figure("curves", plot)]


def _disagreements(ranked: Sequence[Scored]) -> list[Block]:
    first, second = (one.tested for one in ranked[:2])
    both = first.assign(other=second["predicted"]).dropna(subset="other")
    differing = both[both["predicted"] != both["other"]].sort_values("content_hash")
    shown = differing.head(_SHOWN)
    pictures = [
        replace(photo, title=str(row.truth), detail=f"{row.predicted} / {row.other}")
        for photo, row in zip(thumbnails(shown), shown.itertuples(), strict=True)
    ]
    a, b = (one.run.name for one in ranked[:2])
    note = (
        f"{len(shown)} of {counted(len(differing), 'item')}, with the label and then each run's "
        "answer"
    )
    return [Photos(f"Where {a} and {b} disagree", note, pictures)] if pictures else []
