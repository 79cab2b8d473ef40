"""Each writing command is killed at random writes. `--kills 20` is the thorough run."""

import itertools
import os
import shutil
from contextlib import suppress
from random import Random

import pandas as pd
import pytest

from helpers import drawing, encoded, write
from sandbox import Sandbox, die, observe, on_each_write
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder
from wastebench.datasets.provenance import code_digest

QUICK = "spies:MeanColour"
TABLE = "from,to,bin,hazardous\nglass,bottle,red,yes\nmetal,can,blue,\npaper,sheet,,\n"


def edit_source(api, root):
    (root / "photos/paper/paper1.jpg").unlink()
    write(root / "photos/metal/metal1.jpg", encoded(drawing("metal", 500)))
    for seed in range(9):
        write(root / f"photos/glass/new{seed}.jpg", encoded(drawing("glass", 600 + seed)))


def ingest_edits(api, root):
    edit_source(api, root)
    api.ingest(root / "photos", name="set")


def write_answers(api, root):
    rows = pd.read_parquet(api.export("set", root / "table.parquet").path)
    tested = rows[rows["split"] == "test"]
    tested[["path"]].assign(prediction="glass").to_csv(root / "answers.csv", index=False)


def relabel_in_app(api, root):
    from helpers import edit

    rows = pd.read_parquet(api.export("set", root / "table.parquet").path)
    tested = rows["path"][(rows["split"] == "test") & (rows["label"] == "plastic")].iloc[0]
    edit("set", "/".join(tested.split("/")[-2:]), label="metal")


def add_site(api, root):
    """One of its photos is a copy under another label, which sets the old one aside."""
    for seed in range(9):
        write(root / f"site/metal/site{seed}.jpg", encoded(drawing("metal", 700 + seed)))
    shutil.copy(root / "photos/glass/glass5.jpg", root / "site/metal/twin.jpg")
    api.ingest(root / "site", name="set", add=True, format="folders")
    api.clean("set")


def remove_site(api, root):
    add_site(api, root)
    api.review("set", [f"metal/site{seed}.jpg" for seed in range(9)], "relabel", label="glass")
    api.delete("set", source="site")


def draw_unlabelled(api, root):
    for seed in range(9):
        write(root / f"belt/{seed}.jpg", encoded(drawing("paper", 800 + seed)))


# What happens first, and then the command.
COMMANDS = {
    "run": (None, lambda api, root: api.run(root / "photos", name="new", model=QUICK, run="one")),
    "ingest": (None, lambda api, root: api.ingest(root / "photos", name="new")),
    "ingest again": (edit_source, lambda api, root: api.ingest(root / "photos", name="set")),
    "add unlabelled": (
        draw_unlabelled,
        lambda api, root: api.ingest(root / "belt", name="set", add=True),
    ),
    "remove a source": (add_site, lambda api, root: api.delete("set", source="site")),
    "add it back": (
        remove_site,
        lambda api, root: api.ingest(root / "site", name="set", add=True, format="folders"),
    ),
    "restore": (
        lambda api, root: api.export("set", root / "copy", format="portable"),
        lambda api, root: api.ingest(root / "copy", name="new"),
    ),
    "taxonomy": (
        lambda api, root: write(root / "to.csv", TABLE),
        lambda api, root: api.taxonomy("set", root / "to.csv"),
    ),
    "relink": (
        lambda api, root: shutil.move(root / "photos", root / "moved"),
        lambda api, root: api.relink("set", root / "moved"),
    ),
    "audit": (ingest_edits, lambda api, root: api.audit("set")),
    "clean": (lambda api, root: api.clean("set", undo=True), lambda api, root: api.clean("set")),
    "review": (
        None,
        lambda api, root: api.review(
            "set", [f"paper/paper{at}.jpg" for at in range(1, 10)], "relabel", label="plastic"
        ),
    ),
    "split": (None, lambda api, root: api.split("set", folds=3)),
    "train": (
        lambda api, root: api.split("set", folds=2),
        lambda api, root: api.train("set", run="folded"),
    ),
    "ensemble": (
        lambda api, root: api.train("set"),
        lambda api, root: api.train("set", model="ensemble:probe-2,spare"),
    ),
    "tune": (
        None,
        lambda api, root: api.tune("set", trials=6, out=root / "out"),
    ),
    "import-predictions": (
        write_answers,
        lambda api, root: api.import_predictions("set", root / "answers.csv", run="theirs"),
    ),
    "evaluate": (relabel_in_app, lambda api, root: api.evaluate("set", run="probe")),
    "report": (None, lambda api, root: api.report("set", out=root / "out")),
    "export": (None, lambda api, root: api.export("set", root / "out")),
    "predict": (None, lambda api, root: api.predict("set", root / "photos/glass", into="new")),
    "delete a run": (None, lambda api, root: api.delete("set", run="spare")),
    "delete": (
        lambda api, root: api.ingest(root / "photos", name="new"),
        lambda api, root: api.delete("new"),
    ),
}


