"""How long the App takes to show each saved view of a dataset, and to record a decision.

    python benchmarks/app.py DATASET

A view is timed in headless Chromium, from its choice in the App's list until the grid has drawn
its first picture and the count has come. Of the classes' views, only three are timed.
"""

import shutil
import sys
import time

import fiftyone as fo
from fiftyone.core.utils import to_slug
from playwright.sync_api import Page, expect, sync_playwright

from wastebench import api


def seconds_to_open(page: Page, name: str, count: int) -> float:
    page.click("[data-cy=saved-views-selection]")
    page.locator("[data-cy=looker]").evaluate_all("all => all.forEach(it => it.dataset.old = 1)")
    choice = page.locator("[data-cy=saved-views-selection-view]").get_by_text(name, exact=True)
    choice.scroll_into_view_if_needed()
    started = time.perf_counter()
    choice.click()
    wait_for_grid(page, count)
    return time.perf_counter() - started


def wait_for_grid(page: Page, count: int) -> None:
    if count:
        page.locator("[data-cy=looker]:not([data-old]) canvas[canvas-loaded=true]").first.wait_for()
        counted = page.locator("[data-cy=entry-counts]")
        expect(counted).to_contain_text(f"{count:,} sample", timeout=60_000)


def main(name: str) -> None:
    with api.browse(name, open_browser=False) as browsing, sync_playwright() as playwright:
        dataset = fo.load_dataset(name)
        names = dataset.list_saved_views()
        by_class = [one for one in names if one.startswith("Errors in")]
        counts = {
            one: len(dataset.load_saved_view(one)) for one in names if one not in by_class[3:]
        }
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 950})
        page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
        page.goto(browsing.url)
        page.get_by_role("button", name="Dismiss").click()
        for view, count in counts.items():
            page.wait_for_timeout(3000)
            print(
                f"App     {view[:30]:32}{seconds_to_open(page, view, count):5.1f} s {count:7,} "
                "items"
            )
        largest = max(counts, key=counts.__getitem__)
        started = time.perf_counter()
        page.goto(f"{browsing.url}/datasets/{name}?view={to_slug(largest)}")
        wait_for_grid(page, counts[largest])
        print(f"App     {'a new page on the largest':32}{time.perf_counter() - started:5.1f} s")
        browser.close()
    for item in dataset.limit(2).values("id"):
        started = time.perf_counter()
        api.review(name, [item], "keep")
        print(f"Review  one decision {time.perf_counter() - started:18.1f} s")


if __name__ == "__main__":
    main(sys.argv[1])
