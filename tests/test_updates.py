"""A large set that changes a little is updated, with the results of a fresh fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import drawing, encoded, write
from wastebench.datasets import growth
from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.findings.label import DoubtfulLabel
from wastebench.datasets.curation.neighbours import nearest_rows, unit_rows
from wastebench.datasets.curation.searches import nearest_with_new
from wastebench.datasets.pixels import ImageRef
from wastebench.models.contract import Examples
from wastebench.models.earlier import EarlierFit
from wastebench.models.frozen.head import fit_head
from wastebench.models.frozen.updating import keep_fit, update_fit

RNG = np.random.default_rng(0)
LABELS = np.arange(1200) % 4
FEATURES = 0.5 * RNG.normal(size=(4, 24))[LABELS] + RNG.normal(size=(1200, 24))
EVERYTHING = Examples([ImageRef("", str(at)) for at in range(1200)], LABELS, np.arange(1200) // 2)


@pytest.fixture(autouse=True)
def small_sets_count_as_large(monkeypatch):
    monkeypatch.setattr(growth, "LEAST_ITEMS", 10)


@pytest.mark.parametrize(("new", "wanted"), [(0, 20), (1, 20), (300, 20), (40, 1)])
def test_the_search_for_new_rows_finds_what_a_whole_search_does(new, wanted):
    rng = np.random.default_rng(new)
    vectors, is_new = unit_rows(rng.normal(size=(700, 12))), rng.permutation(700) < new
    earlier = nearest_rows(vectors[~is_new], wanted)[1]
    nearest, distances = nearest_with_new(vectors, is_new, earlier)
    whole, whole_distances = nearest_rows(vectors, wanted)
    assert np.allclose(distances, whole_distances, atol=1e-5)
    assert np.array_equal(nearest, np.where(is_new[whole] | is_new[:, None], whole, -1))


@pytest.mark.parametrize(
    ("rows", "labels", "is_small"),
    [
        (range(210), [0, 1] * 105, True),
        (range(211), [0, 1] * 105 + [0], False),
        (range(6, 205), [0] * 199, False),
        (range(201), [0] * 200 + [1], False),
        (range(206), [0] * 195 + [1] * 11, False),
    ],
)
def test_an_update_is_for_a_small_change_to_the_set_and_to_each_class(rows, labels, is_small):
    assert bool(growth.small_change(np.arange(200), np.array(rows), labels)) == is_small


def embed(images):
    return FEATURES[[int(image.content_hash) for image in images]]


def fitted(train, earlier=None, **options):
    workings = []
    head, answers = fit_head(
        *(embed(train.images), train.labels, train.groups),
        **{"class_count": 4, "seed": 0, "landmarks": 200, "note": workings.append, **options},
    )
    if earlier:
        keep_fit(earlier, train, head, answers, *workings)
    return head, answers


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    return EarlierFit(Memory("set"), "recipe", name="kept")


def test_an_updated_head_solves_the_equations_of_todays_items(earlier):
    old, train = EVERYTHING.where(np.arange(601)), EVERYTHING.where(np.arange(8, 620))
    before, old_answers = fitted(old, earlier, ridge=0.1)
    updated = update_fit(earlier, train, embed)
    head = updated.head
    assert updated.changed == 8 + 19
    assert len(head.landmarks) < 200
    assert not (head.landmarks[:, None] == FEATURES[:8]).all(axis=2).any()

    kernel, between = (head.kernel(one, float) for one in (embed(train.images), head.landmarks))
    system = kernel.T @ kernel + 0.1 * (between + 1e-3 * np.eye(len(between)))
    exact = kernel @ np.linalg.solve(system, kernel.T @ (np.eye(4)[train.labels] - 0.25))
    scores = kernel @ head.weights
    assert np.allclose(scores / scores.std(axis=0), exact / exact.std(axis=0), atol=1e-3)

    test = FEATURES[700:]
    now, was, fresh = (
        one.probabilities(test) for one in (head, before, fitted(train, ridge=0.1)[0])
    )
    assert not np.allclose(now, was, atol=0.01)
    accuracies = [(one.argmax(axis=1) == LABELS[700:]).mean() for one in (now, fresh)]
    assert accuracies[0] > max(0.6, accuracies[1] - 0.02)
    assert np.array_equal(updated.out_of_fold[:593], old_answers[8:])


def test_a_new_shot_is_answered_by_the_fold_that_left_its_group_out(earlier):
    old = EVERYTHING.where(np.arange(600))
    answers = fitted(old, earlier)[1]
    updated = update_fit(earlier, old.where(np.r_[:600, :20]), embed)
    assert np.allclose(updated.out_of_fold[600:], answers[:20], atol=1e-3)


def test_a_fit_is_not_updated_if_it_saw_a_held_out_item_or_was_made_otherwise(earlier):
    fitted(EVERYTHING.where(np.arange(600)), earlier)
    train = EVERYTHING.where(np.arange(2, 610))
    assert update_fit(replace(earlier, held_out=EVERYTHING.images[700:]), train, embed)
    for change in ({"held_out": EVERYTHING.images[:2]}, {"made_from": "x"}, {"is_usable": False}):
        assert update_fit(replace(earlier, **change), train, embed) is None


def test_a_run_updates_until_it_is_forced_or_a_label_changes(api, photos, name, table, monkeypatch):
    def is_update(**options):
        job = api.run(photos, name=name, **options)
        return "updated with" in " ".join(job.train.notes)

    sizes, score = [], DoubtfulLabel.score
    monkeypatch.setattr(
        DoubtfulLabel, "score", lambda kind, it: sizes.append(len(it.items)) or score(kind, it)
    )
    monkeypatch.setattr(growth, "MOST_CHANGE", 0.1)
    assert not is_update()
    before = table(name)
    write(photos / "paper/misfiled.jpg", encoded(drawing("glass", 900)))
    for material in ("glass", "metal"):
        for seed in (901, 902):
            write(photos / f"{material}/new{seed}.jpg", encoded(drawing(material, seed)))
    assert is_update()
    after = table(name)
    assert sizes[1:] == [5]
    assert after.loc[before.index, "label_score"].equals(before["label_score"])
    assert after.loc["paper/misfiled.jpg", "suggested_label"] == "glass"

    assert not is_update(force=True)
    new, doubts = after.index.difference(before.index), ["suggested_label", "off_topic_kind"]
    pd.testing.assert_frame_equal(table(name).loc[new, doubts], after.loc[new, doubts])
    (photos / "paper/misfiled.jpg").rename(photos / "glass/misfiled.jpg")
    api.ingest(photos, name=name)
    api.audit(name)
    assert sizes[2:] == [sizes[0] + 5] * 2
