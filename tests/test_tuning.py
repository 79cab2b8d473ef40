import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

from helpers import cli_here
from spies import Dial
from wastebench import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.evaluation.report.plots import Plot
from wastebench.models.registry import find_model
from wastebench.models.tuning.space import decode, read_space

DIAL = {"model": "spies:Dial", "space": ["dial=-5..10"]}


@pytest.fixture(scope="module")
def shared(api, drawn):
    api.ingest(drawn.folder, name="tuned")
    api.split("tuned", ratio="5:3:2")
    return "tuned"


@pytest.fixture
def dataset(shared):
    forget(shared)
    return shared


@pytest.fixture(scope="module")
def resplit(api, drawn):
    """For the tests that choose their own split."""
    api.ingest(drawn.folder, name="resplit")
    api.clean("resplit")
    return "resplit"


def forget(dataset):
    shutil.rmtree(Store.open(dataset).folder / "studies", ignore_errors=True)
    Dial.fitted.clear()


def points(tuning):
    return [trial.point for trial in tuning.result.trials]


def test_the_papers_space_is_decoded_from_the_box():
    recipe = find_model("inception-v3")
    space = read_space(recipe.adapter.search_space, recipe, {})
    assert list(decode(space, -np.ones(3)).values()) == [1e-5, 1, 1]
    assert list(decode(space, np.ones(3)).values()) == [5e-4, 128, 10]
    periods = [decode(space, np.full(3, at))["step_period"] for at in np.arange(-0.995, 1, 0.01)]
    assert set(np.bincount(periods)[1:]) == {20}
    logged = read_space(["learning_rate=1e-5..1e-3:log"], recipe, {})
    assert decode(logged, np.zeros(1))["learning_rate"] == pytest.approx(1e-4)


@pytest.mark.parametrize("ratio", ["5:3:2", "8:2"])
@pytest.mark.parametrize("mode", [{"trials": 5}, {"sweep": True, "repeats": 2}])
def test_tuning_reads_no_test_item(api, resplit, table, ratio, mode):
    api.split(resplit, ratio=ratio)
    forget(resplit)
    api.tune(resplit, **DIAL, **mode)
    rows = table(resplit).set_index("path")
    for model in Dial.fitted:
        assert model.predicted == model.validation
        assert set(rows.loc[list(model.train | model.validation), "split"]) <= {"train", "val"}
        assert not {*rows["split_group"][list(model.train)]} & {
            *rows["split_group"][list(model.validation)]
        }
    assert len(Dial.fitted) > 4


def test_folds_leave_nothing_to_tune_on(api, resplit):
    api.split(resplit, folds=3)
    with pytest.raises(WastebenchError, match="every item is a test item"):
        api.tune(resplit, **DIAL)


def test_failures_do_not_end_a_study_and_no_point_is_trained_twice(api, dataset):
    space, estimates = ["notches=1..3", "mode=plain,broken"], []
    tuning = api.tune(
        dataset,
        model="spies:Dial",
        space=space,
        trials=30,
        weight=0.8,
        optimizers=["tpe"],
        on_estimate=lambda estimate: estimates.append((estimate.trials, len(Dial.fitted))),
    )
    result = tuning.result
    assert estimates == [(30, 2)]
    assert len(result.trials) == 30
    assert len(Dial.fitted) - 2 == len({json.dumps(point) for point in points(tuning)}) <= 6
    assert {trial.state for trial in result.trials} == {"complete", "failed"}
    assert sum(trial.state == "failed" for trial in result.trials[10:]) < 8
    assert "on purpose" in result.notes[0]
    assert result.best.fitness == pytest.approx(
        0.8 * result.best.sensitivity + 0.2 * result.best.specificity
    )
    with pytest.raises(WastebenchError, match="Every trial failed"):
        api.tune(dataset, **DIAL, trials=2, settings={"mode": "broken"})


