"""How long the App takes over a key, a cell of the matrix and a queue.

    python benchmarks/app.py DATASET
    python benchmarks/app.py TRASHNET [COUNT]

Given TrashNet's folder, it first makes a set of COUNT items (15,000) in 70 classes. Times are
taken inside headless Chromium at 1366 x 768, from the key or the click to the frame that has the
result. Beside the clicks stands the processor time of the browser, the App and MongoDB together,
which a busy machine changes far less. The decisions that it makes are taken back.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Page, expect, sync_playwright
from timing import machine, scratch, separate_database

_KEYS, _CELLS, _CLASSES = 50, 5, 70
# Playwright's own way to block the fonts would turn the browser's cache off.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

# Notes how long after the next `type` of event `isDone` holds, and its frame has been drawn.
_STOPWATCH = """([type, goal, count]) => {
    const photo = () => document.querySelector(".wb-reviewer img[data-item]");
    const tiles = () => [...document.querySelectorAll("[data-cy=looker]")];
    const last = photo()?.alt;
    const old = document.querySelectorAll("[data-cy=looker], .wb-first img");
    old.forEach((one) => (one.dataset.old = 1));
    const isDrawn = (tile) => tile.querySelector("canvas[canvas-loaded=true]");
    const isDone = {
        photo: () => photo()?.complete && photo().alt !== last,
        grid: () => {
            const seen = tiles().filter((one) => one.getBoundingClientRect().top < innerHeight);
            const drawn = seen.filter((tile) => !tile.dataset.old && isDrawn(tile));
            return drawn.length >= Math.min(count, 12) && drawn.length === seen.length;
        },
        first: () => {
            const photos = [...document.querySelectorAll(".wb-first img")];
            return photos.length && photos.every((one) => one.complete && !one.dataset.old);
        },
    }[goal];
    window.took = new Promise((resolve) => {
        const check = () => {
            const start = window.lastEvents[type];
            if (start && isDone()) setTimeout(() => resolve(performance.now() - start));
            else requestAnimationFrame(check);
        };
        window.lastEvents[type] = null;
        check();
    });
}"""
# Before the plugin's own listeners, which keep a key to themselves.
_LISTEN = """window.lastEvents = {};
    for (const type of ["keydown", "click"])
        addEventListener(type, (event) => (lastEvents[type] = event.timeStamp), true);"""


def report(title: str, milliseconds: Sequence[float], processor: Sequence[float] = ()) -> None:
    middle, worst = statistics.median(milliseconds), max(milliseconds)
    busy = f"; processor {statistics.median(processor):.0f} ms" if processor else ""
    figures = f"{middle:6.0f} ms, at worst {worst:5.0f}, of {len(milliseconds)}"
    print(f"App     {title:38}{figures}{busy}", flush=True)


@cache
def workers() -> list[psutil.Process]:
    """The browser, the App's server, and the MongoDB of FIFTYONE_DATABASE_URI if it is local."""
    port = str(urlsplit(os.environ.get("FIFTYONE_DATABASE_URI", "")).port)
    found = psutil.process_iter(["name", "cmdline"])
    database = [
        one for one in found if one.info["name"] == "mongod" and port in one.info["cmdline"]
    ]
    return [psutil.Process(), *psutil.Process().children(recursive=True), *database]


def work() -> float:
    return 1000 * sum(sum(one.cpu_times()[:2]) for one in workers() if one.is_running())


def timed(page: Page, goal: list[object], act: Callable[[], None]) -> tuple[float, float]:
    """The milliseconds until `goal` is on screen, by the clock and of the processor."""
    page.evaluate(_STOPWATCH, goal)
    before = work()
    act()
    return page.evaluate("window.took"), work() - before


def wait_until_idle(page: Page) -> None:
    """As a person does, who looks at the result before the next click."""
    for _ in range(10):
        before = work()
        page.wait_for_timeout(500)
        if work() - before < 50:
            return


