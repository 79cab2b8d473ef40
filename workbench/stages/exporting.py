"""export: the item table as a file."""

from dataclasses import dataclass
from pathlib import Path

from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import read_predictions
from wastebench.datasets.tables import table_writer
from wastebench.evaluation.scoring import with_predictions
from wastebench.stages.settling import current_items

_COLUMNS = [
    *("path", "box", "label", "major", "issues", "copy_group", "split_group", "label_score"),
    *("excluded", "split", "excluded_reason", "unreadable", "suggested_label", "original_label"),
    *("source", "folder", "day", "camera", "content_hash"),
]


@dataclass(frozen=True)
class Exported:
    dataset: str
    path: Path
    rows: int
    columns: list[str]


def export(name: str, path: str | Path) -> Exported:
    """Write a row for each item, with every run's predictions, as .parquet or .csv."""
    target = Path(path).expanduser().absolute()
    write = table_writer(target)
    store = Store.open(name)
    store.refuse_inside_source(target)
    items = current_items(store)
    table = items[_COLUMNS].copy()
    for run in store.state.runs:
        predicted = with_predictions(items, read_predictions(store, run), run)
        table[f"pred_{run.name}"] = predicted["predicted"]
        table[f"confidence_{run.name}"] = predicted["confidence"].astype(float)
        table[f"role_{run.name}"] = predicted["shown_as"]
    write(table.astype({"label_score": float}).sort_values("path", kind="stable"))
    return Exported(name, target, len(table), list(table.columns))
