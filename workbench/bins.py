"""What the user says of a dataset's bins, and what is still unsaid."""

import difflib
from collections.abc import Collection, Mapping

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.taxonomy.bins import NO_HAZARDS_NOTE, TREATMENTS, Bins, BinUse
from wastebench.datasets.taxonomy.names import PRESET_BINS, bin_named, fold, in_natural_order
from wastebench.options import Several, as_list

_SLIP = 0.85
"""How alike two names are that differ by a slip of the pen."""


def uses_from_options(
    bins: Bins, hazardous: Several, treatments: Mapping[str, str] | None
) -> list[BinUse]:
    """What `--hazardous` and `--treatment` say. The first speaks of every bin."""
    uses = []
    if hazardous is not None:
        chosen = {
            _find(bins, typed) for typed in as_list(hazardous) if fold(typed) not in ("", "none")
        }
        uses += [BinUse(bin, hazardous=bin in chosen) for bin in bins.names]
    for typed, treatment in (treatments or {}).items():
        if fold(treatment) not in TREATMENTS:
            raise WastebenchError(
                f"There is no treatment '{treatment}'; choose from {listing(TREATMENTS)}."
            )
        uses.append(BinUse(_find(bins, typed), treatment=fold(treatment)))
    return uses


def without_bin(bins: Bins, classes: Collection[str]) -> list[str]:
    return in_natural_order(label for label in classes if not bins.of(label))


def bin_notes(bins: Bins) -> list[str]:
    notes = [
        f"'{bin}' is taken as a bin of your own, and not as the preset's '{meant}'."
        for bin in bins.names
        if not bin_named(bin)
        for meant in difflib.get_close_matches(fold(bin), PRESET_BINS, 1, _SLIP)
    ]
    return notes if bins.hazardous is not None else [*notes, NO_HAZARDS_NOTE]


def _find(bins: Bins, typed: str) -> str:
    if found := bins.named(typed):
        return found
    raise WastebenchError(f"There is no bin '{typed}'; choose from {listing(bins.names, 50)}.")