def time_queues(page: Page) -> None:
    """It ends on the longest queue in which there is something to decide."""
    rows = page.locator("[data-queue]:enabled").all()
    sizes = [int(row.locator("b").inner_text().split()[0].replace(",", "")) for row in rows]
    took = []
    for size, row in sorted(zip(sizes, rows, strict=True), key=lambda pair: pair[0]):
        wait_until_idle(page)
        took.append(timed(page, ["click", "grid", size], partial(row.dispatch_event, "click")))
    report(f"a queue's photos (up to {max(sizes):,})", *zip(*took, strict=True))


def time_keys(page: Page, pause: int) -> None:
    page.evaluate(_STOPWATCH, ["keydown", "photo", 1])
    page.keyboard.press("r")
    report("the reviewer's first photo", [page.evaluate("window.took")])
    took = []
    for _ in range(min(_KEYS, int(page.inner_text(".wb-tally").split()[2].replace(",", "")) - 1)):
        page.wait_for_timeout(pause)
        page.evaluate(_STOPWATCH, ["keydown", "photo", 1])
        page.keyboard.press("x")
        took.append(page.evaluate("window.took"))
    started = time.perf_counter()
    page.locator(".wb-reviewer [data-unsaved='0']").wait_for(state="attached")
    report(f"the next photo, {pause} ms between keys", took)
    report("the last decision stored", [1000 * (time.perf_counter() - started)])
    for _ in took:
        page.keyboard.press("z")
    page.locator(".wb-reviewer [data-unsaved='0']").wait_for(state="attached")
    page.keyboard.press("Escape")
    wait_until_idle(page)


def time_cells(page: Page) -> None:
    started = time.perf_counter()
    page.get_by_role("tab", name="Errors").click()
    page.locator(".wb-matrix").wait_for()
    report("the matrix", [1000 * (time.perf_counter() - started)])
    for kind, title in (("wrong", "a cell of mistakes"), ("right", "a cell of the diagonal")):
        cells = page.locator(f".wb-{kind}")
        counts = list(map(int, cells.all_inner_texts()))
        largest = sorted(range(len(counts)), key=counts.__getitem__, reverse=True)[: 2 * _CELLS]
        for goal, chosen in (("first", largest[::2]), ("grid", largest[1::2])):
            took = []
            for at in chosen:
                cells.nth(at).scroll_into_view_if_needed()
                wait_until_idle(page)
                click = partial(cells.nth(at).element_handle().dispatch_event, "click")
                took.append(timed(page, ["click", goal, counts[at]], click))
            place = "in the panel" if goal == "first" else "in the grid"
            report(f"{title}, {place}", *zip(*took, strict=True))


def time_app(name: str) -> None:
    from wastebench import api

    with api.browse(name, open_browser=False) as browsing, sync_playwright() as playwright:
        print(f"{machine()}; {browsing.count:,} items", flush=True)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[_OFFLINE]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.add_init_script(_LISTEN)
        started = time.perf_counter()
        page.goto(browsing.url)
        expect(page.locator("[data-queue]").first).to_be_visible(timeout=120_000)
        report("a new page, with its queues", [1000 * (time.perf_counter() - started)])
        page.get_by_role("button", name="Dismiss").click()
        time_queues(page)
        for pause in (500, 0):
            time_keys(page, pause)
        time_cells(page)
        browser.close()


def make(real: Path, count: int) -> None:
    from large_sets import SMALL, Editions

    from wastebench import api

    photos = Path(os.environ["WASTEBENCH_HOME"]).parent / "photos"
    Editions(real, _CLASSES, SMALL, stored=True).write(photos, range(count))
    api.run(photos, name="app")


def make_and_time(real: Path, count: int) -> None:
    # FiftyOne reads its settings when it is imported, so each step needs a new process.
    with scratch() as own, separate_database(own) as environment:
        for arguments in (["--make", str(real), str(count)], ["app"]):
            subprocess.run([sys.executable, __file__, *arguments], env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--make":
        make(Path(sys.argv[2]), int(sys.argv[3]))
    elif Path(sys.argv[1]).is_dir():
        make_and_time(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 15_000)
    else:
        time_app(sys.argv[1])
