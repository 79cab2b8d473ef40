"""train, on a real database."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from helpers import cli_here, drawing, encoded, write
from wastebench import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.models.engine import loop


def test_a_killed_training_is_no_run_and_resumes_to_the_unbroken_result(api, cleaned, table, capfd):
    api.split(cleaned, folds=2)
    options = {"model": "lenet", "epochs": 15, "balance": "smote", "settings": {"patience": 0}}
    api.train(cleaned, run="unbroken", **options)
    words = (
        f"train {cleaned} --run killed --model lenet --epochs 15 --balance smote --set patience=0"
    )
    folder = Store.open(cleaned).unfinished_folder
    with subprocess.Popen([sys.executable, "-m", "wastebench", *words.split()]) as process:
        while process.poll() is None and not list(folder.glob("*/fold0.safetensors")):
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    summary = api.describe_dataset(cleaned)
    assert (summary.runs, summary.unfinished) == (["unbroken"], ["lenet"])
    assert "pred_killed" not in table(cleaned)

    capfd.readouterr()
    assert json.loads(cli_here("train", cleaned, "--resume", "--json"))["run"] == "killed"
    assert capfd.readouterr().err.count("Epoch 15/15") == 2
    rows = table(cleaned)
    assert rows["confidence_killed"].equals(rows["confidence_unbroken"])
    assert api.describe_dataset(cleaned).unfinished == []
    again = api.train(cleaned, resume=True)
    assert (again.run, again.reused) == ("killed", True)


def test_a_training_does_not_resume_on_other_items(api, cleaned, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_record", interrupt)
        api.train(cleaned, model="lenet", epochs=1)
    api.split(cleaned, seed=5)
    with pytest.raises(WastebenchError, match="have changed"):
        api.train(cleaned, resume=True)
    api.delete(cleaned, unfinished=True)
    assert api.describe_dataset(cleaned).unfinished == []
    assert api.train(cleaned, model="LeNet", epochs=1).run == "lenet"
    assert api.train(cleaned, model="lenet", epochs=1, resume=True).reused


@pytest.mark.parametrize("model", [{}, {"model": "lenet", "epochs": 2}])
def test_classes_of_50_5_and_1(api, tmp_path, name, model):
    for material, count in (("glass", 50), ("paper", 5), ("metal", 1)):
        for seed in range(count):
            write(tmp_path / f"in/{material}/{seed}.jpg", encoded(drawing(material, seed)))
    job = api.run(tmp_path / "in", name=name, balance="smote", **model)
    assert "metal" in " ".join(job.split.notes)
    assert "fewer than 5 neighbours for paper" in job.train.notes[0]
    assert "repeated the one of metal" in job.train.notes[1]
    (fit,) = json.loads(job.report.json.read_bytes())["fits"]
    assert fit["counts"][1] == 1
    assert fit["balanced"] == [fit["counts"][0]] * 3

    # Metal is in no test part, and paper must not slip into its place.
    glass, metal, paper = job.evaluation.per_class
    assert (metal.name, metal.count, metal.recall, metal.f1) == ("metal", 0, None, None)
    assert [sum(row) for row in job.evaluation.confusion] == [glass.count, 0, paper.count]


def test_one_class_can_be_audited_but_not_trained(api, tmp_path, name):
    for seed in range(6):
        write(tmp_path / f"in/glass/{seed}.jpg", encoded(drawing("glass", seed)))
    api.ingest(tmp_path / "in", name=name, format="folders")
    assert api.audit(name).items == 6
    with pytest.raises(WastebenchError, match="at least two classes"):
        api.train(name, model="lenet")


def test_the_report_shows_curves_and_class_counts(api, cleaned, page):
    api.train(cleaned, model="lenet", epochs=3, balance="ros")
    report = api.report(cleaned)
    (fit,) = json.loads(report.json.read_bytes())["fits"]
    page.goto(report.html.as_uri())
    assert page.locator("#training img").evaluate("image => image.naturalWidth") > 0
    shown = list(map(int, page.locator("#training .bars small").all_inner_texts()))
    assert (shown[0::2], shown[1::2]) == (fit["counts"], [max(fit["counts"])] * len(fit["counts"]))
    assert f"Epoch {fit['kept_epoch']} was kept" in report.markdown.read_text(encoding="utf-8")


def test_an_ensemble_averages_runs_and_outlives_them(api, cleaned, table):
    api.train(cleaned)
    api.train(cleaned, model="lenet", epochs=2)
    api.train(cleaned, model="ensemble:probe,lenet")
    fields = [f"pred_{run}.probabilities" for run in ("probe", "lenet", "ensemble")]
    tested = Store.open(cleaned).dataset.match({"role_ensemble": "test"})
    probe, lenet, both = map(np.array, tested.values(fields))
    assert both == pytest.approx((probe + lenet) / 2)
    assert len(both) == api.evaluate(cleaned, run="probe").count

    api.delete(cleaned, run="lenet")
    again = api.predict(cleaned, *tested.values("source_path"), abstain=0.01)
    assert [one.confidence for one in again] == pytest.approx(both.max(axis=1), abs=1e-6)
    api.split(cleaned, seed=8)
    api.train(cleaned, run="later")
    with pytest.raises(WastebenchError, match="Train probe again"):
        api.train(cleaned, model="ensemble:probe,later")


def test_a_run_keeps_its_augmentation_when_the_file_goes(api, cleaned, tmp_path, drawn):
    steps = {"transform": {"__class_fullname__": "HorizontalFlip", "p": 0.5}}
    file = write(tmp_path / "steps.json", json.dumps(steps))
    api.train(cleaned, model="lenet", epochs=1, augment=file)
    file.unlink()
    assert api.predict(cleaned, drawn.folder / "glass")[0].label
    assert "own file (HorizontalFlip)" in api.report(cleaned).html.read_text(encoding="utf-8")


def test_options_that_a_model_lacks_are_refused(api, job):
    for options, message in [
        ({"epochs": 3}, "no setting 'epochs'"),
        ({"balance": "more"}, "'none', 'ros', 'smote' or 'weights'"),
        ({"model": "zero-shot", "balance": "ros"}, "balance=ros"),
        ({"model": "lenet", "epochs": 0}, "epochs=0"),
        ({"model": "lenet", "epochs": 2, "settings": {"epochs": 3}}, "not both"),
        ({"model": "ensemble"}, "Name the runs"),
        ({"model": "ensemble:probe"}, "two runs or more"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.train(job.dataset, **options)
    assert api.describe_dataset(job.dataset).unfinished == []
