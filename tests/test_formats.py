"""A store of each format version opens whole.

When a version is first released, `pytest tests/test_formats.py --write-store` adds its store to
tests/stores. A store that is there is never written again.
"""

import json
import os
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest
from bson import json_util

from helpers import edit, stored, write
from sandbox import Sandbox, observe
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder
from wastebench.datasets.store.state import FORMAT_VERSION

STORES = Path(__file__).with_name("stores")
ROOT = "<root>"


def make(api, root):
    """A little of everything that a user can store."""
    import fiftyone as fo
    from PIL import Image

    from helpers import voc
    from wastebench.demo.messy_set import draw_messy_set

    draw_messy_set(root / "photos", per_class=6, seed=0)
    for path in sorted(root.glob("photos/*/*[0-9].jpg")):
        Image.open(path).reduce(3).save(path)
    write(root / "boxes/belt.jpg", (root / "photos/metal/metal6.jpg").read_bytes())
    write(root / "boxes/belt.xml", voc(("metal", 5, 5, 70, 60), size=None))
    api.ingest(root / "boxes", name="set")
    table = write(root / "to.csv", "from,to\nglass,bottle\n")
    api.run(root / "photos", name="set", add=True, taxonomy=table, settings={"landmarks": 12})
    api.review("set", ["metal/metal5.jpg"], "set-aside")
    edit("set", "paper/paper5.jpg", label="cardboard", tags=["mine"], camera="belt")
    dataset = fo.load_dataset("set")
    dataset.save_view("My view", dataset.match_tags("mine"))
    api.split("set", folds=2)
    api.train("set", run="folded", settings={"landmarks": 12, "backbone": "resnet18.a1_in1k@64"})
    return True


def look(api, root):
    def figures(run):
        found = api.evaluate("set", run=run)
        (new,) = api.predict("set", root / "photos/paper/paper6.jpg", run=run)
        return [found.count, found.confusion, round(found.log_loss, 5), new.label]

    seen = observe(api, root)["set"]
    seen |= {"split": asdict(seen["split"]), "sources": list(map(asdict, seen["sources"]))}
    seen["figures"] = {run: figures(run) for run in seen["runs"]}
    return json.loads(json.dumps(seen).replace(str(root), ROOT))


def go_on(api, root):
    job = api.run(root / "photos", name="set", model="spies:MeanColour")
    return job.ingest.added, job.ingest.changed, api.describe_dataset("set").runs


def holds(now, then):
    """Later versions may show more, and never less."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture
def sandbox(database, name, tmp_path):
    return Sandbox(tmp_path / "root", os.environ["FIFTYONE_DATABASE_URI"], name)


def test_the_present_format_has_its_store(sandbox, request):
    store = STORES / f"format-{FORMAT_VERSION}.zip"
    if request.config.option.write_store and not store.exists():
        sandbox.call(make)
        seen = sandbox.call(look)
        documents = json_util.dumps(sandbox.documents()).replace(str(sandbox.root), ROOT)
        write(sandbox.root / "database.json", documents)
        write(sandbox.root / "seen.json", json.dumps(seen))
        for folder in ("cache", "reports"):
            shutil.rmtree(sandbox.root / "home" / folder)
        shutil.make_archive(store.with_suffix(""), "zip", sandbox.root)
    assert store.exists()


def unpack(sandbox, version, change=lambda samples: None):
    with zipfile.ZipFile(STORES / f"format-{version}.zip") as store:
        store.extractall(sandbox.root)
    cache_folder().mkdir(parents=True, exist_ok=True)
    (sandbox.root / "home/cache").symlink_to(cache_folder())
    text = (sandbox.root / "database.json").read_text().replace(ROOT, str(sandbox.root))
    documents = json_util.loads(text)
    change(next(documents[name] for name in documents if name.startswith("samples.")))
    sandbox.put_documents(documents)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_each_format_opens_whole_and_can_be_worked_on(sandbox, version):
    unpack(sandbox, version)
    then, now = json.loads((sandbox.root / "seen.json").read_text()), sandbox.call(look)
    assert set(then.pop("fields")) <= set(now["fields"])
    for part in then:
        assert holds(now[part], then[part]), part
    assert sandbox.call(go_on) == (0, 0, [*then["runs"], "MeanColour"])


def history(api, root):
    logged = [(one.name, one.decision) for one in api.review("set", list=True).decisions]
    figures = {run: api.evaluate("set", run=run) for run in ("probe", "folded")}
    api.review("set", undo=2)
    restored = stored("set").loc[["metal/metal5.jpg", "paper/paper5.jpg"], ["label", "tags"]]
    claims = "Test items chose" in api.report("set", run="folded").markdown.read_text("utf-8")
    return logged, figures, restored.to_numpy().tolist(), claims


def test_format_1_gets_its_log_and_the_labels_that_its_runs_prove(sandbox):
    unpack(sandbox, 1)
    logged, figures, restored, claims = sandbox.call(history)
    assert sorted(logged) == [("metal/metal5.jpg", "set-aside"), ("paper/paper5.jpg", "relabel")]
    assert restored == [["metal", []], ["paper", ["mine"]]]
    assert figures["probe"].as_trained and not claims
    assert figures["folded"].as_trained.accuracy == figures["folded"].accuracy


def test_a_run_of_format_1_claims_no_figure_that_its_record_cannot_show(sandbox):
    def delete_one(samples):
        samples.remove(next(one for one in samples if one["name"] == "glass/glass6.jpg"))

    unpack(sandbox, 1, delete_one)
    folded = sandbox.call(history)[1]["folded"]
    assert (folded.as_trained, folded.changes) == (None, {"deleted": 1})
    assert "as trained is not known" in " ".join(folded.notes)


def test_a_newer_store_is_refused_and_left_as_it_is(api, cleaned, photos):
    import fiftyone as fo

    dataset = fo.load_dataset(cleaned)
    newer = {"format_version": FORMAT_VERSION + 1, "novelty": 1}
    dataset.info["wastebench"] = {**dataset.info["wastebench"], **newer}
    dataset.save()
    try:
        for command in (api.clean, api.delete, lambda name: api.ingest(photos, name=name)):
            with pytest.raises(WastebenchError, match=r"newer wastebench.*Upgrade"):
                command(cleaned)
        dataset.reload()
        assert dataset.info["wastebench"]["novelty"] == 1
        listed = {one.name: one for one in api.list_datasets()}
        assert "newer wastebench" in listed[cleaned].unopened
    finally:
        dataset.delete()
