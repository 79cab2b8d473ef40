"""Large datasets get the answers that small ones do, and growing ones keep their groups."""

import threading
import time

import numpy as np
import pytest

from helpers import drawing, encoded, write
from wastebench.datasets.curation import copies, traits
from wastebench.datasets.curation.neighbours import nearest_rows, unit_rows
from wastebench.datasets.home import cache_folder
from wastebench.models import prefetch


@pytest.mark.parametrize("count", [30, 1500])
def test_the_exact_search_is_exact(count):
    vectors = unit_rows(np.random.default_rng(count).normal(size=(count, 12)))
    cosines = vectors @ vectors.T - 3 * np.eye(count)
    nearest, distances = nearest_rows(vectors, 20)
    assert np.allclose(1 - distances, -np.sort(-cosines)[:, :20], atol=1e-5)
    assert np.allclose(1 - distances, np.take_along_axis(cosines, nearest, axis=1), atol=1e-5)


def test_the_search_of_a_large_set_finds_every_close_pair():
    rng = np.random.default_rng(0)
    objects = rng.normal(size=(15_000, 64))
    shots = unit_rows(np.vstack([objects, objects + 0.35 * rng.normal(size=objects.shape)]))
    nearest, _ = nearest_rows(shots, 20)
    found = nearest[:, 0] == np.roll(np.arange(len(shots)), len(objects))
    assert found.reshape(2, -1).any(axis=0).all()


def test_the_search_of_a_large_set_copes_with_many_equal_rows():
    vectors = unit_rows(np.vstack([np.ones((900, 8)), np.eye(8)]))
    nearest, distances = nearest_rows(vectors, 20, exact_up_to=100)
    assert (nearest != np.arange(len(vectors))[:, None]).all()
    assert distances[:900].max() < 1e-5


def test_added_photos_alone_are_measured_and_the_old_groups_stay(
    api, photos, name, table, monkeypatch
):
    def counting(module, function):
        calls, real = [], getattr(module, function)
        monkeypatch.setattr(module, function, lambda *a, **k: calls.append(1) or real(*a, **k))
        return calls

    measured, compared = counting(traits, "signature"), counting(copies, "judge")
    api.ingest(photos, name=name)
    api.audit(name)
    first_pairs, before = len(compared), table(name)
    measured.clear()
    compared.clear()
    new = drawing("glass", 900)
    write(photos / "glass/new.jpg", encoded(new))
    write(photos / "glass/new-small.jpg", encoded(new.reduce(2)))
    api.ingest(photos, name=name)
    api.audit(name)
    assert len(measured) == 2
    assert 0 < len(compared) < first_pairs / 4

    after, groups = table(name), ["copy_group", "split_group"]
    assert (
        after.loc["glass/new.jpg", "copy_group"] == after.loc["glass/new-small.jpg", "copy_group"]
    )
    assert after.loc[before.index, groups].equals(before[groups])


def test_photos_are_embedded_while_others_are_decoded(api, photos, name, tmp_path, monkeypatch):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
    embedded, first = cache_folder("embeddings"), threading.Lock()

    def pause_after_the_first(image):
        hand_over(image)
        if first.acquire(blocking=False):
            deadline = time.monotonic() + 120
            while not list(embedded.glob(f"*/*/{image.content_hash}")):
                assert time.monotonic() < deadline
                time.sleep(0.05)

    with prefetch.prefetch_embeddings() as hand_over:
        api.ingest(photos, name=name, on_decoded=pause_after_the_first)
    assert first.locked()
