"""How close each test item lies to what its model was trained on."""

import numpy as np
import pandas as pd

from wastebench.datasets.curation.neighbours import row_blocks, unit_rows
from wastebench.datasets.items import images_of, readable
from wastebench.datasets.progress import on_cores
from wastebench.datasets.runs import TESTED, Run
from wastebench.datasets.splits.plan import TRAIN

# Past this many comparisons, a random sample of the test items stands for them all.
_MOST_PAIRS = 500_000_000


def nearest_in_training(seen: pd.DataFrame, run: Run) -> pd.DataFrame:
    """Find each test item's nearest training item. Under folds, that is in another fold.

    Args:
        seen: The items that the run saw, reconciled.
        run: The run.

    Returns:
        The test items, closest first, with the id of the `nearest` and their `likeness`. It is
        empty if the run's training items are not known.
    """
    from wastebench.models.embedding import Embedder

    seen = readable(seen).sort_values(["content_hash", "name"])
    tested = seen[seen["shown_as"] == TESTED]
    trained = tested if run.split.has_folds else seen[seen["part"] == TRAIN]
    if tested.empty or trained.empty:
        return tested[:0]
    tested = tested.head(max(2000, _MOST_PAIRS // len(trained)))
    asked, known = (
        unit_rows(Embedder.identity(Embedder().embed(images_of(items))))
        for items in (tested, trained)
    )
    parts = pd.factorize(pd.concat([tested["part"], trained["part"]]))[0]
    own_parts, known_parts = np.split(parts, [len(tested)])

    def search(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        cosines = asked[rows] @ known.T
        cosines[own_parts[rows, None] == known_parts] = -1
        return cosines.argmax(axis=1), cosines.max(axis=1)

    nearest, likeness = map(
        np.concatenate, zip(*on_cores(search, row_blocks(len(asked))), strict=True)
    )
    found = tested.assign(nearest=trained.index[nearest], likeness=likeness)
    return found[likeness > -1].sort_values("likeness", ascending=False, kind="stable")
