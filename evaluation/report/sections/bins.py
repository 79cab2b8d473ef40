"""Whether items reach the right bin, whatever class they are taken for."""

from collections.abc import Iterator

from wastebench.datasets.errors import counted, listing
from wastebench.datasets.taxonomy.bins import NO_BIN, no_bin_note
from wastebench.evaluation.formats import confusion_cells, percent, with_interval
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Table, Text
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.slices import Slices


@section("bins", "Bins", order=70)
def bins(content: Content) -> Iterator[Block]:
    result, slices = content.evaluation, content.evaluation.slices
    # The classes of a run on bins are the bins, which the report has already shown.
    if content.run.level == "major" or (right := slices.right_bin) is None:
        return
    has_several = len(slices.bins) > 1
    if has_several:
        yield Text(
            f"Items that reach the right bin: {with_interval(right)} of {right.count:,}. Always "
            f"guessing the largest bin would score {percent(right.baseline)}."
        )
    if without := [name for name in result.classes if not slices.class_bins.get(name)]:
        rest = result.count - right.count
        left_out = f"This leaves out {rest:,} of the {counted(result.count, 'test item')}. "
        yield Text(left_out * bool(rest and has_several) + no_bin_note(without), "note")
    if not has_several:
        return
    if warning := hazard_warning(slices):
        yield Text(warning, "note")
    elif slices.hazardous_count:
        yield Text(f"No hazardous item went astray, out of {slices.hazardous_count:,}.")
    header, rows = confusion_cells(slices.bins, slices.bin_confusion)
    note = f"An item that was taken for a class with {NO_BIN} counts as a mistake."
    rows = [row for row in rows if row[0] != NO_BIN]
    yield Table("bins-confusion", "Items by bin", header, rows, note * (NO_BIN in slices.bins))


def hazard_warning(slices: Slices) -> str | None:
    if not slices.hazardous_astray:
        return None
    count = sum(one.count for one in slices.hazardous_astray)
    cases = listing(f"{one.count} {one.label} to {one.sent_to}" for one in slices.hazardous_astray)
    hazardous = counted(slices.hazardous_count, "hazardous item")
    return f"{count} of {hazardous} went to another bin: {cases}."
