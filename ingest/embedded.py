"""Parquet and Arrow files that hold the images themselves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wastebench.datasets.progress import track
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.archives import check_limits, extracted
from wastebench.ingest.files import File
from wastebench.ingest.tables import open_parquet

_ROWS_AT_ONCE = 16
_SUFFIXES = {b"\x89PNG": ".png", b"RIFF": ".webp", b"GIF8": ".gif"}


def schema_of(file: File) -> Any:
    import pyarrow as pa

    if file.name.suffix.lower() == ".parquet":
        with open_parquet(file.path) as table:
            return table.schema_arrow
    try:
        with pa.OSFile(str(file.path)) as content:
            return pa.ipc.open_stream(content).schema
    except (OSError, ValueError) as error:
        raise UnreadableText(file.path, "it is not a whole Arrow stream") from error


def embedded_images(file: File, column: str) -> dict[int, File]:
    """The image of each row that has one, by row number, written out once as a file of its own.

    Only a few rows are in memory at a time. `column` holds bytes, or records with `bytes`.
    """

    def write(folder: Path) -> None:
        rows, size = records(file, [column]), 0
        for number, row in enumerate(track(rows, f"Unpacking {file.name.name}", None)):
            if (
                content := row[column].get("bytes")
                if isinstance(row[column], dict)
                else row[column]
            ):
                size += len(content)
                check_limits(file.path, number, size)
                (folder / f"{number:06}{_SUFFIXES.get(content[:4], '.jpg')}").write_bytes(content)

    paths = extracted(file.path, write).iterdir()
    # The names that the rows give may be missing, or repeat, so a row's number is its name.
    return {
        int(path.stem): File(path, file.name / path.name) for path in paths if path.stem.isdecimal()
    }


def records(file: File, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Each row's values in `columns`, in order. In Parquet, "a.b" is a part of a column."""
    import pyarrow as pa

    try:
        if file.name.suffix.lower() == ".parquet":
            with open_parquet(file.path) as table:
                for batch in table.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False):
                    yield from batch.to_pylist()
        else:
            with pa.OSFile(str(file.path)) as content:
                for batch in pa.ipc.open_stream(content):
                    yield from batch.select([it.split(".")[0] for it in columns]).to_pylist()
    except (OSError, ValueError) as error:
        raise UnreadableText(file.path, "it is cut off or damaged") from error
