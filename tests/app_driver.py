"""One App and one page, and the ways in which a person uses them."""

from unittest.mock import patch

import fiftyone as fo
from playwright.sync_api import expect

from helpers import stored


class Driver:
    def __init__(self, api, page, name):
        self.api, self.page, self.name = api, page, name
        self.tiles = page.locator("[data-cy=looker]")
        self.panel = page.locator(".wb-panel")
        self.reviewer = page.get_by_role("dialog", name="Reviewer")
        self.says = page.locator(".wb-says")

    def start(self, **options):
        self.browsing = self.api.browse(self.name, open_browser=False, **options)
        self.page.goto(self.browsing.url)
        expect(self.says).to_be_visible()

    def stop(self):
        self.page.goto("about:blank")
        self.browsing.close()

    def browse(self, **options):
        """`browse` as users call it, but in the App that is running."""
        running = self.browsing.app

        def show(view, **_):
            running.session.view = view
            return running

        with patch("wastebench.commands.browse.App", show):
            return self.api.browse(self.name, **options)

    def items(self):
        return stored(self.name)

    def names_in_grid(self, says):
        """Once the panel says this, the items of the grid's view, in order."""
        expect(self.says).to_contain_text(says)
        session = self.browsing.app.session
        # The session hears of a view a moment after the page has it.
        for _ in range(2000):
            if session.view is not None and says in _says(session.view):
                return session.view.values("name")
            self.page.evaluate("new Promise(requestAnimationFrame)")
        raise AssertionError(f"The session never had a view that says {says!r}.")

    def tab(self, name):
        self.panel.get_by_role("tab", name=name).click()

    def open_queue(self, kind, title):
        self.tab("Queues")
        self.page.click(f"[data-queue={kind}]")
        names = self.names_in_grid(title)
        expect(self.page.locator("[data-cy=entry-counts]")).to_contain_text(f"{len(names)} sample")
        return names

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def tick(self, tile):
        tile.hover()
        tile.click(position={"x": 12, "y": 12})

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def on_screen(self, other_than=""):
        """The name of the reviewer's photo, once its picture is there."""
        return self.page.wait_for_function(
            """last => {
                const photo = document.querySelector(".wb-reviewer img[data-item]");
                return photo?.complete && photo.alt !== last && photo.alt;
            }""",
            arg=other_than,
        ).json_value()

    def offers(self):
        keys = self.reviewer.locator("footer .wb-action:not(.wb-quiet) kbd")
        return "".join(keys.all_inner_texts())

    def saved(self):
        expect(self.panel.locator("[data-unsaved='0']")).to_be_attached()
        return self.items()

    def ticked_fields(self):
        boxes = self.page.locator("[data-cy^=checkbox-]:has(input:checked)")
        names = boxes.evaluate_all("all => all.map(one => one.dataset.cy)")
        return {name.removeprefix("checkbox-") for name in names}

    def dataset(self):
        return fo.load_dataset(self.name, reload=True)


def _says(view):
    return view._stages[-1].filter.get("$comment", "") if view._stages else ""
