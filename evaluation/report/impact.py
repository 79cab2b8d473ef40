"""The report on environmental impact."""

from collections.abc import Iterable

import numpy as np

from wastebench.datasets.errors import counted, listing
from wastebench.datasets.taxonomy.bins import NO_HAZARDS_NOTE, TREATMENTS, no_bin_note
from wastebench.evaluation.formats import percent
from wastebench.evaluation.impact.accounting import Amount, ClassImpact, Impact
from wastebench.evaluation.impact.factors import FACTOR_COLUMNS, ITEM_COLUMNS, Factors
from wastebench.evaluation.report.document import Document, Headline, Section, Table, Text

_NOT_MODELLED = "not modelled"


def impact_document(impact: Impact, factors: Factors) -> Document:
    lead = (
        f"{counted(impact.count, 'item')}, sorted by run {impact.run}, against sending all to "
        f"{impact.baseline}. {_basis(impact)}"
    )
    method = (
        f"{_routes(impact)} All else goes to {impact.baseline}. A saving is the mass times the "
        "difference between the two treatments' factors, and can be negative. The harm that a "
        "stray item does to its neighbours is not modelled. Ranges hold 95% of draws over each "
        "class's mass and over the test groups. They leave out the factors' own uncertainty; "
        "ours are US averages."
    )
    return Document(
        "Environmental impact",
        impact.dataset,
        [Text(lead), *(Text(note, "note") for note in gaps(impact))],
        [
            Section("totals", "Totals", main_tables(impact)),
            Section("by-class", "Classes", [_classes(impact)]),
            Section("method", "Method", [Text(method), *_inputs(impact, factors)]),
        ],
        [
            Headline(
                f"{_number(one.sorted_by_model.value)} {one.unit}",
                one.what,
                f"{_number(one.sorted_by_model.low)} to {_number(one.sorted_by_model.high)}; "
                f"mistakes cost {_number(one.lost.value)}",
            )
            for one in impact.savings[:3]
        ],
    )


def _basis(impact: Impact) -> str:
    if not impact.on_new_photos:
        return "These are the items that the run held out."
    return "Their true classes are not known, so they are inferred from the answers."


def _new_photo_notes(impact: Impact) -> list[str]:
    rates = (
        f"the site's own {counted(impact.site_test_items, 'test item')}."
        if impact.site_test_items
        else "the run's test items. Photos from another place may fare much worse; to measure "
        "that, add them to the dataset and label what `wastebench pick NAME --test` draws."
    )
    notes = [f"Each answer is taken to be right as often as it was on {rates}"] * bool(impact.count)
    if impact.untested_answers:
        names = listing(impact.untested_answers)
        notes.append(f"No test item was answered {names}, so that is taken to be always right.")
    if impact.unfamiliar:
        photos = counted(impact.unfamiliar, "unfamiliar photo")
        notes.append(f"Not modelled: {photos}, unlike all that the run learnt from.")
    return notes


def _routes(impact: Impact) -> str:
    hazardous = impact.hazardous_bins or []
    routes = [
        f"{bin}, {treatment or 'kept apart as hazardous'}"
        for bin, treatment in impact.treatments.items()
        if treatment or bin in hazardous
    ]
    lines = "" if impact.own_bins else " A recyclable must also reach its own material's line."
    how = f": {'; '.join(routes)}" if routes else ""
    return f"An item that reaches its own bin gets that bin's treatment{how}.{lines}"


def gaps(impact: Impact) -> list[str]:
    """What the totals leave out, and what the user can say to have it counted."""
    notes = _new_photo_notes(impact) if impact.on_new_photos else []
    notes += [
        f"Not modelled for {what}: {listing(names, 50)}."
        for what, names in impact.not_modelled.items()
    ]
    if classes := [one.name for one in impact.classes if one.bin is None]:
        notes.append(no_bin_note(classes))
    untreated = [bin for bin, treatment in impact.treatments.items() if treatment is None]
    if untreated := [bin for bin in untreated if bin not in (impact.hazardous_bins or ())]:
        notes.append(
            f"No treatment is known for {listing(untreated, 50)}, so nothing there counts as "
            "saved. Give each one with `wastebench taxonomy NAME --treatment BIN=recycling`; the "
            f"choices are {listing(TREATMENTS)}."
        )
    return notes if impact.hazardous_bins is not None else [*notes, NO_HAZARDS_NOTE]


def main_tables(impact: Impact) -> list[Table]:
    savings = [
        [
            f"{one.what}, {one.unit}",
            *map(_amount, (one.sorted_by_model, one.sorted_perfectly, one.lost)),
        ]
        for one in impact.savings
    ]
    streams = [
        [one.name, f"{one.items:,}", _amount(one.kg), _amount(one.misplaced_kg)]
        for one in impact.streams
    ]
    tables = [
        Table(
            "savings",
            f"Against {impact.baseline}",
            ["", "By the model", "Sorted perfectly", "Lost to mistakes"],
            savings,
        ),
        Table(
            "streams",
            "Mass by stream",
            ["Sent to", "Items", "Mass, kg", "Of which misplaced"],
            streams,
        ),
    ]
    return [table for table in tables if table.rows]


def _classes(impact: Impact) -> Table:
    def row(one: ClassImpact) -> list[str]:
        saved = (
            _NOT_MODELLED if value is None else _number(value) for value in one.per_kg.values()
        )
        return [one.name, one.bin or "none", f"{one.items:,.0f}", percent(one.recovered), *saved]

    header = ["Class", "Bin", "Items", "Rightly sent", "kg CO2e saved per kg", "MJ saved per kg"]
    return Table("classes", "What each class saves", header, list(map(row, impact.classes)), left=2)


def _inputs(impact: Impact, factors: Factors) -> Iterable[Table]:
    """In the form that --factors reads, so that their CSV files can be edited and handed back."""
    items = {one.name: one.item for one in impact.classes if one.item}
    masses = [
        [
            name,
            it.material,
            *(f"{g:g}" for g in it.grams),
            it.substance,
            *(f"{mg:g}" if it.substance else "" for mg in it.milligrams),
            it.source,
        ]
        for name, it in items.items()
    ]
    treatments = (impact.baseline, "recycling", impact.kitchen, *impact.treatments.values())
    used = [
        [
            material,
            treatment,
            *("" if value is None else value for value in (one.kg_co2e_per_kg, one.mj_per_kg)),
            one.source,
        ]
        for material in sorted({item.material for item in items.values()})
        for treatment in dict.fromkeys(filter(None, treatments))
        if (one := factors.factor(material, treatment))
    ]
    note = "To replace any of these, edit this table's CSV file and give it as --factors."
    yield Table(
        "masses", "Masses and materials", ITEM_COLUMNS, masses, note, left=len(ITEM_COLUMNS)
    )
    yield Table(
        "factors",
        "Factors",
        FACTOR_COLUMNS,
        used,
        "An empty cell has no factor that we trust.",
        left=len(FACTOR_COLUMNS),
    )


def _number(value: float) -> str:
    rounded = float(f"{value:.3g}") + 0
    return (
        f"{rounded:,.0f}" if abs(rounded) >= 100 else np.format_float_positional(rounded, trim="-")
    )


def _amount(amount: Amount) -> str:
    low, high = _number(amount.low), _number(amount.high)
    return _number(amount.value) + (f" ({low} to {high})" if low != high else "")
