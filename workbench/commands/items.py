"""items: a dataset as a DataFrame."""

import pandas as pd

from wastebench.command import command
from wastebench.datasets.exporting.tables import item_table
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.runs.results import reconciled


@command
def items(name: str) -> pd.DataFrame:
    """Give a dataset's items as they stand now. Changing the frame does not change the dataset.

    Args:
        name: The dataset.

    Returns:
        A row for each item, indexed by its sample id. The columns are those of an exported table,
        with each run's predictions, and also `name`, `width` and `height`.
    """
    store = Store.open(name)
    found = current_items(store)
    table = table_with_runs(store, found).join(found[["name", "width", "height"]])
    return table.rename_axis("id").infer_objects()


def table_with_runs(store: Store, found: pd.DataFrame) -> pd.DataFrame:
    table = item_table(found, store.state.extra_fields)
    for run in store.state.runs:
        predicted = reconciled(store, run, found).predicted
        table[f"pred_{run.name}"] = predicted["predicted"].astype(object)
        table[f"confidence_{run.name}"] = predicted["confidence"].astype(float)
        table[f"role_{run.name}"] = predicted["shown_as"].astype(object)
    return table.sort_values("path", kind="stable")
