"""A dataset's own records that are too large for its `info`, kept in the database by name."""

import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wastebench.datasets.items import plain
from wastebench.datasets.store import mongo


@dataclass(frozen=True)
class Blobs:
    owner: str

    def names(self) -> list[str]:
        return mongo.blob_names(self.owner)

    def get(self, name: str) -> bytes | None:
        return mongo.read_blob(self.owner, name)

    def put(self, name: str, content: bytes | None) -> None:
        """None deletes it."""
        mongo.write_blob(self.owner, name, content)

    def get_table(self, name: str) -> pd.DataFrame | None:
        content = self.get(name)
        if content is None:
            return None
        table = pq.read_table(io.BytesIO(content))
        columns = {title: table[title].to_numpy() for title in table.column_names}
        return pd.DataFrame({title: pd.Series(it, dtype=it.dtype) for title, it in columns.items()})

    def put_table(self, name: str, table: pd.DataFrame) -> None:
        content = io.BytesIO()
        pq.write_table(pa.table({title: plain(table[title]) for title in table}), content)
        self.put(name, content.getvalue())
