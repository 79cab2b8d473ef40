"""How the results of work on models read."""

from wastebench.commands.browse import Browsing
from wastebench.commands.preview import Preview
from wastebench.commands.report import Report
from wastebench.commands.run import Job
from wastebench.commands.train import Trained
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.runs import IMPORTED
from wastebench.evaluation.formats import duration, interval, percent, with_interval
from wastebench.evaluation.report.sections.bins import hazard_warning
from wastebench.evaluation.report.sections.classes import class_table
from wastebench.evaluation.report.sections.site import curve_table
from wastebench.evaluation.scoring import Evaluation
from wastebench.evaluation.site import SiteResults
from wastebench.terminal.printer import Printer, describe


@describe.register
def _trained(result: Trained, out: Printer) -> None:
    how = "is up to date" if result.reused else f"took {duration(result.seconds)}"
    how = "was imported" if result.model == IMPORTED else how
    out.say("Train", f"Run '{result.run}' on {len(result.classes)} classes {how}.")
    out.say("", *result.notes, style="yellow")
    if result.site:
        describe(result.site, out)


@describe.register
def _site(result: SiteResults, out: Printer) -> None:
    out.say("Site", result.headline(), style="bold")
    out.say("", *result.comparisons())
    if len(result.curve) > 2:
        out.tables([curve_table(result)])
    out.say("", *result.notes, style="yellow")


@describe.register
def _preview(result: Preview, out: Printer) -> None:
    out.say("Preview", result.path, wrap=False)


@describe.register
def _evaluation(result: Evaluation, out: Printer) -> None:
    other = getattr(result, "on", None)
    items = f"{counted(result.count, 'item')} of '{other}'" if other else None
    out.say(
        "Evaluate",
        f"Accuracy {percent(result.accuracy)} (95% interval "
        f"{interval(result.accuracy_interval)}) on {items or counted(result.count, 'test item')}.",
        style="bold",
    )
    notes = list(result.notes)
    if result.beats_guessing:
        out.say("", f"Always guessing the largest class would score {percent(result.baseline)}.")
    else:
        out.say("", notes.pop(0), style="bold red")
    out.tables([class_table(result).without("Bin", "Specificity", "AUC")])
    bounds = interval(result.macro_f1_interval)
    out.say("", f"Macro F1 {percent(result.macro_f1)} (95% interval {bounds}).")
    worst = [f"{pair.first}:{pair.second} ({pair.count})" for pair in result.worst_confusions]
    out.say("", worst and f"Most confused: {listing(worst[:3])}.")
    if other and (binned := result.slices.right_bin) and len(result.slices.bins) > 1:
        out.say(
            "",
            f"Right bin: {with_interval(binned)} of {counted(binned.count, 'item')}. Always "
            f"guessing the largest bin would score {percent(binned.baseline)}.",
        )
    out.say("", hazard_warning(result.slices), *notes, style="yellow")
    if result.site:
        out.say("Site", result.site.headline(), style="bold")
        out.say("", result.gates and "The gates are on these items.")
        out.say("", *result.site.notes, style="yellow")
    for gate in result.gates:
        verdict, style = ("Passed", "green") if gate.passed else ("Failed", "bold red")
        out.say(verdict, gate.describe(), style=style)


@describe.register
def _report(result: Report, out: Printer) -> None:
    out.say("Report", result.html, wrap=False)


@describe.register
def _job(job: Job, out: Printer) -> None:
    worst = job.evaluation.worst_confusions
    pair = ["--confusion", f"{worst[0].first}:{worst[0].second}"] if worst else []
    out.suggest("Next", "browse", job.dataset, *pair)


@describe.register
def _browsing(result: Browsing, out: Printer) -> None:
    out.say("Browse", result.showing, f"The App is at {result.url} until you press Ctrl-C.")
