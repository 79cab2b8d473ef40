"""Whether items reach the right bin, whatever class they are taken for."""

from collections.abc import Iterator

from wastebench.datasets.errors import counted, listing
from wastebench.evaluation.formats import confusion_cells, with_interval
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Table, Text
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.slices import Slices


@section("bins", "Bins", order=70)
def bins(content: Content) -> Iterator[Block]:
    slices = content.evaluation.slices
    if slices.right_bin is None or len(slices.bins) < 2:
        return
    yield Text(f"Items that reach the right bin: {with_interval(slices.right_bin)}.")
    if warning := hazard_warning(slices):
        yield Text(warning, "note")
    elif slices.hazardous_count:
        yield Text(f"No hazardous item went astray, out of {slices.hazardous_count:,}.")
    header, rows = confusion_cells(slices.bins, slices.bin_confusion)
    yield Table("bins-confusion", "Items by bin", header, rows)


def hazard_warning(slices: Slices) -> str | None:
    if not slices.hazardous_astray:
        return None
    count = sum(one.count for one in slices.hazardous_astray)
    cases = listing(f"{one.count} {one.label} to {one.sent_to}" for one in slices.hazardous_astray)
    hazardous = counted(slices.hazardous_count, "hazardous item")
    return f"{count} of {hazardous} went to another bin: {cases}."
