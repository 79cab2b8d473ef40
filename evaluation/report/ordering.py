"""The order in which reports show classes: bin by bin, so that related ones stand together."""

from wastebench.datasets.taxonomy.bins import NO_BIN, in_bin_order
from wastebench.evaluation.scoring import Evaluation


def shown_order(result: Evaluation) -> list[int]:
    """Positions in `result.classes`."""
    bins = _bins(result)
    return [at for name in in_bin_order(bins) for at, own in enumerate(bins) if own == name]


def shown_classes(result: Evaluation) -> list[str]:
    return [result.classes[at] for at in shown_order(result)]


def shown_bins(result: Evaluation) -> list[str]:
    """The bin of each class as shown. It is empty if that would say nothing."""
    bins = _bins(result)
    is_telling = len(set(bins)) > 1 and bins != result.classes
    return [bins[at] for at in shown_order(result)] if is_telling else []


def _bins(result: Evaluation) -> list[str]:
    return [result.slices.class_bins.get(name) or NO_BIN for name in result.classes]
