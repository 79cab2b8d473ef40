"""The whole job talks to nothing but its own database, and needs no network."""

import json
import os
import subprocess
import sys

from helpers import free_port, write

WATCHED_JOB = """
import json, os, sys, psutil

asked = set()

def watch(event, details):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = details[1][0] if isinstance(details[1], tuple) else "localhost"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = details[0]
    else:
        return
    asked.add(host)
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise OSError("There is no network.")

sys.addaudithook(watch)
from wastebench import api

photos, out, port = sys.argv[1:]
job = api.run(photos, name=f"private-{port}")
api.predict(job.dataset, photos + "/glass")
api.tune(job.dataset, trials=4, augment="default", settings={"views": 1})
api.export(job.dataset, out + "/table.csv")
with api.browse(job.dataset, port=int(port), open_browser=False):
    import fiftyone as fo

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [one for member in family for one in member.net_connections()]
    found = {
        "asked": sorted(asked),
        "listening": [list(one.laddr) for one in sockets if one.status == "LISTEN"],
        "peers": sorted({one.raddr.ip for one in sockets if one.raddr}),
        "tracks": not fo.config.do_not_track,
    }
api.delete(job.dataset)
print(json.dumps(found))
"""


def test_the_job_runs_with_no_network_and_listens_on_loopback_only(job, drawn, tmp_path):
    # As a user has it: FiftyOne's own server, and no variable that turns tracking off.
    ours = ("FIFTYONE_DATABASE_URI", "DO_NOT_TRACK", "TELEMETRY", "ALBUMENTATIONS", "USAGE_STATS")
    environment = {
        key: value for key, value in os.environ.items() if not any(w in key for w in ours)
    }
    port = free_port()
    environment |= {
        "FIFTYONE_DATABASE_DIR": str(tmp_path / "db"),
        "FIFTYONE_DATABASE_NAME": f"t{port}",
    }
    for photo in drawn.folder.glob("[gm]*/*[a-z]1?.jpg"):
        write(tmp_path / "photos" / photo.relative_to(drawn.folder), photo.read_bytes())
    command = [sys.executable, "-c", WATCHED_JOB, tmp_path / "photos", tmp_path, str(port)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    found = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))
    loopback = {"localhost", "127.0.0.1", "::1"}
    assert set(found["asked"]) <= loopback
    assert ["127.0.0.1", port] in found["listening"]
    assert {host for host, _ in found["listening"]} | set(found["peers"]) <= loopback
    assert not found["tracks"]
