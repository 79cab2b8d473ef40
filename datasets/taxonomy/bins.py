"""A dataset's bins: the four of the preset or the user's own, and what each is for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wastebench.datasets.errors import listing
from wastebench.datasets.taxonomy.names import PRESET_BINS, bin_named, fold, in_natural_order
from wastebench.datasets.taxonomy.published import usual_bin

NO_BIN = "no bin"
TREATMENTS = ("landfill", "incineration", "recycling", "composting", "digestion")
_BLANKS = ("", "-", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", NO_BIN)


@dataclass(frozen=True)
class BinUse:
    """What the user has said of a bin. None is left unsaid."""

    bin: str
    hazardous: bool | None = None
    treatment: str | None = None


@dataclass(frozen=True)
class Bins:
    """Which class goes to which bin, and what becomes of it there. By default, the preset."""

    stated: Mapping[str, str] = field(default_factory=dict)
    """The bin of each class that has been given one."""
    uses: Sequence[BinUse] = ()
    """A later one overrules an earlier."""

    @cached_property
    def are_own(self) -> bool:
        """Whether the user has bins of their own, so that the preset places no class."""
        return not are_preset(self.stated.values())

    @property
    def names(self) -> list[str]:
        return in_bin_order(self.stated.values()) if self.are_own else list(PRESET_BINS)

    def named(self, typed: str) -> str | None:
        """The bin that a user means by `typed`."""
        if not self.are_own:
            return bin_named(typed)
        return next((bin for bin in self.stated.values() if bin_key(bin) == bin_key(typed)), None)

    def of(self, label: str) -> str | None:
        """A class's bin. A class with a bin's name belongs to that bin."""
        stated = self.stated.get(label) or self._by_folded_name.get(fold(label))
        return stated or (self.named(label) if self.are_own else usual_bin(label))

    def is_hazardous(self, bin: str | None) -> bool:
        """As the user has said, or else as its name says."""
        said = [use.hazardous for use in self._uses_of(bin) if use.hazardous is not None]
        return said[-1] if said else bin_named(bin or "") == "hazardous"

    def treatment(self, bin: str | None) -> str | None:
        """One of `TREATMENTS`, if the user has given one."""
        return next((use.treatment for use in reversed(self._uses_of(bin)) if use.treatment), None)

    @property
    def hazardous(self) -> list[str] | None:
        """The hazardous bins. None if no name shows one, and the user has not said."""
        has_said = any(use.hazardous is not None and self.named(use.bin) for use in self.uses)
        found = list(filter(self.is_hazardous, self.names))
        return found if found or has_said else None

    def _uses_of(self, bin: str | None) -> list[BinUse]:
        return [use for use in self.uses if bin and self.named(use.bin) == bin]

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {fold(label): bin for label, bin in self.stated.items()}


PRESET = Bins()


def bin_key(name: str) -> str:
    """The form in which two spellings of a user's bin are equal."""
    return " ".join(fold(name).split())


def bin_in_cell(cell: str) -> str | None:
    """A table's cell as a bin's name. A mark such as "n/a" is none."""
    return None if bin_key(cell) in _BLANKS else " ".join(cell.split())


def are_preset(names: Iterable[str]) -> bool:
    return all(map(bin_named, set(names)))


def one_spelling(names: Collection[str]) -> dict[str, str]:
    """The name under which each bin is kept: the preset's, or else its first spelling."""
    if are_preset(names):
        return {name: str(bin_named(name)) for name in names}
    first: dict[str, str] = {}
    return {name: first.setdefault(bin_key(name), name) for name in names}


def in_bin_order(names: Iterable[str]) -> list[str]:
    """The distinct bins: the preset's in its order, then any others, and last `NO_BIN`."""
    ranks = {name: at - len(PRESET_BINS) for at, name in enumerate(PRESET_BINS)} | {NO_BIN: 1}
    return sorted(in_natural_order(names), key=lambda name: ranks.get(name, 0))


def no_bin_note(classes: Sequence[str]) -> str:
    return (
        f"No bin is known for {listing(classes, 50)}. Write a table with the columns from and "
        "bin, and give it to `wastebench taxonomy`."
    )


NO_HAZARDS_NOTE = (
    "No bin is marked as hazardous, so nothing shows whether hazardous items go astray. Say which "
    "are with `wastebench taxonomy NAME --hazardous BIN`, or `--hazardous none`."
)
