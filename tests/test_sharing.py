"""Several commands and people at once, on one separately started MongoDB."""

import os
import threading
import time
from dataclasses import replace

import pytest

from helpers import edit, sample, write
from sandbox import Sandbox, die, observe
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder

QUICK = "spies:MeanColour"


@pytest.fixture
def machines(job, name, tmp_path):
    """Two that share the database and the photos. No file lock reaches from one to the other."""
    first = Sandbox(tmp_path, os.environ["FIFTYONE_DATABASE_URI"], name)
    for home in ("home", "other-home"):
        (tmp_path / home).mkdir()
        (tmp_path / home / "cache").symlink_to(cache_folder())
    return first, replace(first, home="other-home")


def ingest(api, root, photos):
    return api.ingest(photos, name="set").added


def train_and_review(api, root, who, files):
    for number, file in enumerate(files):
        api.train("set", model=QUICK, run=f"{who}{number}")
        api.review("set", [file], "set-aside")
    return True


def runs_and_rejects(api, root):
    from wastebench.datasets.store.dataset import Store

    api.clean("set")
    items = Store.open("set").items()
    rejected = items["name"][items["excluded_reason"] == "reviewer"]
    return sorted(api.describe_dataset("set").runs), sorted(rejected)


def test_commands_on_two_machines_lose_no_item_run_or_decision(machines, drawn, job):
    def together(function, *each):
        started = [one.start(function, *own) for one, own in zip(machines, each, strict=True)]
        return [running.result() for running in started]

    machines[0].call(observe)
    assert sorted(together(ingest, [drawn.folder], [drawn.folder])) == [0, job.ingest.added]
    glass, paper = ([f"{kind}/{kind}{at}.jpg" for at in (5, 6)] for kind in ("glass", "paper"))
    together(train_and_review, ["a", glass], ["b", paper])
    assert machines[1].call(runs_and_rejects) == (["a0", "a1", "b0", "b1"], glass + paper)


def hold(api, root, then):
    from wastebench.datasets.store import lease
    from wastebench.datasets.store.dataset import Store

    lease.LEASE_SECONDS = 2
    store = Store.open("set")
    with store.editing():
        if then == "die":
            die()
        write(root / "held", "")
        time.sleep(then)
        store.save_state()
        return time.time()


def test_a_killed_holder_is_outlived_and_a_living_one_waited_for(machines, drawn, tmp_path):
    here, there = machines
    here.call(ingest, drawn.folder)
    assert here.call(hold, "die") is None
    long_command = there.start(hold, 3)
    while not (tmp_path / "held").exists():
        assert long_command.process.is_alive()
        time.sleep(0.05)
    assert here.call(hold, 0) > long_command.result()


def test_a_command_that_lost_its_turn_writes_nothing(api, cleaned):
    from fiftyone.core import odm

    from wastebench.datasets.store.dataset import Store

    store, leases = Store.open(cleaned), odm.get_db_conn()["wastebench.leases"]
    with store.editing():
        leases.update_one({"_id": str(store.dataset._doc.id)}, {"$set": {"holder": "another"}})
        with pytest.raises(WastebenchError, match="out of touch"):
            store.save_state()


@pytest.fixture
def meanwhile(monkeypatch):
    """Make edits between a command's reading and its first write of items."""
    from wastebench.datasets.store.dataset import Store

    def arrange(*edits):
        waiting, real = list(edits), Store.write

        def late_write(store, before, after, **options):
            while waiting:
                waiting.pop()()
            real(store, before, after, **options)

        monkeypatch.setattr(Store, "write", late_write)

    return arrange


