"""clean: set aside what is safe to."""

from dataclasses import dataclass
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.curation.cleaning import Cleaning
from wastebench.datasets.items import counts
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle, settled
from wastebench.groups import update_groups
from wastebench.options import CleanOptions


@dataclass(frozen=True)
class Cleaned:
    dataset: str
    dry_run: bool
    kept: int
    excluded: dict[str, int]
    """The items set aside, by reason."""
    newly_excluded: list[str]
    restored: list[str]


@command
def clean(name: str, **options: Unpack[CleanOptions]) -> Cleaned:
    """Set aside redundant copies, and copies whose labels conflict. No file is touched.

    What people decided, and files that cannot be read, stay as they are.

    Args:
        name: The dataset.

    Returns:
        What is set aside, and what this call changed.
    """
    store, dry_run, undo = Store.open(name), options["dry_run"], options["undo"]
    cleaning: Cleaning = "undo" if undo else "apply"
    with store.editing():
        if not undo:
            update_groups(store)
        before = store.items()
        plan = store.state.split
        after = settled(store, before, plan, cleaning) if dry_run else settle(store, cleaning)
    was_out = before["excluded_reason"].notna()
    return Cleaned(
        dataset=name,
        dry_run=dry_run,
        kept=int((~after["excluded"]).sum()),
        excluded=counts(after["excluded_reason"]),
        newly_excluded=sorted(after["name"][after["excluded"] & ~was_out]),
        restored=sorted(after["name"][~after["excluded"] & was_out]),
    )
