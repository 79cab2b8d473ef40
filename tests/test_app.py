"""The App in headless Chromium. The tests share one dataset, one server and one page.

Most are in app_errors.py and app_reviewing.py. They are collected here, because each test file may
go to another process, which would start a server of its own. Those below leave the page changed,
and so come last.
"""

import re
import shutil
from itertools import cycle

import pytest
from playwright.sync_api import expect

from app_driver import Driver
from app_errors import *  # noqa: F403
from app_errors import cell
from app_reviewing import *  # noqa: F403
from app_reviewing import MARKUP
from wastebench.datasets.taxonomy.published import published_classes

RENAMED = {"cardboard": "cardboard box", "metal": MARKUP, "plastic": "蛋壳"}


@pytest.fixture(scope="module")
def running(api, browser, drawn, tmp_path_factory):
    photos = shutil.copytree(drawn.folder, tmp_path_factory.mktemp("app") / "photos")
    for plain, odd in RENAMED.items():
        (photos / plain).rename(photos / odd)
    api.ingest(photos, name="app")
    api.audit("app")
    api.clean("app")
    api.train("app", model="spies:MeanColour", run="colour")
    api.train("app")
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        driver = Driver(api, context.new_page(), "app")
        driver.requests, driver.errors = [], []
        driver.page.on("request", lambda request: driver.requests.append(request.url))
        driver.page.on("pageerror", lambda error: driver.errors.append(error.message))
        driver.start(confusion="Glass:paper")
        # FiftyOne's welcome returns after a restart on another port.
        welcome = driver.page.get_by_role("button", name="Dismiss")
        welcome.click()
        driver.page.add_locator_handler(welcome, lambda button: button.click())
        yield driver
        driver.stop()


@pytest.fixture
def app(api, running):
    """Each test leaves the grid in view, and no decision behind."""
    yield running
    if running.reviewer.count():
        running.press("Escape")
    running.saved()
    if made := api.review("app", list=True).decisions:
        api.review("app", undo=len(made))
    errors, running.errors[:] = list(running.errors), []
    # FiftyOne's own page throws this one now and then, while its sidebar loads.
    assert set(errors) <= {"entry is loading"}
    assert running.page.locator("img[src=x]").count() == 0


def test_seventy_chinese_classes_are_grouped_by_bin(api, app, tmp_path):
    known = {one.chinese: one.bin for one in published_classes("huawei-2020")}
    classes = [*known, *(f"其它第{number}类" for number in range(70 - len(known)))]
    used = app.items().query("~excluded").sort_values("split")
    labels = [name for name, _ in zip(cycle(classes), used.index)]
    used[["path"]].assign(decision="relabel", label=labels).to_csv(tmp_path / "d.csv", index=False)
    api.review("app", tmp_path / "d.csv")
    api.train("app", model="spies:MeanColour", run="seventy")

    # It was trained while the page was open.
    app.page.evaluate("window.dispatchEvent(new Event('focus'))")
    app.tab("Errors")
    app.panel.get_by_label("Run", exact=True).select_option("seventy")
    rows = app.panel.locator(".wb-matrix th[scope=row]")
    expect(rows).to_have_count(70)
    bins = [known.get(name) for name in rows.all_inner_texts()]
    order = ["kitchen", "recyclable", "hazardous", "other", None]
    assert bins == sorted(bins, key=order.index)
    app.button("Enlarge").click()
    expect(app.page.get_by_role("dialog").locator("th[scope=col]")).to_have_count(70)
    app.press("Escape")
    app.button("recyclable").click()
    expect(rows).to_have_count(bins.count("recyclable"))
    wrong = app.panel.locator(".wb-wrong").last
    truth, answer = (wrong.get_attribute(f"data-{side}") for side in ("truth", "answer"))
    app.panel.get_by_placeholder("Find a class").fill(truth)
    cell(app, truth, answer).click()
    expect(app.says).to_contain_text(re.compile(f"Run seventy. .* of {truth} taken for {answer}"))
    expect(app.tiles.first).to_contain_text(answer)
    app.panel.get_by_label("Run", exact=True).select_option("probe")
    expect(app.says).to_contain_text("Run probe.")


def test_fiftyones_own_evaluation_has_the_test_items(api, app):
    count = api.evaluate("app", run="probe").count
    app.page.locator("[data-cy=new-panel-btn]").first.click()
    app.page.get_by_text("Model Evaluation").click()
    app.page.get_by_role("button", name=re.compile("Classification eval_probe")).click()
    expect(app.page.get_by_role("row", name=re.compile("^Support"))).to_contain_text(str(count))


def test_the_plugin_fetches_nothing_from_the_network(app):
    bundle = next(url for url in reversed(app.requests) if "bundle.js" in url)
    assert not re.search("https?:|innerHTML", app.page.request.get(bundle).text())
    hosts = {url.split("/")[2] for url in app.requests if url.startswith("http")}
    # FiftyOne's own page asks for its fonts, and works without them.
    assert {host for host in hosts if "127.0.0.1" not in host} <= {"fonts.googleapis.com"}
