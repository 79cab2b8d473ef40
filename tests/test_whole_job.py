import json
import shutil
from pathlib import Path

import fiftyone as fo
import numpy as np
import pandas as pd
import pytest

from helpers import drawing, edit, encoded, sample, write, write_images
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder
from wastebench.models import embedding


def test_the_planted_faults_are_found(job, drawn, table):
    rows = table(job.dataset)
    reasons = rows["excluded_reason"].dropna().to_dict()
    assert reasons == {
        **dict.fromkeys(drawn.copies, "copy"),
        **dict.fromkeys([*drawn.conflicts, "glass/glass4.jpg"], "label_conflict"),
        **dict.fromkeys(drawn.broken, "unreadable"),
    }
    assert rows["excluded"].equals(rows["split"].isna())
    assert (
        rows.loc["glass/glass2.jpg", "copy_group"]
        == rows.loc["glass/glass2_small.jpg", "copy_group"]
    )
    assert len(set(rows["label_score"].nsmallest(14).index) & set(drawn.wrong_labels)) >= 6
    assert not rows.loc[drawn.wrong_labels, "excluded"].any()
    assert set(rows["major"]) == {"recyclable"}


def test_the_figures_can_be_recomputed_from_the_export(job, table):
    rows = table(job.dataset)
    tested = rows[rows["split"] == "test"]
    assert job.evaluation.count == len(tested)
    assert job.evaluation.accuracy == (tested["pred_probe"] == tested["label"]).mean() > 0.7
    assert rows.groupby("split")["role_probe"].unique().map(list).to_dict() == {
        "test": ["test"],
        "train": ["out-of-fold"],
        "val": ["validation"],
    }


def test_the_three_report_files_agree(job):
    figures = json.loads(job.report.json.read_text(encoding="utf-8"))
    assert figures["confusion"] == job.evaluation.confusion
    for path in (job.report.html, job.report.markdown):
        text = path.read_text(encoding="utf-8")
        assert f"{figures['accuracy']:.1%}" in text
        assert job.ingest.source not in text


def test_the_dataset_is_an_ordinary_fiftyone_one(job):
    dataset = fo.load_dataset(job.dataset, reload=True)
    assert dataset.persistent
    tested = dataset.match({"split": "test"}).first()
    tested._doc.validate()
    assert (tested.metadata.width, tested.metadata.height) == (384, 288)
    assert np.exp(tested.pred_probe.logits) == pytest.approx(
        tested.pred_probe.probabilities, abs=1e-6
    )
    results = dataset.load_evaluation_results("eval_probe")
    assert results.confusion_matrix().tolist() == job.evaluation.confusion
    errors = dataset.load_saved_view("Errors in glass")
    assert set(errors.values("ground_truth.label")) == {"glass"}
    assert "glass" not in errors.values("pred_probe.label")


def test_a_second_run_computes_nothing_again(api, job, drawn, monkeypatch):
    monkeypatch.setattr(embedding.Embedder, "compute", lambda *_: 1 / 0)
    again = api.run(drawn.folder, name=job.dataset, out=job.report.html.parent)
    assert (again.train.reused, again.ingest.added) == (True, 0)
    assert again.evaluation == job.evaluation


def test_without_the_caches_the_result_is_the_same(api, job, photos, name, monkeypatch, tmp_path):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
    before = {path: path.read_bytes() for path in photos.rglob("*.*")}
    api.ingest(photos, name=name)
    shutil.rmtree(cache_folder())
    assert api.run(photos, name=name).evaluation.log_loss == job.evaluation.log_loss
    assert {path: path.read_bytes() for path in photos.rglob("*.*")} == before


def test_new_changed_moved_and_removed_files(api, photos, name, table):
    api.run(photos, name=name)
    edit(name, "metal/metal9.jpg", label="glass", tags=["keep"])
    before = table(name)
    for seed in range(8):
        write(photos / f"paper/new{seed}.jpg", encoded(drawing("paper", 900 + seed)))
    write(photos / "glass/glass9.jpg", encoded(drawing("glass", 999)))
    (photos / "metal/metal9.jpg").rename(photos / "metal/renamed.jpg")
    (photos / "metal/metal10.jpg").rename(photos / "plastic/refiled.jpg")
    (photos / "paper/paper9.jpg").unlink()

    ingested = api.ingest(photos, name=name)
    assert (ingested.added, ingested.changed, ingested.missing) == (8, 1, 1)
    assert pd.isna(table(name).loc["glass/glass9.jpg", "pred_probe"])
    assert api.run(photos, name=name).run == "probe-2"
    after = table(name)
    assert after.loc["metal/renamed.jpg", "label"] == "glass"
    assert after.loc["plastic/refiled.jpg", "label"] == "plastic"
    assert sample(name, "metal/renamed.jpg").tags == ["keep"]
    assert after.loc["paper/paper9.jpg", "excluded_reason"] == "missing"
    both = before["split"].dropna().index.intersection(after["split"].dropna().index)
    assert len(both) > 100
    assert after.loc[both, "split"].equals(before.loc[both, "split"])
    assert after.filter(like="new", axis=0)["split"].notna().all()


