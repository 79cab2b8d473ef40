"""Timing a command in a process of its own, on an empty database and empty caches."""

import os
import platform
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float
    """Resident memory of the process and its children, MongoDB included."""
    output: str


@contextmanager
def scratch() -> Iterator[dict[str, str]]:
    """An environment with its own home and database."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        inherited = {key: value for key, value in os.environ.items() if "FIFTYONE" not in key}
        yield inherited | {
            "WASTEBENCH_HOME": str(Path(folder, "home")),
            "FIFTYONE_DATABASE_DIR": str(Path(folder, "database")),
            # FiftyOne joins any server of its own that is running, so the name keeps us apart.
            "FIFTYONE_DATABASE_NAME": f"benchmark_{uuid.uuid4().hex[:8]}",
            "FIFTYONE_DO_NOT_TRACK": "true",
        }
        # MongoDB stops a moment after its last client.
        time.sleep(2)


@contextmanager
def separate_database(environment: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """`environment` with a MongoDB that runs throughout, and is no child of any command."""
    from wastebench.datasets.store.server import ensure_mongod

    folder = Path(environment["FIFTYONE_DATABASE_DIR"])
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [ensure_mongod(folder), "--dbpath", folder, "--port", str(port), "--nounixsocket"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            yield {**environment, "FIFTYONE_DATABASE_URI": f"mongodb://127.0.0.1:{port}"}
        finally:
            server.terminate()


def timed(command: Sequence[object], environment: Mapping[str, str]) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        words = list(map(str, command))
        process = subprocess.Popen(words, env=environment, stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                process.wait(0.2)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Timing(seconds, peak / 1e9, output.read())


def machine() -> str:
    import torch

    features = torch.cpu.get_capabilities()
    name = features.get("cpu_name") or platform.machine()
    used = [one for one in ("avx2", "avx512_vnni", "avx512_bf16") if features.get(one)]
    name += f" ({', '.join(used)})" if used else ""
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return f"{name}, {psutil.cpu_count()} cores{gpu}, torch {torch.__version__}"
