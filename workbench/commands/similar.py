"""similar: find the items that look like some chosen ones."""

from collections.abc import Sequence

import numpy as np

from wastebench.command import command
from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.review_requests import find_items
from wastebench.datasets.store.dataset import Store
from wastebench.options import as_list


@command
def similar(name: str, items: Sequence[str], *, count: int = 200) -> list[str]:
    """Find the items that look most like any of `items`.

    Args:
        name: The dataset.
        items: Sample ids, paths or names within the source.
        count: How many to find.

    Returns:
        Their sample ids, most alike first.
    """
    from wastebench.models.embedding import Embedder

    table = readable(Store.open(name).items())
    chosen = table.index.isin(find_items(table, list(map(str, as_list(items)))))
    vectors = unit_rows(Embedder.identity(Embedder().embed(images_of(table))))
    likeness = (vectors @ vectors[chosen].T).max(axis=1) + chosen
    return table.index[np.argsort(-likeness, kind="stable")[:count]].tolist()
