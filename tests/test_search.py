"""Looking for what no detector knows: by a description, by likeness and on a map."""

import fiftyone as fo
import numpy as np
import pytest
from scipy.spatial import KDTree

from helpers import draw_into
from wastebench import WastebenchError
from wastebench.datasets.curation.layout import lay_out
from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.pixels import Pixels


@pytest.mark.parametrize("count", [1, 2, 11, 600])
def test_the_map_keeps_clusters_together(count):
    rng, kinds = np.random.default_rng(0), np.arange(count) % 12
    points = lay_out(unit_rows(rng.normal(size=(12, 64))[kinds] + rng.normal(size=(count, 64))))
    assert points.shape == (count, 2) and np.isfinite(points).all()
    if count > 100:
        assert (kinds[KDTree(points).query(points, 2)[1][:, 1]] == kinds).mean() > 0.95


def test_browsing_finds_by_words_and_sets_up_fiftyones_own_tools(api, tmp_path, name, monkeypatch):
    for material in ("cardboard", "glass"):
        draw_into(tmp_path, material, range(3), folder="mixed")
    api.ingest(tmp_path, name=name)
    api.audit(name)
    api.review(name, ["mixed/glass2.jpg"], "set-aside")
    for wrong in ({"find": " "}, {"find": "a dog", "issue": "copy"}):
        with pytest.raises(WastebenchError, match="--find"):
            api.browse(name, open_browser=False, **wrong)

    load = Pixels.load

    def only_for_siglip(pixels, image):
        assert pixels.side == 224, "The audit's embeddings should have been enough."
        return load(pixels, image)

    monkeypatch.setattr(Pixels, "load", only_for_siglip)
    with api.browse(name, find="酒瓶", open_browser=False) as browsing:
        shown = browsing.app.session.view.values("name")
    assert sorted(shown[:2]) == ["mixed/glass0.jpg", "mixed/glass1.jpg"]
    assert (browsing.count, browsing.matches) == (5, shown)

    dataset = fo.load_dataset(name, reload=True)
    box = dataset.match({"name": "mixed/cardboard0.jpg"}).first().id
    alike = dataset.sort_by_similarity(box, k=2, brain_key="wastebench_similarity")
    assert alike.values("id") == api.similar(name, [box], count=2)
    assert dataset.load_brain_results("wastebench_map").points.shape == (6, 2)
