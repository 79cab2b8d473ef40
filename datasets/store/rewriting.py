"""A dataset's records as they go into a portable copy.

They name no place on this machine. A photo that has lost its GPS position has another checksum,
which takes the old one's place everywhere, so that decisions and runs still find their photo.
"""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wastebench.datasets.exporting.paths import PathHider
from wastebench.datasets.items import plain
from wastebench.datasets.records import record_fingerprint
from wastebench.datasets.runs import Run
from wastebench.datasets.store.base import BaseStore
from wastebench.datasets.store.predictions import read_record

# One in a path is only a file's name.
_CHECKSUM = re.compile(r"(?<![\w/])[0-9a-f]{64}\b")


class Stripped(NamedTuple):
    checksum: str
    size: int


class Rewriter:
    """Rewrites every kind of record.

    Args:
        places: The place in the copy of each photo and each file of our own.
        stripped: What became of the photos that changed, by their old checksum.
    """

    def __init__(self, places: Mapping[str, str], stripped: Mapping[str, Stripped]) -> None:
        self._hide_paths = PathHider(places)
        self._checksums = {old: new.checksum for old, new in stripped.items()}
        self._sizes = dict(stripped.values())

    def value(self, value: Any) -> Any:
        """Anything that JSON can hold."""
        if isinstance(value, str):
            return _CHECKSUM.sub(self._checksum, self._hide_paths(value))
        if isinstance(value, dict) and "$binary" not in value:
            return {self.value(key): self.value(one) for key, one in value.items()}
        return list(map(self.value, value)) if isinstance(value, list | tuple) else value

    def record(self, content: bytes) -> bytes:
        """A table or a list of checksums. A run's answers are numbers, and stay as they are."""
        if not content.startswith(b"PAR1"):
            return _CHECKSUM.sub(self._checksum, content.decode("latin-1")).encode("latin-1")
        table, written = pq.read_table(io.BytesIO(content)), io.BytesIO()
        pq.write_table(pa.table(self.value(table.to_pydict()), table.schema), written)
        return written.getvalue()

    def run(self, store: BaseStore, run: Run) -> Run:
        """With the fingerprint that the restored items will have, if they are as it saw them."""
        rows = read_record(store, run).rows
        if not self._checksums or record_fingerprint(rows) != run.fingerprint:
            return run
        rows = rows.assign(content_hash=self.value(plain(rows["content_hash"])))
        return replace(run, fingerprint=record_fingerprint(rows))

    def own_files(self, folder: Path) -> None:
        for file in folder.glob("runs/**/*.json"):
            _write_json(file, self.value(json.loads(file.read_bytes())))
        # A thumbnail is kept under the first half of its checksum.
        keys = {old[:32].encode(): new[:32].encode() for old, new in self._checksums.items()}
        for file in folder.glob("looks/[!.]*.npy") if keys else ():
            looks = np.load(file)
            looks["key"] = [keys.get(key, key) for key in looks["key"].tolist()]
            np.save(file, looks)

    def fiftyone_export(self, folder: Path) -> None:
        for file in folder.glob("*.json"):
            content = self.value(json.loads(file.read_bytes()))
            for sample in content.get("samples", ()):
                if size := self._sizes.get(sample.get("photo_hash")):
                    sample["metadata"]["size_bytes"] = size
            _write_json(file, content)

    def _checksum(self, found: re.Match[str]) -> str:
        return self._checksums.get(found[0], found[0])


def _write_json(file: Path, content: object) -> None:
    file.write_text(json.dumps(content), encoding="ascii")
