"""FiftyOne's own similarity search and embedding map, from embeddings that the audit has made."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wastebench.datasets.curation.layout import lay_out
from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.items import fingerprint, readable
from wastebench.datasets.store.dataset import Store

SIMILARITY, MAP = "wastebench_similarity", "wastebench_map"


def index_looks(store: Store, embed: Callable[[pd.DataFrame], np.ndarray]) -> None:
    """Bring the two brain runs up to date. Items that were never embedded are left out."""
    dataset, done = store.dataset, store.state.done
    items = readable(store.items()).dropna(subset="shot_group").sort_values("content_hash")
    current, keys = fingerprint(items[["content_hash"]]), (SIMILARITY, MAP)
    if items.empty or (done.get("brain") == current and all(map(dataset.has_brain_run, keys))):
        return
    import fiftyone.brain as brain

    vectors = unit_rows(embed(items))
    points = dict(zip(items.index, lay_out(vectors), strict=True))
    if done.pop("brain", None):
        store.save_state()
    for key in filter(dataset.has_brain_run, keys):
        dataset.delete_brain_run(key)
    index = brain.compute_similarity(
        dataset, embeddings=False, brain_key=SIMILARITY, backend="sklearn"
    )
    index.add_to_index(vectors, items.index.to_numpy(str))
    index.save()
    embedded = {"shot_group": {"$ne": None}, "missing": {"$ne": True}, "unreadable": None}
    brain.compute_visualization(dataset.match(embedded), points=points, brain_key=MAP)
    done["brain"] = current
    store.save_state()
