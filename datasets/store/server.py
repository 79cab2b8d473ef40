"""Getting FiftyOne a MongoDB to talk to, or saying plainly why there is none."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import fiftyone as fo
import fiftyone.constants
import psutil
import pymongo
from fiftyone.core import odm, service
from fiftyone.core.odm.database import ensure_connection
from fiftyone.service.util import find_processes_by_args, get_listening_tcp_ports
from filelock import FileLock

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import console
from wastebench.datasets.store import standby

MONGODB_VERSION = "8.0"
_START_SECONDS = 60
_PATIENCE_MS = 5000
_OWN_SERVER = "or set FIFTYONE_DATABASE_URI to a MongoDB server of your own"


@cache
def connect() -> object:
    """Connect once. The cached result keeps a server that this process started alive."""
    fo.config.do_not_track = True
    # FiftyOne reads its own App settings back at each change of view, and warns of three of them.
    logging.getLogger("fiftyone.core.config").addFilter(
        lambda record: "App config option has been removed" not in str(record.msg)
    )
    started = None
    if "serverselectiontimeoutms" not in (fo.config.database_uri or "").lower():
        # The driver would wait half a minute on a dead server, and again at exit.
        odm.database._connection_kwargs["serverSelectionTimeoutMS"] = _PATIENCE_MS
    try:
        if fo.config.database_uri:
            _ping(fo.config.database_uri)
        elif standby.PORT_VARIABLE not in os.environ:
            ensure_mongod(Path(fo.config.database_dir))
            started = _start()
        ensure_connection()
    except (OSError, RuntimeError, ValueError, pymongo.errors.PyMongoError) as error:
        raise WastebenchError(
            f"FiftyOne's database cannot be opened ({error}). Put that right, {_OWN_SERVER}."
        ) from error
    finally:
        standby.dismiss()
    return started


def ensure_mongod(database: Path) -> Path:
    """FiftyOne's `mongod`, installed from conda-forge if `fiftyone-db` came without one."""
    link = Path(fiftyone.constants.FIFTYONE_DB_BIN_DIR, service.DatabaseService.MONGOD_EXE_NAME)
    if link.is_file():
        return link
    version = os.environ.get("WASTEBENCH_MONGODB") or version_for(database)
    prefix = link.parent.parent / f"mongodb-{version}"
    console.print(f"Installing MongoDB {version} from conda-forge, once.", style="dim")
    try:
        with FileLock(link.with_name("install.lock")):
            if not link.is_file():
                # On a thread of its own, because a notebook already runs an event loop.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _install(version, prefix)).result()
                link.unlink(missing_ok=True)
                link.symlink_to(next(prefix.glob(f"**/bin/{link.name}")))
    except Exception as error:  # rattler's errors share no base class.
        raise WastebenchError(
            f"MongoDB {version} could not be installed from conda-forge "
            f"({str(error).strip().splitlines()[0]}). Connect to the internet once, {_OWN_SERVER}."
        ) from error
    return link


def version_for(database: Path) -> str:
    """The server version that last ran on `database`: a newer one would upgrade it for good."""
    if not (database / "WiredTiger").exists():
        return MONGODB_VERSION
    found = re.search(r'"buildInfo":\{"version":"(\d+\.\d+)', _log(database))
    if found is None:
        raise WastebenchError(
            f"The database in {database} was made by an unknown version of MongoDB, and a newer "
            "one would upgrade it for good. Set WASTEBENCH_MONGODB to its version (such as "
            f"{MONGODB_VERSION}), {_OWN_SERVER}."
        )
    return found[1]


async def _install(version: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [f"mongodb={version}"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


def _ping(uri: str) -> None:
    try:
        client: pymongo.MongoClient = pymongo.MongoClient(
            uri, serverSelectionTimeoutMS=_PATIENCE_MS
        )
        with client:
            client.admin.command("ping")
    except pymongo.errors.ConnectionFailure as error:
        # The address is left out, because it may hold a password.
        raise WastebenchError(
            "No MongoDB server answers at FIFTYONE_DATABASE_URI. Start it, or unset that variable "
            "to use a local database."
        ) from error


def _start() -> service.DatabaseService:
    """Start the shared server or join it. Left alone, FiftyOne waits a minute on a dead one."""
    database = Path(fo.config.database_dir)
    if not _is_served() and (ready := standby.promote()):
        _comes_up(psutil.Process(ready))
    standby.dismiss()
    # The server of a command that has just ended may hold the folder for a moment longer.
    for _ in range(2):
        with _output_discarded():
            server = service.DatabaseService()
        if _comes_up(server.child):
            os.environ[standby.PORT_VARIABLE] = str(server.port)
            return server
    faults = re.findall(r'"s":"[EF]".*?"(?:error|message)":"([^"]+)', _log(database))
    cause = f" ({faults[0]})" if faults else ""
    raise WastebenchError(
        f"MongoDB would not start on {database}{cause}. Nothing stored was changed. "
        f"See log/mongo.log in that folder, {_OWN_SERVER}."
    )


def _is_served() -> bool:
    for process in find_processes_by_args(standby.SERVICE_ARGUMENTS):
        with suppress(psutil.Error):
            if any(get_listening_tcp_ports(process)):
                return True
    return False


@contextmanager
def _output_discarded() -> Iterator[None]:
    """The server can outlive this process, and must not hold open the pipes of its caller."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open("wb") as nowhere:
        try:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
        finally:
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)


def _comes_up(wrapper: psutil.Process) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    try:
        while wrapper.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            children = wrapper.children(recursive=True)
            if any(any(get_listening_tcp_ports(child)) for child in children):
                return True
            time.sleep(0.02)
    except psutil.Error:
        pass
    return False


def _log(database: Path) -> str:
    log = database / "log" / "mongo.log"
    return log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
