"""The report on whether balancing the classes helps, and its verdict in words."""

import numpy as np

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.balancing import NONE, Balancing, Outcome, Standings
from wastebench.evaluation.formats import p_value, percent, points, points_interval
from wastebench.evaluation.leads import Judged
from wastebench.evaluation.report.document import (
    Block,
    Document,
    Facts,
    Figure,
    Headline,
    Section,
    Table,
    Text,
)
from wastebench.evaluation.report.plots import COLOURS, plotting

TITLES = {NONE: "no balancing", "weights": "class weights", "ros": "ROS", "smote": "SMOTE"}
_MOST_CLASSES_NAMED = 4


def verdict(choosing: Standings, test: Standings | None) -> list[str]:
    """What to do, why, what it trades, and whether the test items agree."""
    best, settled, leads = choosing.best(), choosing.settled(), choosing.leads()
    highest = max(leads, key=lambda method: leads[method].macro_f1.difference)
    shown, items = highest if best == NONE else best, counted(choosing.count, "item")
    change = _change(choosing, shown)
    if best == NONE:
        said = [
            f"Use no balancing. On {items}, no method is shown to raise macro F1. The nearest is "
            f"{TITLES[shown]}, which takes it {change}."
        ]
    else:
        said = [f"Use {TITLES[best]}. On {items}, that takes macro F1 {change}."]
    gains = [TITLES[it] for it, lead in settled.items() if lead.difference > 0 and it != best]
    losses = [TITLES[it] for it, lead in settled.items() if lead.difference < 0]
    lucky = [TITLES[it] for it in leads if leads[it].macro_f1.is_real and it not in settled]
    said += [
        f"Macro F1 also rises with {listing(gains)}." * bool(gains),
        f"Macro F1 falls with {listing(losses)}." * bool(losses),
        f"The effect of {listing(lucky)} depends on the seed." * bool(lucky),
        _trade(choosing, shown),
        _on_test(test, shown) if test else "",
    ]
    return list(filter(None, said))


def _change(found: Standings, method: str) -> str:
    before, after = (percent(found.of(one).macro_f1) for one in (NONE, method))
    lead = found.leads()[method].macro_f1
    bounds = f"95% interval {points_interval(lead.interval)}"
    return f"from {before} to {after} ({points(lead.difference)} points, {bounds})"


def _trade(found: Standings, method: str) -> str:
    leads = found.leads()[method]
    figures = {"accuracy": leads.accuracy} | {
        f"the recall of {name}": lead for name, lead in leads.recall.items()
    }
    real = sorted(
        ((lead.difference, name) for name, lead in figures.items() if lead.is_real),
        key=lambda one: -abs(one[0]),
    )
    moves = [
        f"{verb} {listing(some, _MOST_CLASSES_NAMED)}"
        for verb, sign in (("raises", 1), ("lowers", -1))
        if (some := [f"{name} ({points(by)})" for by, name in real if by * sign > 0])
    ]
    if not moves:
        return "It changes neither accuracy nor any class's recall by more than chance."
    return f"Training with {TITLES[method]} {', and '.join(moves)}."


def _on_test(test: Standings, method: str) -> str:
    is_real = test.leads()[method].macro_f1.is_real
    return (
        f"On the {counted(test.count, 'test item')}, which had no say in this, macro F1 goes "
        f"{_change(test, method)} with {TITLES[method]}, which "
        f"{'is more than' if is_real else 'could be'} chance."
    )


def balancing_summary(found: Balancing) -> list[Block]:
    tables = [_figures(*part).without("Over seeds") for part in _parts(found)]
    return [*map(Text, found.verdict), *tables, *_notes(found)]


def balancing_document(found: Balancing) -> Document:
    sections = [
        Section(
            name,
            title,
            [_figures(name, title, standings), _plot(name, standings), _recalls(name, standings)],
        )
        for name, title, standings in _parts(found)
    ]
    sizes = found.training_counts.values()
    return Document(
        "Does balancing the classes help?",
        found.dataset,
        [*map(Text, found.verdict), *_notes(found)],
        [*sections, Section("method", "Method", _method(found))],
        [
            Headline(TITLES[found.best], "is the choice", "by macro F1"),
            Headline(
                f"{max(sizes):,} to {min(sizes):,}", "training items", "largest class to smallest"
            ),
        ],
    )


