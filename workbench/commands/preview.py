"""preview: what an augmentation does to the dataset's photos."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wastebench.command import command
from wastebench.datasets.augmentation.presets import describe, resolve
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import images_of
from wastebench.datasets.splits.plan import TEST, check_seed
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.options import PreviewOptions

_PHOTOS = 6


@dataclass(frozen=True)
class Preview:
    dataset: str
    augment: str
    path: Path


@command
def preview(name: str, **options: Unpack[PreviewOptions]) -> Preview:
    """Write a PNG sheet of a few photos, of different classes, with several draws of each.

    Args:
        name: The dataset.

    Returns:
        The sheet's path.
    """
    from wastebench.datasets.augmentation.preview import write_sheet

    check_seed(seed := options["seed"] or 0)
    resolved, store = resolve(str(options["augment"] or "default")), Store.open(name)
    path = Path(options["out"] or store.reports_folder / "preview.png").expanduser().absolute()
    items = current_items(store).sort_values("content_hash")
    items = items[~items["excluded"] & (items["split"] != TEST)].sample(frac=1, random_state=seed)
    if items.empty:
        raise WastebenchError(f"The dataset '{name}' has no photos in use. Ingest some first.")
    turns = items.groupby("label", dropna=False).cumcount().sort_values(kind="stable")
    write_sheet(
        images_of(items.loc[turns.index[:_PHOTOS]]),
        resolved,
        seed,
        path,
        store.guard(for_pictures=True),
    )
    return Preview(name, describe(resolved), path)
