"""Tables that rename, merge and drop classes, and what they make of a source's labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.taxonomy.bins import BinUse, are_preset, one_spelling
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import usual_bin


@dataclass(frozen=True)
class Rule:
    """What becomes of the class `old`. Rules that give the same `new` name merge their classes."""

    old: str
    new: str | None = None
    bin: str | None = None
    drop: bool = False
    hazardous: bool | None = None
    """Of its bin, as is `treatment`."""
    treatment: str | None = None


Table = list[Rule]


@dataclass(frozen=True)
class Outcome:
    label: str
    bin: str | None
    authority: int
    """Who gave the bin: 0 for our published tables, 1 for the source, more for later tables."""
    dropped: bool = False


def code_key(label: str) -> str:
    """The form in which a table's entry matches a label: "07" is the code 7."""
    folded = fold(label)
    return str(int(folded)) if folded.isdecimal() and len(folded) < 20 else folded


def index(table: Table) -> dict[str, Rule]:
    return {code_key(rule.old): rule for rule in table}


def uses_in(table: Table) -> list[BinUse]:
    """What a table says of its bins."""
    said = (BinUse(rule.bin, rule.hazardous, rule.treatment) for rule in table if rule.bin)
    return list(dict.fromkeys(use for use in said if use != BinUse(use.bin)))


def apply_tables(
    label: str, stated_bin: str | None, tables: Sequence[Mapping[str, Rule]]
) -> Outcome:
    outcome = Outcome(label, stated_bin or usual_bin(label), int(stated_bin is not None))
    for number, table in enumerate(tables, start=2):
        rule = table.get(code_key(outcome.label))
        if rule is not None and not outcome.dropped:
            name = rule.new or outcome.label
            bin = rule.bin or outcome.bin or usual_bin(name)
            outcome = Outcome(name, bin, number if rule.bin else outcome.authority, rule.drop)
    return outcome


def agreed_bins(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """Each class's bin, once the classes that share a name have been merged.

    Once one bin is the user's own, the preset places no class, since it knows nothing of theirs.
    """
    claims: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.bin and not outcome.dropped:
            claims.setdefault(outcome.label, []).append(outcome)
    authority = {label: max(it.authority for it in rivals) for label, rivals in claims.items()}
    strongest = {
        label: [str(it.bin) for it in rivals if it.authority == authority[label]]
        for label, rivals in claims.items()
    }
    if not are_preset(bin for rivals in strongest.values() for bin in rivals):
        strongest = {label: rivals for label, rivals in strongest.items() if authority[label]}
    spelling = one_spelling([bin for rivals in strongest.values() for bin in rivals])
    bins = {}
    for label, rivals in strongest.items():
        named = sorted({spelling[bin] for bin in rivals})
        if len(named) > 1:
            raise WastebenchError(
                f"The class '{label}' would hold items of several bins ({listing(named)}). "
                "Give it one bin, or keep the classes apart, in a taxonomy table."
            )
        bins[label] = named[0]
    return bins