def _notes(found: Balancing) -> list[Block]:
    return [*(Text(note, "note") for note in found.notes), Text(found.command, "code")]


def _parts(found: Balancing) -> list[tuple[str, str, Standings]]:
    tested = [("test", "On the test items", found.test)] if found.test else []
    return [("choosing", "On the items that choose", found.choosing), *tested]


def _figures(name: str, title: str, found: Standings) -> Table:
    def row(one: Outcome) -> list[str]:
        by_seed, leads = 100 * np.array(one.macro_f1_by_seed), one.against_none
        lead = leads.macro_f1 if leads else None
        return [
            TITLES[one.method],
            _marked(one.accuracy, leads.accuracy if leads else None),
            _marked(one.macro_f1, lead),
            f"{by_seed.min():.1f} to {by_seed.max():.1f}",
            f"{points(lead.difference)} ({points_interval(lead.interval)})" if lead else "",
            p_value(lead.corrected_p) if lead else "",
        ]

    header = ["Method", "Accuracy", "Macro F1", "Over seeds", "Change, points", "Corrected p"]
    note = (
        f"Means over the seeds, on {counted(found.count, 'item')}. Always guessing the largest "
        f"class would score {percent(found.baseline)}. A star marks a figure that differs from no "
        "balancing's by more than chance. The change is in macro F1, with its 95% interval."
    )
    return Table(f"{name}-methods", title, header, list(map(row, found.outcomes)), note)


def _recalls(name: str, found: Standings) -> Table:
    def cell(one: Outcome, label: str) -> str:
        return _marked(
            one.recall[label], one.against_none.recall[label] if one.against_none else None
        )

    rows = [
        [label, f"{count:,}", *(cell(one, label) for one in found.outcomes)]
        for label, count in sorted(found.counts.items(), key=lambda pair: -pair[1])
    ]
    header = ["Class", "Items", *(TITLES[one.method] for one in found.outcomes)]
    tests = counted(len(rows) * len(found.leads()), "comparison")
    return Table(f"{name}-recall", "Recall by class", header, rows, f"The stars allow for {tests}.")


def _marked(share: float, lead: Judged | None) -> str:
    return "* " * bool(lead and lead.is_real) + percent(share)


def _plot(name: str, found: Standings) -> Figure:
    leads = found.leads()
    with plotting(2, height=0.9 + 0.3 * len(leads), sharex=True, sharey=True) as plot:
        for axes, (title, figure) in zip(
            plot.axes, (("macro F1", "macro_f1"), ("accuracy", "accuracy")), strict=True
        ):
            axes.axvline(0, color=COLOURS[5], lw=1)
            for place, one in enumerate(leads.values()):
                lead = getattr(one, figure)
                axes.plot([100 * end for end in lead.interval], [place] * 2, color=COLOURS[0])
                axes.plot(100 * lead.difference, place, "o", color=COLOURS[0])
            axes.set(title=f"Change in {title}, points", ylim=(len(leads) - 0.5, -0.5))
            axes.set_yticks(range(len(leads)), [TITLES[method] for method in leads])
    return Figure(f"{name}-changes", plot, "Against no balancing, with 95% intervals.")


def _method(found: Balancing) -> list[Block]:
    sizes = (f"{name} {count:,}" for name, count in found.training_counts.items())
    return [
        Text(
            "Class weights make every class count equally. ROS repeats items of the smaller "
            "classes at random, and SMOTE blends neighbouring ones. Only training items are "
            "balanced. The split stays as it is; a seed changes the model's own random choices."
        ),
        Text(
            "The items that choose are the validation items, and the training items too if the "
            "model answers them out of fold, as the default one does. Each method is compared with "
            "no balancing item by item, with a split group as one piece of evidence however many "
            "seeds answered it. The p-values and intervals are corrected for the number of "
            "methods. A method is chosen if it raises macro F1 by more than chance, and at every "
            "seed."
        ),
        Facts(
            {
                "Model": found.model,
                "Seeds": ", ".join(map(str, found.seeds)),
                "Training items": ", ".join(sizes),
            }
        ),
    ]
