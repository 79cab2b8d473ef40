"""Predictions made elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from helpers import drawing, encoded, voc, write
from wastebench import WastebenchError


@pytest.fixture(scope="module")
def made(api, drawn, tmp_path_factory):
    """A dataset, and random answers for all its items."""
    api.ingest(drawn.folder, name="imports")
    api.split("imports")
    path = api.export("imports", tmp_path_factory.mktemp("imports") / "table.parquet").path
    rows = pd.read_parquet(path).dropna(subset="split")[["path", "label", "split"]]
    classes = sorted(set(rows["label"]))
    rows[classes] = np.random.default_rng(0).dirichlet(np.ones(len(classes)), len(rows)).round(6)
    return rows.assign(prediction=rows[classes].idxmax(axis=1)), classes


def imported(api, path, **options):
    run = api.import_predictions("imports", path, **options).run
    return api.evaluate("imports", run=run)


def test_probabilities_become_a_run_scored_on_test_items_only(api, made, tmp_path):
    rows, classes = made
    tested = rows[rows["split"] == "test"]
    rows.to_parquet(tmp_path / "theirs.parquet")
    short = rows.assign(path=["\\".join(Path(path).parts[-2:]) for path in rows["path"]])
    short = short.rename(columns={name: f"Prob_{name.title()}" for name in classes}).iloc[
        ::-1, ::-1
    ]
    text = short.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    write(tmp_path / "excel.csv", f"Results\r\n\r\n{text}".encode("utf-8-sig"))
    for file in ("theirs.parquet", "excel.csv"):
        result = imported(api, tmp_path / file)
        assert result.count == len(tested)
        assert result.accuracy == (tested["prediction"] == tested["label"]).mean()
        shares = tested[classes].div(tested[classes].sum(axis=1), axis=0)
        assert result.log_loss == pytest.approx(log_loss(tested["label"], shares))
    assert "made elsewhere" in api.report("imports", run="theirs").html.read_text(encoding="utf-8")
    with pytest.raises(WastebenchError, match="no model"):
        api.predict("imports", rows["path"].iloc[0], run="theirs")


def test_labels_alone_leave_the_figures_that_need_more_undefined(api, made, tmp_path, page):
    tested = made[0][made[0]["split"] == "test"]
    tested[["path", "label", "prediction"]].to_csv(tmp_path / "bare.csv")
    tested[["path", "prediction"]].assign(confidence="10%").to_csv(tmp_path / "sure.csv")
    bare, sure = (imported(api, tmp_path / file) for file in ("bare.csv", "sure.csv"))
    assert bare.accuracy == sure.accuracy == (tested["prediction"] == tested["label"]).mean()
    assert (bare.macro_auc, bare.log_loss, bare.calibration_error) == (None, None, None)
    assert (sure.macro_auc, sure.log_loss) == (None, None)
    assert sure.calibration_error == pytest.approx(abs(sure.accuracy - 0.1))
    page.goto(api.report("imports", run="bare").html.as_uri())
    assert page.locator("#cell figure").count() > 0
    assert "% sure" not in page.locator("main").inner_text()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[rows["label"] != "glass"], "Every test item needs one"),
        (lambda rows: rows.assign(split=rows["split"].to_numpy()[::-1]), "another split"),
        (lambda rows: rows.assign(glass=rows["glass"] / 9 + 0.3), "sum to"),
        (lambda rows: rows.assign(glass=-2.5), "'-2.5' for a probability"),
        (lambda rows: rows[["path"]].assign(prediction=3), "predicts 3"),
        (lambda rows: rows[["path", "label", "split"]], "--column"),
        (lambda rows: rows.drop(columns="path"), "'path' column"),
        (
            lambda rows: pd.concat([rows[["path"]].assign(pred=one) for one in ("glass", "metal")]),
            "two answers",
        ),
    ],
)
def test_a_faulty_file_makes_no_run(api, made, tmp_path, spoil, message):
    spoil(made[0]).to_csv(tmp_path / "faulty.csv", index=False)
    with pytest.raises(WastebenchError, match=message):
        api.import_predictions("imports", tmp_path / "faulty.csv")
    assert "faulty" not in api.describe_dataset("imports").runs


def test_boxes_are_matched_from_an_exported_table(api, tmp_path, name):
    for seed in range(24):
        photo = drawing("glass", seed)
        write(tmp_path / f"in/{seed}.jpg", encoded(photo))
        width, height = photo.size
        boxes = [("=glass", 0, 0, width, height), ("paper", 20, 20, width - 20, height - 20)]
        write(tmp_path / f"in/{seed}.xml", voc(*boxes, size=photo.size))
    api.ingest(tmp_path / "in", name=name)
    api.train(name, model="spies:MeanColour", run="own")
    api.import_predictions(name, api.export(name, tmp_path / "back.csv").path)
    own, back = (api.evaluate(name, run=run) for run in ("own", "back"))
    assert back.confusion == own.confusion
    assert back.calibration_error == pytest.approx(own.calibration_error)
