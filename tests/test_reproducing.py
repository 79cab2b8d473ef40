import json

import numpy as np
import pytest
import yaml

from helpers import MATERIALS, cli_here, write
from small_networks import small_networks
from spies import Spy
from wastebench import WastebenchError
from wastebench.evaluation.reproduction import runner
from wastebench.evaluation.reproduction.batch_graph import BatchGraphFusion
from wastebench.evaluation.reproduction.recipes import built_in, load_recipe
from wastebench.models.registry import find_model
from wastebench.models.training import fit_model

SMALL = {"size": 64, "backbone": "resnet18.a1_in1k"}


def recipe(tmp_path, *rows, **more):
    plan = {"title": "Mine", "model": "spies:Spy", "protocol": {}, **more}
    plan["experiments"] = [{"name": "main", "title": "Main", "rows": list(rows)}]
    return write(tmp_path / "mine.yaml", yaml.safe_dump(plan))


@pytest.mark.parametrize("paper", built_in())
def test_every_row_of_a_built_in_recipe_is_listed_even_if_not_run(api, job, paper):
    found = api.reproduce(paper, job.dataset, time="0.000001s")
    rows = [row for one in load_recipe(paper)[1].experiments for row in one.rows]
    lines = [line for one in found.findings for line in one.lines]
    assert [(line.name, line.claim) for line in lines] == [(row.name, row.claim) for row in rows]
    assert found.report.markdown.read_text("utf-8").count("| not run") == 2 * len(rows)


def test_only_the_papers_protocol_leaks(api, cleaned, table, tmp_path):
    rows = [
        {
            "name": "copies",
            "settings": {"balance": "ros"},
            "protocol": {"grouped": False, "oversample_first": True},
        },
        {"name": "peeking", "protocol": {"epoch": "best on test"}},
    ]
    Spy.fitted.clear()
    api.reproduce(recipe(tmp_path, *rows, ratio="5:5"), cleaned, classes=["glass", "metal"])
    leaky, honest, peeking, _ = Spy.fitted
    items = table(cleaned).set_index("path")

    def groups(paths):
        return set(items["split_group"][list(paths)].dropna())

    assert groups(leaky.train) & groups(leaky.predicted)
    assert items["excluded"][list(leaky.train | leaky.predicted)].any()
    assert peeking.validation == peeking.predicted
    assert not groups(honest.train | honest.validation) & groups(honest.predicted)
    assert not items["excluded"][list(honest.train | honest.predicted)].any()
    assert api.describe_dataset(cleaned).runs == []


def test_rows_share_trainings_and_a_second_call_goes_on(api, job, tmp_path, monkeypatch):
    rows = [
        {"name": "plain", "claim": 99.5},
        {"name": "dark", "test": "darkened", "settings": {"flips": False}},
        {"name": "half", "share": 0.5},
        {"name": "broken", "model": "spies:Scores"},
    ]
    file, train = recipe(tmp_path, *rows, repeats=2), runner.run_training

    def interrupted(job, *more):
        if job.share < 1:
            raise KeyboardInterrupt
        return train(job, *more)

    Spy.fitted.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner, "run_training", interrupted)
        api.reproduce(file, job.dataset)
    plain, dark, _, broken = api.reproduce(file, job.dataset).findings[0].lines
    first, second, half_of_first, half_of_second = Spy.fitted
    assert first.train != second.train
    for whole, half in ((first, half_of_first), (second, half_of_second)):
        assert half.train < whole.train
        # Half of each class's groups, rounded. How many items they hold depends on the runtime.
        assert abs(2 * len(half.groups) - len(whole.groups)) <= len(whole.classes)
    assert dark.honest.results[0].auc != plain.honest.results[0].auc
    assert "not probabilities" in broken.own.not_run
    assert "99.5%" in cli_here("reproduce", file, job.dataset)


@small_networks()
def test_the_papers_graph_answers_by_its_company(examples):
    model = BatchGraphFusion(MATERIALS, settings=SMALL | {"epochs": 2, "batch_size": 22})
    fit_model(model, *examples)
    nodes = model.nodes(examples[1].images)
    together, alone = (model.logits_in_batches(nodes, size) for size in (64, 1))
    assert np.abs(together - alone).max() > 0.1


@pytest.mark.parametrize(
    ("paper", "only", "options"),
    [
        ("graph-fusion", "order", {"settings": SMALL}),
        ("pcanet-sdensenet", "entropy", {"settings": {"size": 32, "sample": 6}}),
        (
            "ce-efficientnetv2",
            "main",
            {"settings": {"size": 32, "variant": "s", "more_per_class": 1, "pretrained": False}},
        ),
    ],
)
@small_networks()
def test_a_papers_table_is_filled_at_a_stated_smaller_budget(api, job, paper, only, options):
    found = api.reproduce(paper, job.dataset, only=[only], epochs=1, **options)
    (table,) = [one for one in found.findings if one.name == only]
    assert all(line.own.results and line.honest.results for line in table.lines)
    assert "epochs=1" in found.budget
    assert f"--only {only}" in json.loads(found.report.json.read_bytes())["command"]
    if only == "order":
        assert len({line.honest.results[0].value for line in table.lines}) == 1


@pytest.mark.parametrize("paper", sorted(built_in().keys() - {"leaks"}))
def test_a_recipe_owes_nothing_to_its_models_own_defaults(paper, monkeypatch):
    def trainings():
        return runner.Reproduction(plan, runner.Budget(), 0)._views.keys()

    plan = load_recipe(paper)[1]
    adapter, before = find_model(plan.model).adapter, trainings()
    # Whether it compiles changes only its speed.
    kept = {key: value for key, value in adapter.defaults.items() if key == "compile"}
    monkeypatch.setattr(adapter, "defaults", kept)
    assert trainings() == before


def test_a_row_can_tune_its_model_first(api, job, tmp_path):
    file = recipe(tmp_path, {"name": "tuned", "search": "gwo"}, model="probe")
    (line,) = api.reproduce(file, job.dataset, trials=3).findings[0].lines
    assert line.honest.results[0].found.keys() == {"ridge", "gamma", "balance"}


def test_a_faulty_request_is_refused(api, job, tmp_path):
    for paper, options, message in [
        ("resnet", {}, "choose from ce-efficientnetv2"),
        ("leaks", {"only": ["nope"]}, "choose from leaks"),
        ("leaks", {"epochs": 3}, "has the setting epochs"),
        (recipe(tmp_path, {"name": "x", "test": "wet"}), {}, r"rows\.0\.test"),
        (write(tmp_path / "bad.yaml", "a: ["), {}, "not valid YAML"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.reproduce(paper, job.dataset, **options)