def test_cleaning_can_be_previewed_and_undone(api, photos, name, table):
    api.ingest(photos, name=name)
    preview = api.clean(name, dry_run=True)
    assert table(name)["excluded"].sum() == 1
    assert api.clean(name).newly_excluded == preview.newly_excluded
    undone = api.clean(name, undo=True)
    assert (undone.restored, undone.excluded) == (preview.newly_excluded, {"unreadable": 1})
    assert len(undone.restored) == 17


@pytest.mark.parametrize(
    ("edited", "decision"),
    [
        ("glass/glass4.jpg", {"tags": ["keep"]}),
        ("glass/glass4.jpg", {"excluded": False}),
        ("plastic/bottle.jpg", {"tags": ["set-aside"]}),
        ("plastic/bottle.jpg", {"label": "glass"}),
    ],
)
def test_a_person_settles_a_conflict_for_good(api, photos, name, table, edited, decision):
    api.ingest(photos, name=name)
    api.clean(name)
    edit(name, edited, **decision)
    for _ in range(2):
        pair = table(name).loc[["glass/glass4.jpg", "plastic/bottle.jpg"]]
        assert pair["label"][~pair["excluded"]].tolist() == ["glass"]
        assert api.audit(name).conflicts == []
        api.clean(name)


def test_bins_and_subsets(api, photos, name):
    (photos / "paper").rename(photos / "trash")
    assert api.run(photos, name=name, level="major").evaluation.classes == ["other", "recyclable"]
    api.train(name, classes=["Glass", "metal"], run="two-of-them", settings={"ridge": "0.5"})
    assert api.evaluate(name).classes == ["glass", "metal"]
    assert api.predict(name, photos / "trash/paper9.jpg", run="probe")[0].major == "other"
    with pytest.raises(WastebenchError, match="no class 'glas'; choose from cardboard, glass"):
        api.train(name, classes=["glas", "metal"])
    with pytest.raises(WastebenchError, match="already a different run"):
        api.train(name, run="two-of-them")
    api.delete(name, run="two-of-them")
    assert api.describe_dataset(name).runs == ["probe"]
    assert not fo.load_dataset(name, reload=True).has_sample_field("pred_two_of_them")


def test_small_and_lopsided_data(api, tmp_path, name):
    names = [f"a/{n}.jpg" for n in range(50)] + [f"b/{n}.jpg" for n in range(5)] + ["c/0.jpg"]
    job = api.run(write_images(tmp_path, *names), name=name)
    assert job.split.classes["c"] == {"train": 1, "val": 0, "test": 0}
    assert "No items in test for c." in job.split.notes
    assert job.evaluation.per_class[2].recall is None
    assert "undefined" in job.report.html.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("only/{}.jpg", "at least two classes"), ("{}.jpg", "No item has a label")],
)
def test_too_few_classes_to_train(api, tmp_path, name, pattern, message):
    api.ingest(write_images(tmp_path, *map(pattern.format, range(20))), name=name)
    assert api.audit(name).items == 20
    with pytest.raises(WastebenchError, match=message):
        api.train(name)


def test_other_datasets_and_files_are_left_alone(api, job, drawn, photos, tmp_path):
    theirs = fo.Dataset("theirs", persistent=True)
    for call in (lambda: api.delete("theirs"), lambda: api.ingest(photos, name="theirs")):
        with pytest.raises(WastebenchError, match="did not make"):
            call()
    assert fo.dataset_exists(theirs.name)
    assert "theirs" not in [dataset.name for dataset in api.list_datasets()]
    with pytest.raises(WastebenchError, match="already holds"):
        api.ingest(photos, name=job.dataset)
    with pytest.raises(WastebenchError, match="inside the source"):
        api.export(job.dataset, drawn.folder / "table.csv")
    notes = write(tmp_path / "mine/report.md", "My own notes")
    with pytest.raises(WastebenchError, match="would be replaced"):
        api.report(job.dataset, out=notes.parent)


def test_delete_takes_our_files_and_not_the_photos(api, photos, name):
    api.run(photos, name=name)
    shown = Path(sample(name, "metal/download.jpg").filepath)
    count = len(list(photos.rglob("*.jpg")))
    api.delete(name)
    assert not fo.dataset_exists(name)
    assert not shown.exists()
    assert len(list(photos.rglob("*.jpg"))) == count
