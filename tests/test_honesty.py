"""The rules in docs/evaluation.md."""

import shutil

import fiftyone as fo
import numpy as np
import pytest

from helpers import drawing, edit, encoded, write
from spies import Spy
from wastebench import WastebenchError
from wastebench.datasets.pixels import Pixels
from wastebench.models.engine.batches import Batches


def spans(rows, column="split_group"):
    return rows.groupby(column)["split"].nunique().max()


@pytest.mark.parametrize("options", [{}, {"ratio": "8:2"}, {"folds": 5}])
def test_no_group_spans_splits_even_without_cleaning(api, photos, name, table, options):
    api.ingest(photos, name=name)
    made = api.split(name, **options)
    rows = table(name)
    assert spans(rows) == spans(rows, "copy_group") == 1
    assert rows["split"].value_counts().to_dict() == made.counts


def test_only_an_explicit_split_reshuffles(api, photos, cleaned, table):
    api.split(cleaned, ratio="8:2", seed=3)
    first = table(cleaned)["split"]
    api.run(photos, name=cleaned)
    assert table(cleaned)["split"].equals(first)
    api.split(cleaned, ratio="8:2", seed=4)
    assert not table(cleaned)["split"].equals(first)
    with pytest.raises(WastebenchError, match="would be empty"):
        api.split(cleaned, group_by="source")
    assert api.describe_dataset(cleaned).split == "80/20, seed 4"


def test_grouping_by_a_field_and_holding_a_value_out(api, cleaned, table):
    dataset = fo.load_dataset(cleaned, reload=True)
    groups = dataset.values("shot_group")
    days = [f"day{int(group or '0', 16) % 8}" for group in groups]
    dataset.set_values("day", days)
    api.split(cleaned, group_by="day")
    assert spans(table(cleaned), "day") == 1

    dataset.set_values("belt", [at % 3 for at in range(len(dataset))])
    made = api.split(cleaned, hold_out="belt=2", group_by="none")
    assert dataset.match({"split": "test"}).distinct("belt") == [2]
    assert dataset.match({"belt": 2}).distinct("split") == ["test"]
    assert made.leaks_set_aside > 0
    assert spans(table(cleaned)) == 1
    for options, message in [
        ({"hold_out": "belt=7"}, "choose from 0, 1, 2"),
        ({"group_by": "weather"}, "no field 'weather'"),
        ({"group_by": "camera"}, "No item has a value"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.split(cleaned, **options)


def test_a_given_split_is_kept_less_its_leaks(api, tmp_path, name, table):
    for part, seeds in (("train", range(12)), ("test", range(50, 54))):
        for material in ("glass", "paper"):
            for seed in seeds:
                write(
                    tmp_path / f"in/{part}/{material}/{seed}.jpg", encoded(drawing(material, seed))
                )
    shutil.copy(tmp_path / "in/test/glass/50.jpg", tmp_path / "in/train/glass/leak.jpg")
    job = api.run(tmp_path / "in", name=name)
    rows = table(name)
    assert job.evaluation.count == 8
    assert rows.loc["glass/leak.jpg", "excluded"]
    placed = rows.dropna(subset="split")
    assert (placed["folder"].str.split("/").str[0] == placed["split"]).all()
    api.clean(name, undo=True)
    assert table(name).loc["glass/leak.jpg", "excluded_reason"] == "leak"


def test_folds_in_place_of_a_given_split_bring_no_copy_back(api, tmp_path, name):
    for material in ("glass", "paper"):
        for seed in range(8):
            photo = encoded(drawing(material, seed))
            write(tmp_path / f"in/train/{material}/{seed}.jpg", photo)
            for twin in "ab" * (seed < 2):
                write(tmp_path / f"in/val/{material}/{twin}{seed}.jpg", photo)
    job = api.run(tmp_path / "in", name=name, folds=2)
    assert job.evaluation.count == job.clean.kept == 16


@pytest.mark.parametrize("options", [{}, {"ratio": "8:2"}, {"folds": 3}])
def test_a_model_learns_from_nothing_that_it_is_tested_on(api, cleaned, table, options):
    api.split(cleaned, **options)
    Spy.fitted.clear()
    api.train(cleaned, model="spies:Spy")
    rows = table(cleaned).set_index("path")
    tested = set()
    for model in Spy.fitted:
        parts = [model.train, model.validation, model.predicted - model.validation]
        groups = [set(rows.loc[list(part), "split_group"]) for part in parts]
        assert model.validation
        assert sum(map(len, groups)) == len(set().union(*groups))
        assert not rows.loc[list(set().union(*parts)), "excluded"].any()
        tested |= parts[2]
    assert tested == set(rows.index[rows["split"].str.match("test|fold", na=False)])
    assert api.evaluate(cleaned).count == len(tested)


@pytest.mark.parametrize("balance", ["ros", "smote"])
def test_balancing_and_augmentation_draw_on_training_items_only(
    api, cleaned, table, balance, monkeypatch
):
    api.split(cleaned, ratio="8:2")
    drawn, make, load = set(), Batches.__getitem__, Pixels.load

    def watched(batches, step):
        with monkeypatch.context() as patch:
            patch.setattr(
                batches._pixels, "load", lambda ref: drawn.add(ref.path) or load(Pixels(32), ref)
            )
            return make(batches, step)

    monkeypatch.setattr(Batches, "__getitem__", watched)
    api.train(cleaned, model="lenet", balance=balance, epochs=1)
    rows = table(cleaned).set_index("path")
    unpredicted = rows[(rows["split"] == "train") & rows["role_lenet"].isna()]
    assert drawn == set(unpredicted.index)
    assert set(rows["split"][rows["role_lenet"] == "validation"]) == {"train"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"balance": "smote"},
        {"settings": {"head": "LogisticRegression"}},
        {"model": "lenet", "epochs": 4, "balance": "weights", "settings": {"patience": 1}},
    ],
)
def test_test_labels_choose_nothing(api, cleaned, table, options):
    def answers(run):
        threshold = api.predictor(cleaned, run=run, abstain=0.05).threshold
        assert 0 < threshold < 1
        return threshold, table(cleaned)[f"confidence_{run}"].tolist()

    api.train(cleaned, run="before", **options)
    dataset = fo.load_dataset(cleaned, reload=True)
    tested = dataset.match({"split": "test", "copy_group": None})
    tested.set_values("ground_truth.label", ["metal"] * len(tested))
    api.train(cleaned, run="after", **options)
    np.testing.assert_equal(answers("before"), answers("after"))


