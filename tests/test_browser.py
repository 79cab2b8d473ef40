"""The report, in headless Chromium. The App's browser tests are in test_app.py."""

import csv
import re
import socket

import fiftyone as fo
import numpy as np
import pytest
from playwright.sync_api import expect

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


def test_the_app_can_make_its_label_schemas(job):
    assert "major" in fo.load_dataset(job.dataset).generate_label_schemas(scan_samples=False)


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
