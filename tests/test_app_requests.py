"""What the App's page asks of Python, without a browser."""

import sys
from random import Random

import fiftyone as fo
import numpy as np
import pytest

from helpers import MATERIALS, drawing, edit, encoded, free_port, stored, voc, write
from wastebench import WastebenchError
from wastebench.app import cards, deciding, queues, server
from wastebench.app.desk import Desk
from wastebench.app.explaining import explanation
from wastebench.datasets import decisions
from wastebench.datasets.items import images_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.predictions import find_run, model_folder
from wastebench.evaluation.understanding import heat_maps
from wastebench.models.saving import load_model


def desk(name):
    return Desk.of(Store.open(name))


def take(name, *steps):
    return deciding.take_steps(desk(name), steps)["results"]


@pytest.fixture(scope="module")
def plain(api, plain_photos):
    api.ingest(plain_photos, name="plain")
    return "plain"


@pytest.mark.parametrize("seed", range(5))
def test_taking_back_any_decision_is_as_if_it_had_not_been_made(plain, seed):
    rng, start = Random(seed), desk(plain).items.head(1)
    choices = [("keep", None), ("set-aside", None), ("forget", None)]
    choices += [("relabel", label) for label in ("jar", "tin", start["label"].iloc[0])]

    def after(wanted):
        table = start
        for decision, label in wanted:
            table = decisions.decide(table, [(start.index[0], decision, label)], 0)
        return table

    def standing(table):
        return table["label"].iloc[0], sorted(table["tags"].iloc[0])

    for _ in range(6):
        table = after(rng.choices(choices, k=6))
        while log := decisions.history(table):
            table = decisions.undo(table, [log.pop(rng.randrange(len(log)))])
            assert standing(table) == standing(after((e.decision, e.after.label) for _, e in log))
            assert decisions.with_edits_logged(table)["log"].equals(table["log"])


def test_only_the_latest_steps_are_remembered(api, plain, monkeypatch):
    monkeypatch.setattr(deciding, "_REMEMBERED", 1)
    steps = [
        {"key": item, "decision": "set-aside", "items": [item]} for item in desk(plain).items.index
    ]
    results = [take(plain, step) for step in steps[:4]]
    assert list(deciding._taken) == [step["key"] for step in steps[2:4]]
    assert take(plain, steps[3]) == results[3]
    api.review(plain, undo=4)


def test_the_audits_doubt_returns_when_the_last_relabelling_goes(api, photos, name, drawn):
    api.ingest(photos, name=name)
    api.audit(name)
    photo = drawn.wrong_labels[0]
    item, suggestion = stored(name).loc[photo, ["id", "suggested_label"]]
    (first,) = take(name, {"decision": "accept", "items": [item]})
    api.audit(name)
    (second,) = take(name, {"decision": "relabel", "items": [item], "label": "jar"})
    take(name, {"undo": first["time"]})
    assert stored(name).loc[photo, "label"] == "jar"
    (queue,) = (one for one in queues.queues(desk(name)) if one["kind"] == "label")
    assert queue["done"] == 1
    take(name, {"undo": second["time"]})
    assert stored(name).loc[photo, ["suggested_label", "issues"]].tolist() == [
        suggestion,
        ["label"],
    ]
    assert "taken back already" in take(name, {"undo": second["time"]})[0]["error"]


def test_a_step_that_makes_no_sense_is_refused_and_holds_up_no_other(api, cleaned):
    edit(cleaned, "paper/paper9.jpg", ground_truth=None)
    ids = stored(cleaned)["id"]
    glass, plastic = ids[["glass/glass4.jpg", "plastic/bottle.jpg"]]
    results = take(
        cleaned,
        {"decision": "keep", "items": [ids["paper/paper9.jpg"]]},
        {"decision": "accept", "items": [ids["paper/paper8.jpg"]]},
        {"decision": "keep", "items": [ids["metal/download.jpg"], "0" * 24]},
        {"decision": "keep", "items": [glass]},
        {"decision": "keep", "items": [plastic]},
        {"decision": "relabel", "items": [plastic], "label": "Glass"},
        {"decision": "keep", "items": [plastic]},
    )
    assert ["error" in one for one in results] == [True, True, True, False, True, False, False]
    # That would leave one picture kept under two labels.
    assert "cannot all be kept" in take(cleaned, {"undo": results[5]["time"]})[0]["error"]
    assert [one.decision for one in api.review(cleaned, list=True).decisions[-3:]] == [
        "keep",
        "relabel",
        "keep",
    ]


def test_a_decision_on_a_whole_queue_spares_the_copies_in_use(cleaned):
    before = stored(cleaned)
    (result,) = take(cleaned, {"decision": "set-aside", "items": [*before["id"]], "queue": "copy"})
    assert result["count"] == (before["excluded_reason"] == "copy").sum() > 0
    assert stored(cleaned)["excluded"].equals(before["excluded"])


def test_a_heat_map_is_from_the_model_that_erred(api, cleaned, drawn):
    api.split(cleaned, folds=3)
    api.train(cleaned)
    photo = drawn.wrong_labels[0]
    store, item = Store.open(cleaned), stored(cleaned).loc[photo]
    (found,) = api.explain(cleaned, [item["id"]])
    assert found.note == f"From the model that held out {item['split']} and gave this answer."

    run = find_run(store, None)
    row = desk(cleaned).run(None).items.loc[[item["id"]]]
    kept = load_model(run, model_folder(store, run))
    (of_kept,) = heat_maps(kept, images_of(row), [row["answers"].iloc[0].argmax()])
    assert np.max(found.heat) == 1
    assert np.abs(of_kept - found.heat).max() > 0.01

    api.train(cleaned, model="spies:MeanColour")
    (found,) = api.explain(cleaned, [item["id"]])
    assert found.heat is None
    assert "was not kept, and the kept one has trained on this photo" in found.note


def test_a_boxs_heat_map_lies_on_its_crop(api, tmp_path, name):
    for seed in range(24):
        material = MATERIALS[seed % 3]
        write(tmp_path / f"in/{seed}.jpg", encoded(drawing(material, seed)))
        write(tmp_path / f"in/{seed}.xml", voc((material, 110, 20, 270, 270), size=(384, 288)))
    api.ingest(tmp_path / "in", name=name)
    api.train(name)
    item = stored(name).query("split == 'test'").iloc[0]
    look = explanation(Store.open(name), desk(name).run(None), item["id"])
    assert look["heat"].startswith("data:image/png")
    assert look["path"] == item["display_path"] != item["context_path"]
    assert look["shape"] == item["width"] / item["height"] < 1
    assert cards.cards(desk(name), [item["id"]])[0]["whole"] == item["context_path"]
    assert api.explain(name, [item["id"]])[0].heat
    assert fo.load_dataset(name, reload=True).count("heat_probe") == 0


def test_a_slow_start_gives_one_message_and_a_failed_one_an_error(monkeypatch, capfd):
    def start(script):
        monkeypatch.setattr(server._Server, "command", [sys.executable, "-c", script])
        return server._Server(port, "127.0.0.1")

    port = free_port()
    monkeypatch.setattr(server, "_USUAL_SECONDS", 0)
    start(
        f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(300)"
    ).stop()
    assert "".join(capfd.readouterr()) == "The App is slow to start. Still waiting for it.\n"
    with pytest.raises(WastebenchError, match="stopped as it started"):
        start("pass")
