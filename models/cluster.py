"""Joining a Ray cluster, for `parallel` to spread work over."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import home
from wastebench.datasets.process import claim_process, errors_only, shared
from wastebench.models import parallel

T = TypeVar("T")
R = TypeVar("R")

# With an environment of their own, jobs get workers that run none of the caller's tasks.
_TASK = {"max_retries": 5, "max_calls": 0, "runtime_env": {"env_vars": {"WASTEBENCH_WORKER": "1"}}}
_LIBRARIES = ("wastebench", "onnxruntime", "torch", "timm")


@dataclass(frozen=True)
class _WorkerConfig:
    """What a worker must share with the command, for its results to be the command's own."""

    marker: Path
    runtime: str
    versions: dict[str, str]


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    try:
        import ray
    except ImportError as error:
        raise WastebenchError("--ray needs Ray: pip install 'wastebench[ray]'.") from error
    from wastebench.models.runtimes import choose_runtime

    runtime = choose_runtime()
    home().mkdir(parents=True, exist_ok=True)
    with _connected(address), NamedTemporaryFile(dir=home(), prefix=".ray-") as marker:
        kind = "GPU" if runtime.device == "cuda" else "CPU"
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        nodes = [node for node in nodes if node.get(kind) and node.get("CPU")]
        if not nodes:
            raise WastebenchError(
                f"This machine runs models as {runtime.name}, and the Ray cluster has no {kind}. "
                "Add a node with one, or set WASTEBENCH_RUNTIME."
            )
        # A job gets a GPU or a whole node, and uses its cores as it would on one machine.
        gpus = int(kind == "GPU")
        cores = max(1, int(min(node["CPU"] / (node["GPU"] if gpus else 1) for node in nodes)))
        count = sum(int(node["GPU"] if gpus else node["CPU"] // cores) for node in nodes)
        options: dict[str, Any] = {"num_cpus": cores, "num_gpus": gpus, **_TASK}
        config = _WorkerConfig(Path(marker.name), runtime.name, _versions())
        submit: Any = partial(ray.remote(**options)(_work).remote, config)
        token = parallel.current.set(parallel.Cluster(submit, max(1, count)))
        try:
            yield
        finally:
            parallel.current.reset(token)


@shared
@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    if ray.is_initialized():  # The calling program's own connection.
        yield
        return
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdecimal() and "/" not in host):
        raise WastebenchError(f"--ray takes the head node's HOST:PORT, or auto, not '{address}'.")
    with errors_only("ray"), _undoing_rays_hooks():
        try:
            if host:
                # Ray would keep trying for minutes.
                socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
            raise WastebenchError(
                f"No Ray cluster can be joined at {address} ({str(error).splitlines()[0]}). Start "
                "one with `ray start`, with this machine among its nodes."
            ) from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _undoing_rays_hooks() -> Iterator[None]:
    """`ray.init` takes over SIGTERM and `breakpoint()`, and `ray.shutdown` leaves them so."""
    handler, debugger = signal.getsignal(signal.SIGTERM), os.environ.get("PYTHONBREAKPOINT")
    try:
        yield
    finally:
        os.environ.pop("PYTHONBREAKPOINT", None)
        os.environ.update({} if debugger is None else {"PYTHONBREAKPOINT": debugger})
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler or signal.SIG_DFL)


def _work(config: _WorkerConfig, work: Callable[[T], R], job: T) -> R:
    node = f"The Ray node {socket.gethostname()}"
    if not config.marker.exists():
        raise WastebenchError(
            f"{node} does not share {config.marker.parent}. Put WASTEBENCH_HOME and the photos on "
            "storage that every node has at the same path."
        )
    if _versions() != config.versions:
        raise WastebenchError(f"{node} has {_versions()}. Install {config.versions} on it.")
    claim_process()
    os.environ.update(WASTEBENCH_HOME=str(config.marker.parent), WASTEBENCH_RUNTIME=config.runtime)
    return work(job)


def _versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}
