"""Every test runs on a MongoDB and a home of its own, never on the developer's."""

import gc
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import MATERIALS, free_port, mongod

SCRATCH = Path(tempfile.mkdtemp(prefix="wastebench-tests-")).resolve()
PORT = free_port()
os.environ.update(
    WASTEBENCH_HOME=str(SCRATCH / "home"),
    FIFTYONE_DATABASE_URI=f"mongodb://127.0.0.1:{PORT}",
    FIFTYONE_DATABASE_DIR=str(SCRATCH / "database"),
    FIFTYONE_PLUGINS_DIR=str(SCRATCH / "plugins"),
    FIFTYONE_DO_NOT_TRACK="true",
    PYTHONPATH=os.pathsep.join(
        [str(Path(__file__).parent), *filter(None, [os.getenv("PYTHONPATH")])]
    ),
)
if "PYTEST_XDIST_WORKER" in os.environ:
    # Each test process has a core to itself, and more threads would only fight over it.
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("app_errors", "app_reviewing")
_numbers = itertools.count(1)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=1, help="How often to kill each writing command.")
    parser.addoption("--lives", type=int, default=2, help="How many random lives to run.")
    parser.addoption("--write-store", action="store_true", help="Keep a store of a new format.")


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)


def pytest_runtest_setup():
    from wastebench.datasets.process import claim_process

    claim_process()
    # As in the command line. Else each training's collection would walk every library's objects.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def database():
    from fiftyone.core.odm.database import _disconnect

    with mongod(SCRATCH / "database", PORT):
        yield
        _disconnect()


@pytest.fixture(scope="session")
def api(database):
    from wastebench import api

    return api


@pytest.fixture
def name():
    return f"set{next(_numbers)}"


@pytest.fixture(scope="session")
def drawn():
    from wastebench.demo.messy_set import draw_messy_set

    return draw_messy_set(SCRATCH / "drawn", per_class=24, seed=0)


@pytest.fixture
def photos(drawn, tmp_path):
    """A copy of the drawn set that a test may change."""
    return Path(shutil.copytree(drawn.folder, tmp_path / "photos"))


@pytest.fixture(scope="session")
def job(api, drawn):
    """The whole job, once, for tests that only look."""
    return api.run(drawn.folder, name="finished", out=SCRATCH / "report")


@pytest.fixture
def table(api, tmp_path):
    """A function that gives a dataset's exported table, indexed by "class/file"."""
    import pandas as pd

    def exported(dataset):
        rows = pd.read_parquet(api.export(dataset, tmp_path / "table.parquet").path)
        return rows.set_axis(["/".join(Path(path).parts[-2:]) for path in rows["path"]])

    return exported


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).exists() and not os.environ.get("WASTEBENCH_REQUIRE_BROWSER"):
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1500, "height": 950}) as context:
        context.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        yield context.new_page()


@pytest.fixture
def cleaned(api, photos, name):
    api.ingest(photos, name=name)
    api.clean(name)
    return name


@pytest.fixture(scope="session")
def examples():
    """Training and validation items of the drawn set's classes, with no database."""
    import numpy as np

    from helpers import drawing, encoded, write
    from wastebench.datasets.pixels import Pixels
    from wastebench.models.contract import Examples

    def some(seeds):
        pairs = [(seed, label) for seed in seeds for label in range(3)]
        paths = [
            write(
                SCRATCH / f"examples/{seed}-{label}.jpg", encoded(drawing(MATERIALS[label], seed))
            )
            for seed, label in pairs
        ]
        labels = np.array([label for _, label in pairs])
        return Examples([Pixels().admit(p) for p in paths], labels, np.array(list(map(str, paths))))

    return some(range(22)), some(range(100, 104))


@pytest.fixture(scope="session")
def plain_photos():
    """Three classes of 14 distinct photos, with no fault among them."""
    from helpers import draw_into

    for material in MATERIALS:
        draw_into(SCRATCH / "plain", material, range(14))
    return SCRATCH / "plain"


@pytest.fixture
def source(plain_photos, tmp_path):
    """A copy of the plain photos that a test may change."""
    return Path(shutil.copytree(plain_photos, tmp_path / "source"))
