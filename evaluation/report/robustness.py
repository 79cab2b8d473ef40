"""The report on a run's robustness."""

import numpy as np

from wastebench.evaluation.formats import ACCURACY_COLUMNS, accuracy_cells
from wastebench.evaluation.report.document import Block, Document, Figure, Section, Table, Text
from wastebench.evaluation.report.plots import COLOURS, interval_plot, plotting
from wastebench.evaluation.robustness import EDITS, Robustness


def robustness_document(found: Robustness) -> Document:
    warnings = [
        f"On {it.dataset}: {it.notes[0]}" for it in found.transfers if not it.beats_guessing
    ]
    return Document(
        f"Robustness of run {found.run}",
        found.dataset,
        [Text(note, "note") for note in (*warnings, *found.notes)],
        [
            Section("edits", "Edited test photos", _edits(found)),
            Section("sizes", "Less training data", _sizes(found)),
            Section("transfer", "Other datasets", _transfers(found)),
        ],
    )


def _edits(found: Robustness) -> list[Block]:
    if not found.conditions:
        return []
    rows = [
        [
            one.name,
            *accuracy_cells(one),
            "{:+.1f} ({:+.1f} to {:+.1f})".format(
                *100 * np.array([one.change, *one.change_interval])
            )
            if one.name in EDITS
            else "",
        ]
        for one in found.conditions
    ]
    edits = "; ".join(f"{name}, {how}" for name, (how, _) in EDITS.items())
    note = (
        f"The changes' intervals are paired, and corrected for {len(EDITS)} comparisons. The "
        f"edits: {edits}."
    )
    return [
        Figure("edits", interval_plot({one.name: one for one in found.conditions})),
        Table(
            "by-edit",
            "Accuracy by edit",
            ["Photos", *ACCURACY_COLUMNS, "Change, points"],
            rows,
            note,
        ),
    ]


def _sizes(found: Robustness) -> list[Block]:
    if not found.sizes:
        return []
    counts = [one.train_count for one in found.sizes]
    with plotting() as plot:
        (axes,) = plot.axes
        bounds = 100 * np.array([one.accuracy_interval for one in found.sizes]).T
        axes.fill_between(counts, *bounds, color=COLOURS[0], alpha=0.12, lw=0)
        axes.plot(counts, [100 * one.accuracy for one in found.sizes], "o-")
        axes.set(xscale="log", title="Accuracy and its 95% interval, %", xlabel="Training items")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
    rows = [[f"{one.train_count:,}", *accuracy_cells(one)] for one in found.sizes]
    note = "Each model has the run's settings. Its training set holds the smaller ones."
    return [
        Figure("sizes", plot),
        Table(
            "by-size", "Accuracy by training items", ["Trained on", *ACCURACY_COLUMNS], rows, note
        ),
    ]


def _transfers(found: Robustness) -> list[Block]:
    rows = [
        [one.dataset, level, *accuracy_cells(accuracy), f"{one.shared:,}"]
        for one in found.transfers
        for level, accuracy in (("class", one.by_class), ("bin", one.by_bin))
        if accuracy
    ]
    notes = [
        Text(f"On {one.dataset}: {note}", "note")
        for one in found.transfers
        for note in (one.notes if one.beats_guessing else one.notes[1:])
    ]
    header = ["Dataset", "Scored by", *ACCURACY_COLUMNS, "Learnt from, left out"]
    return [Table("by-dataset", "Accuracy elsewhere", header, rows, left=2), *notes] if rows else []