def test_a_prediction_is_the_same_alone_and_from_the_saved_model(api, job, drawn, table):
    stored = table(job.dataset).query("split == 'test'")
    together = {str(found.path): found for found in api.predict(job.dataset, drawn.folder)}
    (alone,) = api.predict(job.dataset, stored["path"].iloc[3])
    assert [together[path].confidence for path in stored["path"]] == pytest.approx(
        stored["confidence_probe"].tolist(), abs=1e-9
    )
    assert alone.confidence == pytest.approx(stored["confidence_probe"].iloc[3], abs=1e-9)
    assert "cut off" in together[str(drawn.folder / drawn.broken[0])].unreadable


def test_reviewing_test_items_keeps_the_original_figure(api, cleaned, table):
    api.train(cleaned)
    first = api.evaluate(cleaned)
    assert first.on_original_labels is None
    right = table(cleaned).query("split == 'test' and label == pred_probe and copy_group.isna()")
    edit(cleaned, right.query("label != 'metal'").index[0], label="metal")
    edit(cleaned, right.query("label == 'metal'").index[0], excluded=True)
    for _ in ("the same run", "a new run"):
        second = api.evaluate(cleaned)
        assert (second.count, second.correct) == (first.count - 1, first.correct - 2)
        assert second.on_original_labels.accuracy == first.accuracy
        assert "original labels" in api.report(cleaned).markdown.read_text(encoding="utf-8")
        api.train(cleaned)
    results = fo.load_dataset(cleaned, reload=True).load_evaluation_results(
        "eval_probe", cache=False
    )
    assert results.confusion_matrix().tolist() == second.confusion


def test_an_older_run_is_scored_on_what_it_really_held_out(api, cleaned):
    api.train(cleaned)
    first = api.evaluate(cleaned)
    api.split(cleaned, folds=3, seed=9)
    assert api.evaluate(cleaned) == first

    dataset = fo.load_dataset(cleaned, reload=True)
    dataset.match({"role_probe": "test"}).tag_samples("set-aside")
    with pytest.raises(WastebenchError, match="Train again"):
        api.evaluate(cleaned)


def test_a_broken_model_leaves_no_run(api, cleaned):
    for options, message in [
        ({"model": "spies:Scores"}, "not probabilities"),
        ({"model": "spies:Absent"}, "cannot be loaded"),
        ({"model": "resnet"}, "choose from probe"),
        ({"settings": {"depth": 3}}, "no setting 'depth'"),
        ({"settings": {"ridge": "soft"}}, "ridge=soft"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.train(cleaned, **options)
    assert api.describe_dataset(cleaned).runs == []
