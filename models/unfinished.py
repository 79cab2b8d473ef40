"""Trainings that were started and have not ended. They are files only, so none shows as a run."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wastebench.datasets.home import only_one, replacing
from wastebench.datasets.pixels import hash_content

_RECORD = "training.json"


@dataclass(frozen=True)
class Unfinished:
    folder: Path
    options: dict[str, Any]
    """What `train` was given, with every setting spelt out."""
    conditions: dict[str, Any]
    """All else that decides the result: the items, the split and the libraries."""
    started: float
    seconds_before: float = 0

    @property
    def seconds(self) -> float:
        """The time spent up to the last checkpoint, over all attempts."""
        written = max(path.stat().st_mtime for path in self.folder.rglob("*"))
        return self.seconds_before + max(0, written - self.started)


def find_unfinished(root: Path) -> list[Unfinished]:
    """The latest first."""
    found = [
        Unfinished(path.parent, **json.loads(path.read_bytes()))
        for path in root.glob(f"*/{_RECORD}")
    ]
    return sorted(found, key=lambda one: -one.started)


def discard_unfinished(root: Path) -> None:
    for one in find_unfinished(root):
        with _alone_in(one.folder):
            shutil.rmtree(one.folder)


def _alone_in(folder: Path) -> AbstractContextManager[None]:
    return only_one(folder.with_suffix(".lock"), "Another command is doing this very training.")


@contextmanager
def working_on(
    root: Path, options: Mapping[str, Any], conditions: Mapping[str, Any], *, go_on: bool
) -> Iterator[Unfinished]:
    """The workspace of a training. It goes at the end, unless it holds work to resume."""
    folder = root / hash_content(json.dumps(options, sort_keys=True).encode())[:16]
    with _alone_in(folder):
        earlier = next((one for one in find_unfinished(root) if one.folder == folder), None)
        if not (go_on and earlier and earlier.conditions == conditions):
            earlier = None
            shutil.rmtree(folder, ignore_errors=True)
        before = earlier.seconds if earlier else 0
        work = Unfinished(folder, dict(options), dict(conditions), time.time(), before)
        with replacing(folder / _RECORD) as draft:
            draft.write_text(json.dumps({k: v for k, v in vars(work).items() if k != "folder"}))
        try:
            yield work
        except Exception:
            if not any(folder.rglob("*.safetensors")):
                shutil.rmtree(folder)
            raise
        shutil.rmtree(folder)
