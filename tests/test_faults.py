"""A full disk, a killed database, damaged caches and changed sources."""

import json
import os
import shutil
import subprocess
import sys
from random import Random

import psutil
import pytest

from helpers import drawing, encoded, free_port, mongod, write
from sandbox import Sandbox, observe, on_each_write
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder

FILLS_THE_DISK = """
import json, os, subprocess, sys
from wastebench import WastebenchError, api

disk, photos, name = sys.argv[1:]
os.environ["WASTEBENCH_HOME"] = disk
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "none", disk], check=True)
errors = []
for kilobytes in (8, 200, 500, 700, 900, 1200, 1600, 20_000):
    subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", disk], check=True)
    try:
        job = api.run(photos, name=name)
        break
    except WastebenchError as error:
        errors.append(str(error))
print(json.dumps([errors, job.evaluation.log_loss, api.describe_dataset(name).runs]))
"""


def test_a_full_disk_is_named_and_the_job_goes_on_once_there_is_room(job, drawn, name, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("A small disk cannot be mounted here")
    command = [*private, sys.executable, "-c", FILLS_THE_DISK, tmp_path, drawn.folder, name]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    errors, log_loss, runs = json.loads(done.stdout.splitlines()[-1])
    assert len(errors) > 3
    assert all(error.startswith("The disk is full") for error in errors)
    assert (log_loss, runs) == (pytest.approx(job.evaluation.log_loss), ["probe"])


def first_run(api, root, photos):
    api.run(photos, name="set", model="spies:MeanColour", run="first")
    api.review("set", ["glass/glass9.jpg"], "set-aside")
    return observe(api, root)


def second_run(api, root, server=None):
    alive = [server] if server else []

    def kill_part_way():
        if alive and samples is not None and samples.find_one({"pred_second": {"$ne": None}}):
            # Or the half that was written would vanish with the server's memory.
            samples.database.client.admin.command("fsync")
            psutil.Process(alive.pop()).kill()

    # Only a connection that is made after this reports its writes.
    samples = None
    on_each_write(kill_part_way)
    api.list_datasets()  # This connection gives up on a dead server within seconds.
    import fiftyone as fo

    samples = fo.load_dataset("set")._sample_collection
    api.train("set", run="second")
    return observe(api, root)


def test_a_database_killed_mid_write_gives_a_plain_error_and_loses_nothing(job, drawn, tmp_path):
    port = free_port()
    sandbox = Sandbox(tmp_path / "root", f"mongodb://127.0.0.1:{port}", "fiftyone")
    (sandbox.root / "home").mkdir(parents=True)
    (sandbox.root / "home/cache").symlink_to(cache_folder())
    with mongod(tmp_path / "database", port) as server:
        before = sandbox.call(first_run, drawn.folder)["set"]
        with pytest.raises(WastebenchError, match="The database stopped answering"):
            sandbox.call(second_run, server.pid)
    with mongod(tmp_path / "database", port):
        left = sandbox.call(observe)["set"]
        assert left["runs"] == ["first", "second"]
        assert all(
            item.items() <= left["items"][at].items() for at, item in before["items"].items()
        )
        shown = [item["shown second"] != "None" for item in left["items"].values()]
        assert 0 < sum(shown) < len(shown) / 2, "The kill did not come part of the way through."
        after = sandbox.call(second_run)["set"]
    assert after["runs"] == ["first", "second"]
    assert after["items"]["glass/glass9.jpg"]["excluded"] == "True"
    assert all(item["shown second"] == item["predicted second"] for item in after["items"].values()
               if item["split"] != "None")  # fmt: skip


def test_damaged_caches_change_no_result(api, job, drawn, name, table, monkeypatch, tmp_path):
    shutil.copytree(cache_folder("graphics-v2"), tmp_path / "home/cache/graphics-v2")
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
    api.ingest(drawn.folder, name=name)
    api.split(name)
    rng = Random(0)
    for path in sorted(path for path in cache_folder().rglob("*") if path.is_file()):
        whole = path.read_bytes()
        cut = rng.randrange(len(whole))
        flipped = whole[:cut] + bytes([whole[cut] ^ 1]) + whole[cut + 1 :]
        if "embeddings" not in path.parts or rng.random() < 0.2:
            path.write_bytes(rng.choice([b"", whole[:cut], flipped, bytes(len(whole))]))
    api.audit(name)
    columns = ["copy_group", "split_group", "label_score", "off_topic_score", "quality_score"]
    assert table(name)[columns].equals(table(job.dataset)[columns])


def test_a_photo_changed_after_ingest_is_never_taken_for_the_old_one(
    api, cleaned, photos, table, tmp_path, monkeypatch
):
    api.review(cleaned, ["glass/glass9.jpg"], "keep")
    api.train(cleaned)
    write(photos / "glass/glass9.jpg", encoded(drawing("paper", 77)))
    with pytest.raises(WastebenchError, match=r"glass9\.jpg is not as it was at ingest"):
        api.export(cleaned, tmp_path / "out")
    assert not list(tmp_path.glob("*out"))
    with monkeypatch.context() as patch:
        patch.setenv("WASTEBENCH_HOME", str(tmp_path / "no-caches"))
        with pytest.raises(WastebenchError, match=r"glass9\.jpg is not as it was at ingest"):
            api.train(cleaned, model="spies:MeanColour")

    assert api.ingest(photos, name=cleaned).changed == 1
    row = table(cleaned).loc["glass/glass9.jpg"]
    assert list(row["tags"]) == []
    assert row[["pred_probe", "label_score"]].isna().all()


def test_damaged_weights_are_named(monkeypatch, tmp_path):
    from wastebench.models import pretrained

    damaged = write(tmp_path / "model.safetensors", os.urandom(100))
    monkeypatch.setattr(pretrained, "fetch", lambda *_, **__: damaged)
    with pytest.raises(WastebenchError, match=r"model\.safetensors is damaged"):
        pretrained.create_network("resnet18.a1_in1k", pretrained=True, classes=0, side=64)
