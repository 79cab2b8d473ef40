"""The report's section on test photos that lie close to training photos."""

import numpy as np
import pandas as pd

from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.items import images_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.evaluation.closeness import nearest_in_training
from wastebench.models.embedding import Embedder
from wastebench.runs.results import reconciled


def test_each_test_item_is_paired_with_its_nearest_training_item(api, job):
    store = Store.open(job.dataset)
    run = store.state.runs[0]
    seen = reconciled(store, run, current_items(store)).items
    found = nearest_in_training(seen, run)
    assert len(found) == (seen["shown_as"] == "test").sum()
    assert found["likeness"].is_monotonic_decreasing
    vectors = pd.DataFrame(
        unit_rows(Embedder.identity(Embedder().embed(images_of(seen)))), seen.index
    )
    for item in found.itertuples():
        trained = seen["part"] != item.part if run.split.has_folds else seen["part"] == "train"
        likeness = vectors[trained] @ vectors.loc[item.Index]
        assert np.isclose(likeness.max(), item.likeness) and likeness.idxmax() == item.nearest

    farther = found[len(found) // 2 :]
    accuracy = (farther["truth"] == farther["predicted"]).mean()
    row = f"| Without the nearest half | {len(farther)} | {accuracy:.1%} |"
    assert row in job.report.markdown.read_text(encoding="utf-8")
    assert (
        found["name"].iloc[0]
        in job.report.html.read_text(encoding="utf-8").split('id="closest"')[1]
    )
