"""A tuning's report."""

import numpy as np
import pandas as pd

from wastebench.datasets.errors import counted
from wastebench.evaluation.formats import decimal, describe_point, duration, p_value, percent
from wastebench.evaluation.report.document import (
    Block,
    Document,
    Figure,
    Headline,
    Section,
    Table,
    Text,
)
from wastebench.evaluation.report.plots import COLOURS, Plot, plotting
from wastebench.evaluation.statistics import LEVEL
from wastebench.evaluation.tuning import Tuned

_RATES = ("fitness", "sensitivity", "specificity", "accuracy")


def tuning_document(tuned: Tuned) -> Document:
    best, trained = tuned.best, sum(not one.repeated for one in tuned.trials)
    lead = (
        f"The best settings were {describe_point(best.point)}. They were picked on these "
        "validation items, so their figures flatter them. For an honest one, train and test:"
    )
    method = (
        f"Fitness is {tuned.weight:g} × macro sensitivity + {1 - tuned.weight:g} × macro "
        f"specificity. Each trial trained on {counted(tuned.train_count, 'item')} and was scored "
        f"on {tuned.validation_count:,}; no test item was read. Searched: "
        f"{'; '.join(tuned.space)}. Fixed: {describe_point(tuned.fixed) or 'the defaults'}."
    )
    if tuned.effects:
        note = (
            "Dots are repeats, each with its own seed and validation items. The line is their mean."
        )
        title, figure = "One setting at a time", Figure("sweeps", _sweeps(tuned), note)
    else:
        note = "Lines are means over the runs, and bands hold the middle half." * bool(tuned.duels)
        title, figure = "Convergence", Figure("convergence", _searches(tuned), note)
    found: list[Block] = [figure, *test_tables(tuned)]
    return Document(
        f"Tuning of {tuned.model}",
        tuned.dataset,
        [Text(lead), Text(tuned.command, "code"), *(Text(note, "note") for note in tuned.notes)],
        [
            Section("search", title, found),
            Section("all-trials", "Trials", [_trials(tuned)]),
            Section("method", "Method", [Text(method)]),
        ],
        [
            Headline(
                percent(best.fitness),
                "best fitness",
                f"on {counted(tuned.validation_count, 'validation item')}",
            ),
            Headline(
                percent(best.sensitivity),
                "sensitivity",
                f"and {percent(best.specificity)} specificity",
            ),
            Headline(
                f"{len(tuned.trials):,}",
                "trials",
                f"{trained:,} trained, in {duration(tuned.seconds)}",
            ),
        ],
    )


def test_tables(tuned: Tuned) -> list[Table]:
    """How the optimisers compare, or what each setting does."""
    standings = [
        [
            one.optimizer,
            len(one.best),
            f"{one.mean:.2%}",
            decimal(one.deviation and 100 * one.deviation),
        ]
        for one in tuned.standings
    ]
    duels = [
        [
            f"{one.first} and {one.second}",
            f"{100 * one.difference:.2f}",
            p_value(one.p),
            p_value(one.corrected_p),
            f"{one.first} is better" if one.corrected_p < LEVEL else "cannot tell",
        ]
        for one in tuned.duels
    ]
    tests = {f"the values of {one.setting}": one.tests for one in tuned.effects}
    tests |= {"the settings": tuned.between_settings} if tuned.between_settings else {}
    tables = [
        Table(
            "optimizers",
            "Optimisers",
            ["Optimiser", "Runs", "Mean best fitness", "Deviation, points"],
            standings if standings[1:] or duels else [],
        ),
        Table(
            "wilcoxon",
            "Wilcoxon rank-sum tests",
            ["Pair", "Lead, points", "p", "Corrected p", "Verdict"],
            duels,
            "Corrected by Holm's method.",
        ),
        Table(
            "effects",
            "Tests of the sweep",
            ["p across", "Shapiro–Wilk", "Levene", "Kruskal–Wallis"],
            [[name, *map(p_value, vars(one).values())] for name, one in tests.items()],
            "Under 0.05, Shapiro–Wilk doubts that the scatter is normal, Levene that it is "
            "equal, and Kruskal–Wallis that there is no difference.",
        ),
    ]
    return [table for table in tables if table.rows]


def _trials(tuned: Tuned) -> Table:
    runs = [(f"{one.optimizer} {one.repeat + 1}", one.trials) for one in tuned.searches]
    rows = [
        [
            run,
            describe_point(trial.point),
            trial.error or trial.state + " (repeat)" * trial.repeated,
            number,
            *(decimal(getattr(trial, rate), 4) for rate in _RATES),
        ]
        for run, trials in runs or [("sweep", tuned.sweep)]
        for number, trial in enumerate(trials, start=1)
    ]
    header = ["Run", "Settings", "Ended", "Trial", *map(str.capitalize, _RATES)]
    return Table("trials", "Every trial, in order", header, rows, left=3)


def _searches(tuned: Tuned) -> Plot:
    with plotting(2, height=3.3) as plot:
        progress, cloud = plot.axes
        names = dict.fromkeys(search.optimizer for search in tuned.searches)
        for name, colour in zip(names, COLOURS, strict=False):
            runs = [one for one in tuned.searches if one.optimizer == name and one.trials]
            curves = 100 * pd.DataFrame([one.convergence for one in runs]).dropna(axis=1)
            steps = curves.columns + 1
            progress.step(steps, curves.mean(), where="post", color=colour, label=name)
            if len(runs) > 1:
                spread = curves.quantile(0.25), curves.quantile(0.75)
                progress.fill_between(steps, *spread, step="post", color=colour, alpha=0.1, lw=0)
            scored = [one for run in runs for one in run.trials if one.fitness is not None]
            rates = 100 * np.array([(one.specificity, one.sensitivity) for one in scored])
            cloud.scatter(*rates.reshape(-1, 2).T, s=12, color=colour, alpha=0.45, lw=0)
        best = 100 * np.array([tuned.best.specificity, tuned.best.sensitivity])
        cloud.scatter(*best, s=90, facecolors="none", edgecolors=COLOURS[-1], label="best")
        progress.set(title="Best fitness so far, %", xlabel="Trial")
        progress.xaxis.get_major_locator().set_params(integer=True)
        progress.legend(loc="lower right", ncols=2)
        cloud.set(title="Every trial's sensitivity, %", xlabel="Specificity, %")
        cloud.legend(loc="lower right")
    return plot


def _sweeps(tuned: Tuned) -> Plot:
    with plotting(len(tuned.effects), sharey=True) as plot:
        for axes, effect in zip(plot.axes, tuned.effects, strict=True):
            groups = [100 * np.array(values) for values in effect.accuracies.values()]
            for place, values in enumerate(groups):
                axes.scatter([place] * len(values), values, s=14, color=COLOURS[5], alpha=0.5, lw=0)
            axes.plot([values.mean() for values in groups], marker="o", color=COLOURS[0])
            axes.set_xticks(range(len(groups)), list(effect.accuracies))
            axes.set(title=effect.setting, xlim=(-0.4, len(groups) - 0.6))
        plot.axes[0].set_ylabel("Validation accuracy, %")
    return plot
