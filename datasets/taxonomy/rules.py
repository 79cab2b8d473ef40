"""Tables that rename, merge and drop classes, and what they make of a source's labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import usual_bin


@dataclass(frozen=True)
class Rule:
    """What becomes of the class `old`. Rules that give the same `new` name merge their classes."""

    old: str
    new: str | None = None
    bin: str | None = None
    drop: bool = False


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
    """Each class's bin, once the classes that share a name have been merged."""
    claims: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.bin and not outcome.dropped:
            claims.setdefault(outcome.label, []).append(outcome)
    bins = {}
    for label, rivals in claims.items():
        strongest = max(rival.authority for rival in rivals)
        named = sorted({str(rival.bin) for rival in rivals if rival.authority == strongest})
        if len(named) > 1:
            raise WastebenchError(
                f"The class '{label}' would hold items of several bins ({listing(named)}). "
                "Give it one bin, or keep the classes apart, in a taxonomy table."
            )
        bins[label] = named[0]
    return bins
