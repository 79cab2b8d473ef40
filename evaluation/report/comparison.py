"""The report on several runs."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.comparison import Comparison, Scored, Spread
from wastebench.evaluation.formats import (
    decimal,
    describe_point,
    duration,
    interval,
    p_value,
    percent,
    shown_settings,
)
from wastebench.evaluation.report.document import (
    Block,
    Document,
    Figure,
    Headline,
    Picture,
    Section,
    Strips,
    Table,
    Text,
)
from wastebench.evaluation.report.plots import COLOURS, interval_plot, plotting
from wastebench.evaluation.report.sections.classes import CLASS_FIGURES
from wastebench.evaluation.report.thumbnails import thumbnails
from wastebench.evaluation.statistics import LEVEL

_ABSENT = "–"
_SHOWN, _ACROSS = 16, 8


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
                [difference_table(comparison), *_disagreements(ranked)],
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
            Headline(f"{best.evaluation.count:,}", "test items", ranked[0].run.split.describe()),
        ],
    )


def conclusion(comparison: Comparison) -> str:
    best = comparison.runs[0].run
    highest = comparison.runs[0].evaluation.accuracy
    top = [one.run for one in comparison.runs if one.evaluation.accuracy == highest]
    own = [one for one in comparison.differences if one.first == best]
    beaten = [one.second for one in own if one.corrected_p < LEVEL and one.difference > 0]
    level = [one.second for one in own if one.corrected_p >= LEVEL]
    sentences = [
        f"{listing(top)} {'share' if top[1:] else 'has'} the highest accuracy.",
        beaten and f"{best if top[1:] else 'It'} beats {listing(beaten)}.",
        level and f"The data cannot tell {best if top[1:] else 'it'} from {listing(level)}.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def summary_table(comparison: Comparison) -> Table:
    entries = comparison.runs
    columns = {
        "Run": [one.run for one in entries],
        "Items": [f"{one.evaluation.count:,}" for one in entries],
        "Accuracy": [percent(one.evaluation.accuracy) for one in entries],
        "95% interval": [interval(one.evaluation.accuracy_interval) for one in entries],
        "Macro F1": [percent(one.evaluation.macro_f1) for one in entries],
        "Log loss": [decimal(one.evaluation.log_loss) for one in entries],
        "Over folds": [_spread(one.over_folds) for one in entries],
        "Over seeds": [_spread(one.over_seeds) for one in entries],
    }
    return _of_columns("summary", "Accuracy", columns)


def difference_table(comparison: Comparison) -> Table:
    found = comparison.differences
    columns = {
        "Verdict": [one.verdict for one in found],
        "Lead, points": [f"{100 * one.difference:.1f}" for one in found],
        "Interval": [" to ".join(f"{100 * end:.1f}" for end in one.interval) for one in found],
        "Right alone": [f"{one.first_only} and {one.second_only}" for one in found],
        "Corrected p": [p_value(one.corrected_p) for one in found],
        "Over folds": [_spread(one.over_folds) for one in found],
    }
    note = (
        "Each pair is compared item by item, with a split group as one piece of evidence. The "
        f"p-values and the 95% intervals are corrected for {counted(len(found), 'comparison')}. "
        "They cover the luck of the test items; for the luck of training, compare runs with "
        "several seeds."
    )
    return _of_columns("pairs", "Pairs of runs", columns, note)


def _of_columns(name: str, title: str, columns: dict[str, list[str]], note: str = "") -> Table:
    """Without the columns that no run has a figure for."""
    filled = {key: cells for key, cells in columns.items() if set(cells) != {_ABSENT}}
    return Table(name, title, list(filled), list(zip(*filled.values(), strict=True)), note)


def _spread(spread: Spread | None) -> str:
    return f"{100 * spread.mean:.1f} ± {100 * spread.deviation:.1f}" if spread else _ABSENT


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
    rows = [
        [
            same[0].name,
            f"{same[0].count:,}",
            *(percent(getattr(one, CLASS_FIGURES[title])) for one in same),
        ]
        for same in zip(*(entry.evaluation.per_class for entry in comparison.runs), strict=True)
    ]
    header = ["Class", "Items", *(entry.run for entry in comparison.runs)]
    return Table(CLASS_FIGURES[title], f"{title} by class", header, rows)


def _cost(comparison: Comparison) -> list[Table]:
    def column(figure: str, show: Callable[[Any], str]) -> list[str]:
        values = (getattr(entry, figure) for entry in comparison.runs)
        return [_ABSENT if value is None else show(value) for value in values]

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
    table = _of_columns("cost", "Size and time", columns, note)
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
        Picture(photo.source, str(row.truth), f"{row.predicted} / {row.other}")
        for photo, row in zip(thumbnails(shown), shown.itertuples(), strict=True)
    ]
    a, b = (one.run.name for one in ranked[:2])
    rows = [pictures[at : at + _ACROSS] for at in range(0, len(pictures), _ACROSS)]
    note = (
        f"{len(shown)} of {counted(len(differing), 'item')}, with the label and then each run's "
        "answer."
    )
    return [Strips(f"Where {a} and {b} disagree", note, rows)] if rows else []
