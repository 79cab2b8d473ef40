"""The accuracy on the site's own test items, against the labels spent."""

from collections.abc import Iterator

import numpy as np

from wastebench.evaluation.formats import interval, percent
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Figure, Table, Text
from wastebench.evaluation.report.plots import COLOURS, Plot, plotting
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.site import SiteResults


@section("site", "On your own site", order=5)
def site(content: Content) -> Iterator[Block]:
    results = content.evaluation.site
    if results is None:
        return
    yield Text(" ".join([results.headline(), *results.comparisons()]))
    yield from (Text(note, "note") for note in results.notes)
    if results.before:
        note = (
            "Each point is a run of this model. All are scored on the same test items, which were "
            "drawn at random. The band holds the 95% intervals."
        )
        yield Figure("site-curve", curve_plot(results), note)
        yield curve_table(results)


def curve_table(results: SiteResults) -> Table:
    rows = [
        [one.run, f"{one.labels:,}", percent(one.accuracy), interval(one.accuracy_interval)]
        for one in results.curve
    ]
    header = ["Run", "Site labels", "Accuracy", "95% interval"]
    return Table("site-rounds", "Accuracy against labels spent", header, rows)


def curve_plot(results: SiteResults) -> Plot:
    labels = [one.labels for one in results.curve]
    low, high = 100 * np.array([one.accuracy_interval for one in results.curve]).T
    with plotting() as plot:
        (axes,) = plot.axes
        axes.fill_between(labels, low, high, color=COLOURS[0], alpha=0.15, lw=0)
        axes.plot(labels, [100 * one.accuracy for one in results.curve], "o-", clip_on=False)
        guessing = "Always guessing the largest class"
        axes.axhline(
            100 * results.after.baseline, ls="--", lw=0.8, color=COLOURS[5], label=guessing
        )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(title="Accuracy on the site's test items, %", xlabel="Site labels trained on")
        axes.legend(loc="lower right")
    return plot
