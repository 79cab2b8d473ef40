"""A process that is ready to run FiftyOne's database, so that no command waits for it to load.

FiftyOne runs MongoDB under a Python process of its own, which takes as long to import FiftyOne as
ours does. Started before our import, it does so on another core. It touches nothing until told to.
"""

import atexit
import os
import subprocess
import sys

PORT_VARIABLE = "FIFTYONE_PRIVATE_DATABASE_PORT"
SERVICE_ARGUMENTS = ["--51-service", "db", "--multi"]
"""By these, FiftyOne finds a running database."""
_SCRIPT = """
import gc, runpy, sys
gc.disable()  # It would double the time of the import.
from fiftyone.core.service import DatabaseService
gc.freeze()
gc.enable()
if sys.stdin.readline():
    sys.argv += DatabaseService().command
    runpy.run_module("fiftyone.service.main", run_name="__main__")
"""

_waiting: list[subprocess.Popen[bytes]] = []
_serving: list[subprocess.Popen[bytes]] = []


def launch() -> None:
    """Call it before FiftyOne is imported."""
    if os.environ.get("FIFTYONE_DATABASE_URI") or PORT_VARIABLE in os.environ:
        return
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _SCRIPT, *SERVICE_ARGUMENTS],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "FIFTYONE_DISABLE_SERVICES": "1"},
    )
    _waiting.append(process)
    atexit.register(dismiss)


def promote() -> int | None:
    """Have it start the database, and give its process id. None if there is no standby."""
    if not _waiting or _waiting[0].poll() is not None:
        return None
    process = _waiting.pop()
    # The database stops once this pipe is closed and it has no other client.
    _serving.append(process)
    assert process.stdin is not None
    process.stdin.write(b"start\n")
    return process.pid


def dismiss() -> None:
    while _waiting:
        with _waiting.pop() as process:
            process.kill()
