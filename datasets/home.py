"""Where wastebench keeps its files, and how it writes them."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from wastebench.datasets.errors import WastebenchError


def home() -> Path:
    folder = os.environ.get("WASTEBENCH_HOME") or platformdirs.user_data_dir("wastebench")
    return Path(folder).expanduser().resolve()


def data_folder(*parts: str) -> Path:
    """A folder for things that cannot be made again: models, unpacked archives, display copies."""
    return home().joinpath("data", *parts)


def cache_folder(*parts: str) -> Path:
    """A folder that the user may delete at no loss but time."""
    return home().joinpath("cache", *parts)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that becomes `path` on success, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    # Windows refuses while another thread reads or replaces the same file, which is brief.
    for pause in (0.01, 0.03, 0.1, 0.3, 1):
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    draft.replace(path)


@contextmanager
def only_one(lock_file: Path, busy: str) -> Iterator[None]:
    """Hold a lock that a killed process lets go of, or fail at once with the message `busy`."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock_file).acquire(timeout=0)
    except TimeoutError as error:
        raise WastebenchError(busy) from error
    with held:
        yield
