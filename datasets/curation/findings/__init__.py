"""The kinds of finding. Each module here adds its own, by subclassing `Finding`."""

import importlib
import pkgutil
from functools import cache

import pandas as pd

from wastebench.datasets.curation.finding import Evidence, Finding
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.items import DROPPED, REVIEWER, plain, with_issue


@cache
def findings() -> dict[str, Finding]:
    """Every kind by its name, in order."""
    modules = (
        importlib.import_module(one.name) for one in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    classes = (one for module in modules for one in vars(module).values() if isinstance(one, type))
    kinds = {one for one in classes if issubclass(one, Finding) and hasattr(one, "name")}
    return {kind.name: kind() for kind in sorted(kinds, key=lambda one: (one.order, one.name))}


def find_finding(name: str) -> Finding:
    if name not in findings():
        raise WastebenchError(
            f"There is no kind of issue '{name}'; choose from {listing(findings())}."
        )
    return findings()[name]


def finding_fields() -> dict[str, type]:
    return {name: kind for one in findings().values() for name, kind in one.fields.items()}


def reason_title(reason: str) -> str:
    """An `excluded_reason` in words."""
    others = {REVIEWER: "set aside by a reviewer", DROPPED: "class was dropped"}
    return others.get(reason) or findings()[reason].title


def scored(evidence: Evidence, kinds: list[Finding]) -> pd.DataFrame:
    """The fields of those `kinds`. Each sees, in `evidence.items`, what the earlier ones gave."""
    for kind in kinds:
        for name, values in kind.score(evidence).items():
            column = pd.Series(plain(values), evidence.items.index, object)
            evidence.items = evidence.items.assign(**{name: column})
    return evidence.items[list(dict.fromkeys(name for kind in kinds for name in kind.fields))]


def explain(items: pd.DataFrame) -> pd.Series:
    """For each item, a sentence for each of its `issues`."""
    found, told = items[items["issues"].map(len) > 0], {}
    for name in set(found["issues"].explode()):
        flagged = with_issue(found, name)
        told[name] = dict(zip(flagged.index, findings()[name].explain(flagged, items), strict=True))
    issues = zip(items.index.tolist(), items["issues"].tolist(), strict=True)
    reasons = [[told[name][item] for name in names] for item, names in issues]
    return pd.Series(reasons, items.index, dtype=object)
