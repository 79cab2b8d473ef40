import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from helpers import cli
from wastebench import WastebenchError
from wastebench.evaluation.report.document import Table
from wastebench.evaluation.report.markup import latex_table
from wastebench.evaluation.statistics import compare_paired, holm

ODD = "=a_b&<i>"


@pytest.fixture(scope="module")
def rivals(api, drawn):
    api.run(drawn.folder, name="rivals", folds=3)
    api.train("rivals", settings={"ridge": 0.5}, run=ODD)
    for seed in (0, 1):
        api.train("rivals", model="lenet", epochs=2, seed=seed)
    return "rivals"


def test_runs_are_compared_item_by_item(api, rivals, table, tmp_path):
    found, rows = api.compare(rivals, out=tmp_path), table(rivals).query("~excluded")
    right = {one.run: (rows[f"pred_{one.run}"] == rows["label"]).to_numpy() for one in found.runs}
    assert [one.evaluation.accuracy for one in found.runs] == sorted(map(np.mean, right.values()))[
        ::-1
    ]
    tests = [
        compare_paired(
            right[one.first], right[one.second], rows["split_group"].to_numpy(str), 1 - 0.05 / 6
        )
        for one in found.differences
    ]
    assert [one.interval for one in found.differences] == [one.interval for one in tests]
    assert [one.corrected_p for one in found.differences] == holm([one.p for one in tests])
    verdicts = {frozenset([one.first, one.second]): one.verdict for one in found.differences}
    assert verdicts[frozenset(["probe", "lenet"])].startswith("probe beats lenet")
    assert "cannot tell" in verdicts[frozenset(["probe", ODD])]

    entries = {one.run: one for one in found.runs}
    lenet, by_fold = (
        entries["lenet"],
        pd.Series(right["lenet"]).groupby(rows["split"].to_numpy()).mean(),
    )
    assert (lenet.over_folds.mean, lenet.over_folds.deviation) == pytest.approx(
        (by_fold.mean(), by_fold.std())
    )
    assert (lenet.over_seeds.count, entries["probe"].over_seeds) == (2, None)
    epochs = json.loads(api.report(rivals, run="lenet").json.read_bytes())["fits"][-1]["epochs"]
    assert lenet.last_accuracy == pytest.approx(
        np.mean([one["validation_accuracy"] for one in epochs])
    )
    assert 60_000 < lenet.parameters < 63_000 < 21e6 < entries["probe"].parameters
    assert lenet.latency_ms > 0


def test_tables_and_figures_are_exported_with_names_as_text(api, rivals, tmp_path, page):
    written = api.report(rivals, run=[ODD, "lenet"], out=tmp_path)
    summary = pd.read_csv(written.files / "summary.csv")
    assert summary["Run"].tolist() == [f"'{ODD}", "lenet"]
    assert r"=a\_b\&\textless{}i\textgreater{}" in (written.files / "summary.tex").read_text(
        "utf-8"
    )
    assert r"=a\_b\&\<i\>" in written.markdown.read_text("utf-8")
    assert ODD in "".join(ElementTree.parse(written.files / "accuracy.svg").getroot().itertext())
    page.goto(written.html.as_uri())
    assert page.locator("#summary td").first.inner_text() == ODD
    assert page.locator("main i").count() == 0
    assert page.pdf().startswith(b"%PDF")
    assert "beats lenet" in cli("compare", rivals).stdout


def test_latex_keeps_a_rows_start_from_being_an_option():
    assert "{[}x] & 5\\% \\\\" in latex_table(Table("t", "T", ["a", "b"], [["[x]", "5%"]]))


def test_runs_on_other_splits_are_paired_on_what_both_held_out(api, cleaned, table):
    api.train(cleaned, run="first")
    with pytest.raises(WastebenchError, match="two runs or more"):
        api.compare(cleaned)
    api.split(cleaned, ratio="5:5", seed=2)
    api.train(cleaned, run="second")
    found, rows = api.compare(cleaned), table(cleaned)
    assert (
        found.differences[0].count
        == ((rows["role_first"] == "test") & (rows["role_second"] == "test")).sum()
    )
    assert "held out different items" in found.notes[-1]
    api.train(cleaned, run="fewer", classes=["glass", "metal"])
    with pytest.raises(WastebenchError, match="different classes"):
        api.compare(cleaned, run=["first", "fewer"])
