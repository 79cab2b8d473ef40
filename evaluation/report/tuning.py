"""A tuning's report: a page, its figures as JSON, and every trial as CSV."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.datasets.exporting.tables import TABLE_WRITERS
from wastebench.datasets.home import replacing
from wastebench.evaluation.report.content import MADE_BY
from wastebench.evaluation.report.plots import COLOURS, Plot, plotting
from wastebench.evaluation.report.writing import render, write_texts
from wastebench.evaluation.tuning import Tuned, describe_point

FILES = ("tuning.html", "tuning.json", "wastebench-trials.csv")


def write_tuning_report(tuned: Tuned, folder: Path) -> Path:
    plot = _sweeps(tuned) if tuned.effects else _searches(tuned)
    page = render("tuning.html.j2", tuned=tuned, plot=plot, describe_point=describe_point)
    figures = json.dumps({"made_by": MADE_BY, **asdict(tuned)}, indent=1, ensure_ascii=False)
    runs = [(one.optimizer, one.repeat, one.trials) for one in tuned.searches]
    rows = [
        {"optimizer": optimizer, "repeat": repeat, "trial": number, **trial.point}
        | {key: value for key, value in vars(trial).items() if key not in ("point", "key")}
        for optimizer, repeat, trials in runs or [("sweep", None, tuned.sweep)]
        for number, trial in enumerate(trials, start=1)
    ]
    with replacing(folder / FILES[2]) as draft:
        TABLE_WRITERS["csv"](pd.DataFrame(rows), draft)
    return write_texts(folder, {FILES[0]: page, FILES[1]: figures})[0]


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
