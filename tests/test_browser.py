"""The report and the App, in headless Chromium."""

import csv
import re
import socket
from itertools import combinations

import fiftyone as fo
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from helpers import open_app
from wastebench import WastebenchError

ODD_NAMES = {
    "glass": "<img src=x onerror=alert(1)>",
    "paper": "$x",
    "metal": "=1+1",
    "plastic": "苹果",
    "cardboard": "香蕉",
}


def test_a_click_on_the_matrix_shows_those_photos(job, page, table):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(job.report.html.as_uri())
    rows = table(job.dataset).query("split == 'test'")
    classes, matrix = job.evaluation.classes, np.array(job.evaluation.confusion)
    for row, column in np.argwhere(matrix):
        page.click(f"[data-cell='{row}-{column}']")
        wanted = rows[(rows["label"] == classes[row]) & (rows["pred_probe"] == classes[column])]
        assert set(page.locator("#cell figcaption small").all_inner_texts()) == set(wanted.index)
        expect(page.locator("#cell img").first).to_have_js_property("naturalWidth", 220)
    assert page.inner_text("#accuracy") == f"{job.evaluation.accuracy:.1%}"
    assert [url for url in requests if not url.startswith("data:")] == [job.report.html.as_uri()]


def test_the_app_opens_on_a_confusion_in_both_directions(api, job, page, table):
    rows = table(job.dataset).query(
        "label != pred_probe and label in ('glass', 'paper') and pred_probe in ('glass', 'paper')"
    )
    assert set(rows["label"]) == {"glass", "paper"}
    with api.browse(job.dataset, confusion="Glass:paper", open_browser=False) as browsing:
        surest_first = rows.sort_values("confidence_probe", ascending=False).index.tolist()
        assert browsing.app.session.view.values("name") == surest_first
        assert browsing.roles == rows["role_probe"].value_counts().to_dict()
        listening = {
            connection.laddr.ip
            for child in psutil.Process().children(recursive=True)
            for connection in child.net_connections()
            if connection.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}

        open_app(page, browsing.url)
        expect(page.locator("[data-cy=looker]")).to_have_count(len(rows))
        expect(page.locator("[data-cy=looker]").get_by_text("out-of-fold")).to_have_count(
            browsing.roles["out-of-fold"]
        )
        page.locator("[data-cy=looker]").first.click()
        expect(page.locator("[data-cy=modal] canvas[canvas-loaded=true]")).to_be_visible()
        page.keyboard.press("Escape")
        page.click("[data-cy=new-panel-btn]")
        page.get_by_text("Model Evaluation").click()
        page.get_by_role("button", name=re.compile("Classification eval_probe")).click()
        expect(page.get_by_role("row", name=re.compile("^Support"))).to_contain_text(
            str(job.evaluation.count)
        )


def test_the_app_can_make_its_label_schemas(job):
    assert "major" in fo.load_dataset(job.dataset).generate_label_schemas(scan_samples=False)


def test_an_empty_confusion_names_the_largest(api, job, table):
    made = {frozenset(pair) for pair in table(job.dataset)[["label", "pred_probe"]].to_numpy()}
    a, b = next(p for p in combinations(job.evaluation.classes, 2) if frozenset(p) not in made)
    with api.browse(job.dataset, confusion=f"{a}:{b}", open_browser=False) as browsing:
        assert re.search(rf"never confused {a} with {b}.*\w+:\w+ \(\d+\)", browsing.showing)
        assert browsing.count == sum(browsing.roles.values()) > 0


def test_browse_refuses_what_it_cannot_do(api, job):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for options, message in [
            ({"confusion": "glass:wood"}, "no class 'wood'; choose from cardboard"),
            ({"confusion": "glass"}, "two classes"),
            ({"issue": "smell"}, "no kind of issue"),
            ({"run": "other"}, "no run 'other'"),
            ({"port": busy.getsockname()[1]}, "not free"),
        ]:
            with pytest.raises(WastebenchError, match=message):
                api.browse(job.dataset, open_browser=False, **options)


def test_odd_class_names_stay_text_everywhere(api, photos, page, tmp_path):
    for plain, odd in ODD_NAMES.items():
        (photos / plain).rename(photos / odd)
    job = api.run(photos, name="垃圾", folds=3, run="实验 1")
    assert "垃圾" in [dataset.name for dataset in api.list_datasets()]

    page.goto(job.report.html.as_uri())
    assert page.locator("#matrix th[scope=row]").all_inner_texts() == job.evaluation.classes
    assert page.locator("img[src=x]").count() == 0
    assert not re.search(r"(?<!\\)<img", job.report.markdown.read_text(encoding="utf-8"))
    with api.export("垃圾", tmp_path / "table.csv").path.open(encoding="utf-8-sig") as file:
        labels = {row["label"] for row in csv.DictReader(file)}
    assert labels == {*ODD_NAMES.values(), "'=1+1"} - {"=1+1"}

    (stored,) = [name for name in fo.list_datasets() if name.startswith("垃圾")]
    dataset = fo.load_dataset(stored, reload=True)
    assert len([view for view in dataset.list_saved_views() if "Errors in" in view]) == 5
    assert set(dataset.load_saved_view("Errors in $x").values("ground_truth.label")) == {"$x"}