def work_so_far(api, root):
    from wastebench.demo.messy_set import draw_messy_set

    draw_messy_set(root / "photos", per_class=9, seed=0)
    api.run(root / "photos", name="set")
    api.review("set", ["glass/glass2.jpg"], "set-aside")
    api.review("set", ["metal/metal2.jpg"], "keep")
    api.review("set", ["cardboard/cardboard3.jpg"], "relabel", label="paper")
    api.review("set", ["plastic/plastic4.jpg"], "relabel", label="glass")
    api.train("set", model=QUICK, run="spare")
    return True


def prepare(api, root, command):
    if first := COMMANDS[command][0]:
        first(api, root)
    return observe(api, root)


def until_write(api, root, command, fatal):
    """Returns the number of writes, unless the one numbered `fatal` comes."""
    writes = itertools.count()
    on_each_write(lambda: next(writes) == fatal and die())
    COMMANDS[command][1](api, root)
    if fatal is not None:
        die()
    return next(writes), observe(api, root)


def repeat(api, root, command):
    after_kill = observe(api, root) if command != "delete" else None
    # What was done, all but letting go of the lock, may rightly be refused a second time.
    with suppress(WastebenchError):
        COMMANDS[command][1](api, root)
    return after_kill, observe(api, root)


@pytest.fixture(scope="module")
def worked_in(database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    sandbox = Sandbox(folder / "root", os.environ["FIFTYONE_DATABASE_URI"], "kills")
    cache_folder().mkdir(parents=True, exist_ok=True)
    (sandbox.root / "home").mkdir(parents=True)
    (sandbox.root / "home/cache").symlink_to(cache_folder())
    sandbox.call(work_so_far)
    return sandbox, sandbox.save(folder / "saved")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_killed_command_loses_nothing_and_can_be_repeated(worked_in, command, request, tmp_path):
    sandbox, put_back = worked_in
    put_back()
    before = sandbox.call(prepare, command)["set"]
    put_back = sandbox.save(tmp_path / "saved")
    writes, unbroken = sandbox.call(until_write, command, None)
    decided = {name: item for name, item in before["items"].items() if item["tags"] != "[]"}
    assert len(decided) == 4

    # Each version of the code is killed at other writes, and always at the same ones.
    lots = Random(command + code_digest("datasets", "ingest", "commands", "runs"))
    moments = lots.sample(range(writes), min(writes, request.config.option.kills))
    for moment in moments:
        put_back()
        assert sandbox.call(until_write, command, moment) is None
        after_kill, repeated = sandbox.call(repeat, command)
        left = (after_kill or repeated)["set"]
        assert "probe" in left["runs"]
        for name, item in decided.items():
            assert left["items"][name]["tags"] == item["tags"]
            assert left["items"][name]["label"] in (
                item["label"],
                unbroken["set"]["items"][name]["label"],
            )
        assert repeated == unbroken, f"killed at write {moment} of {writes}"


def plan_and_places(api, root):
    seen = observe(api, root)["set"]
    return seen["split"], {name: item["split"] for name, item in seen["items"].items()}


def test_a_killed_split_leaves_the_old_one_or_the_new_one(worked_in):
    sandbox, put_back = worked_in
    put_back()
    old = sandbox.call(plan_and_places)
    writes, _ = sandbox.call(until_write, "split", None)
    new, left = sandbox.call(plan_and_places), []
    for moment in (2, writes // 2):
        put_back()
        sandbox.call(until_write, "split", moment)
        left.append(sandbox.call(plan_and_places))
    assert old != new
    assert left == [old, new]