@pytest.mark.parametrize("optimizer", ["mbwo", "eo", "tpe"])
def test_an_interrupted_study_goes_on_as_the_unbroken_one(api, dataset, monkeypatch, optimizer):
    # The other tests draw this plot, which here would take a quarter of the time.
    monkeypatch.setattr("wastebench.evaluation.report.tuning._searches", lambda _: Plot([]))
    options = {**DIAL, "optimizers": [optimizer], "trials": 18, "population": 4}
    unbroken = api.tune(dataset, **options)
    fits = len(Dial.fitted)
    forget(dataset)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dial, "interrupt_at", 12)
        api.tune(dataset, **options)
    resumed = api.tune(dataset, **options)
    assert points(resumed) == points(unbroken)
    assert len(Dial.fitted) == fits
    assert resumed.estimate.trials < 8
    longer = api.tune(dataset, **options | {"trials": 22})
    assert points(longer)[:18] == points(unbroken)
    assert abs(longer.result.best.point["dial"] - 3) < 1.5


def test_a_time_budget_ends_a_search(api, dataset):
    tuning = api.tune(dataset, **DIAL, time="1s")
    assert tuning.estimate.seconds <= 1
    assert len(tuning.result.trials) > 1


def test_poor_trials_of_a_network_are_pruned(api, dataset):
    options = {"model": "lenet", "space": ["learning_rate=1e-5..0.01:log"], "epochs": 8}
    options["settings"] = {"batch_size": 8, "augment": "none"}
    result = api.tune(dataset, **options, trials=12, optimizers=["random"]).result
    pruned = [trial for trial in result.trials if trial.state == "pruned"]
    assert pruned
    assert max(trial.fitness for trial in pruned) < result.best.fitness
    assert api.tune(dataset, **options, estimate_only=True).result is None


def test_optimisers_are_compared_over_repeated_runs(api, dataset, page, tmp_path):
    names = ["mbwo", "gwo", "woa", "soa", "random"]
    tuning = api.tune(
        dataset, **DIAL, optimizers=names, trials=6, repeats=2, population=4, out=tmp_path
    )
    result = tuning.result
    assert [len(one.best) for one in result.standings] == [2] * 5
    assert len(result.duels) == 10
    assert result.searches[0].trials[0].point != result.searches[5].trials[0].point
    page.goto(tuning.html.as_uri())
    assert page.locator("img.plot").evaluate("image => image.naturalWidth") > 0
    assert page.locator("#wilcoxon").inner_text().count("cannot tell") == 10
    rows = pd.read_csv(tmp_path / "tuning-files/trials.csv")
    assert rows["Sensitivity"].tolist() == pytest.approx(
        [one.sensitivity for one in result.trials], abs=1e-4
    )


def test_a_sweep_tells_a_setting_that_matters_from_one_that_does_not(api, dataset):
    space = ["dial=-5..3", "notches=1,2,3"]
    result = api.tune(dataset, model="spies:Dial", space=space, sweep=True, repeats=4).result
    dial, notches = result.effects
    assert list(dial.accuracies) == ["-5.0", "-3.0", "-1.0", "1.0", "3.0"]
    assert dial.tests.kruskal < 0.01 < notches.tests.kruskal
    assert result.best.point == {"dial": 3}


def test_the_command_line_gives_a_command_that_trains_the_best_point(api, dataset):
    ran = cli_here("tune", dataset, "--trials", 6, "--set", "landmarks=40", "--json")
    result = json.loads(ran)["result"]
    cli_here(*shlex.split(result["command"])[1:])
    settings = Store.open(dataset).state.runs[-1].settings
    assert settings.items() >= (result["best"]["point"] | {"landmarks": 40}).items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": ["depth=1..3"]}, "no setting 'depth'"),
        ({"space": ["ridge=5..1"]}, "a lower and a higher"),
        ({"space": ["ridge=0..1"]}, "ridge=0"),
        ({"space": ["landmarks=2.5..9"]}, "whole"),
        ({"space": ["ridge"]}, "KEY=LOW"),
        ({"model": "spies:Dial"}, "--space"),
        ({"optimizers": ["pso"]}, "mbwo, gwo"),
        ({"time": "10"}, "such as 90s"),
        ({"time": "1m", "repeats": 3}, "equal --trials"),
        ({"space": ["ridge=1,2"], "settings": {"ridge": 3}}, "both fixed and searched"),
    ],
)
def test_a_faulty_request_is_refused_before_any_trial(api, shared, options, message):
    with pytest.raises(WastebenchError, match=message):
        api.tune(shared, **options)
