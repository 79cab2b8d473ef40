"""split: place the items in train, val and test, or in folds."""

from typing import Unpack

from wastebench.command import command
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.splits.summary import Split
from wastebench.datasets.store.dataset import Store
from wastebench.options import SplitOptions
from wastebench.splits import changed, reshuffle


@command
def split(name: str, **options: Unpack[SplitOptions]) -> Split:
    """Make a new split, stratified by class, that keeps copies and repeated shots together.

    An option that is not given stays as it was in the last split.

    Args:
        name: The dataset.

    Returns:
        The number of items in each part, by class.
    """
    changed(SplitPlan.default(), options)  # A mistake is named before the database starts.
    store = Store.open(name)
    with store.editing():
        return reshuffle(store, options)