def test_edits_in_the_app_during_a_command_stand(api, photos, name, table, meanwhile, tmp_path):
    api.ingest(photos, name=name)
    api.split(name)
    meanwhile(lambda: edit(name, "glass/glass9.jpg", label="paper"))
    api.taxonomy(name, write(tmp_path / "to.csv", "from,to\nglass,bottle\n"))
    meanwhile(lambda: edit(name, "glass/glass8.jpg", tags=["cracked"]))
    api.review(name, ["glass/glass8.jpg"], "keep")
    meanwhile(lambda: edit(name, "metal/metal1 (1).jpg", excluded=True))
    assert "metal/metal1 (1).jpg" in api.clean(name).newly_excluded
    api.clean(name, undo=True)

    rows = table(name)
    assert rows.loc["glass/glass9.jpg", ["label", "original_label"]].tolist() == ["paper", "bottle"]
    assert list(rows.loc["glass/glass8.jpg", "tags"]) == ["cracked", "keep"]
    assert rows.loc["metal/metal1 (1).jpg", "excluded_reason"] == "reviewer"


def test_a_view_a_field_and_a_labels_tag_made_during_a_command_stay(api, cleaned, meanwhile):
    from wastebench.datasets.store.dataset import Store

    # The App is another process, with a copy of the dataset's record of its own.
    app = Sandbox(cache_folder().parent.parent, os.environ["FIFTYONE_DATABASE_URI"], "fiftyone")
    meanwhile(lambda: app.call(customise, cleaned))
    api.train(cleaned, model=QUICK)
    api.review(cleaned, ["glass/glass9.jpg"], "relabel", label="paper")
    dataset = Store.open(cleaned).dataset
    assert {"Mine", "Errors: all"} <= set(dataset.list_saved_views())
    assert dataset.has_sample_field("remark")
    assert sample(cleaned, "glass/glass9.jpg").ground_truth.tags == ["checked"]


def customise(api, root, name):
    import fiftyone as fo

    dataset = fo.load_dataset(name)
    dataset.save_view("Mine", dataset.limit(3))
    dataset.add_sample_field("remark", fo.StringField)
    dataset.match({"name": "glass/glass9.jpg"}).tag_labels("checked", "ground_truth")
    return True


def test_a_review_does_not_wait_for_a_long_command(api, cleaned, table):
    from wastebench.datasets.store.dataset import Store

    reviewer = threading.Thread(
        target=api.review, args=(cleaned, ["glass/glass9.jpg"], "set-aside")
    )
    with Store.open(cleaned).editing():
        reviewer.start()
        reviewer.join(60)
        assert not reviewer.is_alive()
    assert table(cleaned).loc["glass/glass9.jpg", "excluded_reason"] == "reviewer"


def test_the_table_in_memory_sees_an_edit_by_a_slow_clock_and_a_deletion(api, cleaned):
    from datetime import UTC, datetime

    from wastebench.datasets.store.dataset import Store

    store = Store.open(cleaned)
    count, stale = len(store.items()), datetime(2020, 1, 1, tzinfo=UTC)
    change = {"$set": {"camera": "belt", "last_modified_at": stale}}
    store.dataset._sample_collection.update_one({"name": "glass/glass9.jpg"}, change)
    assert store.items()["camera"].dropna().tolist() == ["belt"]
    store.dataset.delete_samples(store.dataset.first())
    assert len(store.items()) == count - 1


def test_the_table_in_memory_sees_every_way_that_fiftyone_edits(api, cleaned):
    from wastebench.datasets.store import mirror
    from wastebench.datasets.store.dataset import Store

    store = Store.open(cleaned)
    some = store.dataset.limit(2)
    for change in (
        lambda: some.tag_samples("keep"),
        lambda: some.untag_samples("keep"),
        lambda: some.set_values("camera", ["belt", "phone"]),
        lambda: some.clear_sample_field("camera"),
        lambda: some.set_values("ground_truth.label", ["wood", "wood"]),
        lambda: some.map_labels("ground_truth", {"wood": "oak"}).save("ground_truth"),
        lambda: some.set_label_values("ground_truth.label", {some.first().ground_truth.id: "ash"}),
        lambda: store.dataset.delete_labels(view=some, fields="ground_truth"),
    ):
        before = store.items()
        change()
        seen = store.items()
        mirror._latest.clear()
        assert seen.equals(store.items())
        assert not seen.equals(before)
