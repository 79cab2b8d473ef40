"""Ingest with full decoding and checking, beside FiftyOne's importers.

    python benchmarks/ingest.py PHOTOS [VOC_XML_FOLDER]
    python benchmarks/ingest.py --parquet PHOTOS ROWS...

PHOTOS holds class folders. The 12-megapixel set is made from them, enlarged and with noise added
so that the files are as heavy as a phone's. Each side runs in its own process, and its clock
starts once the libraries are imported and the database is up. --parquet times only wastebench, on a
shard of each size with a single row group, to show how memory grows.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image
from timing import machine, scratch, timed


def ours(folder: Path) -> Callable[[], int]:
    from wastebench import api

    api.list_datasets()
    return lambda: api.ingest(folder, name="benchmark").ingested


def theirs(folder: Path) -> Callable[[], int]:
    """FiftyOne reads only headers, so a thread for each core then decodes and shrinks."""
    from concurrent.futures import ThreadPoolExecutor

    import fiftyone as fo

    def load(path: str) -> tuple[int, int]:
        return Image.open(path).convert("RGB").resize((224, 224)).size

    def work() -> int:
        dataset = fo.Dataset.from_dir(str(folder), fo.types.ImageClassificationDirectoryTree)
        dataset.compute_metadata()
        with ThreadPoolExecutor(fo.core.utils.get_cpu_count()) as pool:
            return len(list(pool.map(load, dataset.values("filepath"))))

    fo.config.show_progress_bars = False
    fo.list_datasets()
    return work


def our_voc(folder: Path) -> Callable[[], int]:
    from wastebench.datasets.text import read_text
    from wastebench.ingest.readers.voc import parse

    def work() -> int:
        parsed = (parse(read_text(path), path) for path in folder.rglob("*.xml"))
        labels = [found[0] for annotation in parsed for found in annotation.objects]
        print(f"{len(set(labels))} classes,", end=" ")
        return len(labels)

    return work


def their_voc(folder: Path) -> Callable[[], int]:
    from fiftyone.utils.voc import load_voc_detection_annotations as load

    return lambda: sum(len(load(str(path)).objects) for path in folder.rglob("*.xml"))


def report(title: str, side: Callable[[Path], object], folder: Path) -> None:
    with scratch() as environment:
        timing = timed([sys.executable, __file__, "--side", side.__name__, folder], environment)
    print(f"{title:28} {timing.output.splitlines()[-1]}, {timing.peak_gb:.2f} GB", flush=True)


def enlarge(photos: Path, folder: Path, count: int) -> Path:
    noise = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    paths = sorted(photos.glob("*/*"))
    for path in paths[:: len(paths) // count][:count]:
        large = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + noise
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        target = folder / path.parent.name / f"{path.stem}.jpg"
        Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(target, quality=92)
    return folder


def write_shard(photos: Path, folder: Path, rows: int) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    known = [(path.read_bytes(), path.parent.name) for path in sorted(photos.glob("*/*"))]
    # A few bytes after a JPEG's end make each row a file of its own.
    records = [
        {"image": {"bytes": content + row.to_bytes(4)}, "label": label}
        for row, (content, label) in zip(range(rows), cycle(known))
    ]
    pq.write_table(pa.Table.from_pylist(records), folder / "train.parquet", row_group_size=rows)
    return folder


def shards(photos: Path, sizes: list[int]) -> None:
    print(machine())
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            report("wastebench, Parquet", ours, write_shard(photos, Path(folder), rows))


def main(photos: Path, annotations: Path | None = None) -> None:
    print(machine())
    report("wastebench", ours, photos)
    report("FiftyOne and Pillow", theirs, photos)
    with tempfile.TemporaryDirectory() as folder:
        for count in (30, 120):
            large = enlarge(photos, Path(folder, str(count)), count)
            report("wastebench, 12 MP", ours, large)
        report("FiftyOne and Pillow, 12 MP", theirs, large)
    if annotations:
        report("wastebench, VOC files", our_voc, annotations)
        report("FiftyOne, VOC files", their_voc, annotations)


if __name__ == "__main__":
    if sys.argv[1] == "--side":
        work = globals()[sys.argv[2]](Path(sys.argv[3]))
        started = time.perf_counter()
        count = work()
        seconds = time.perf_counter() - started
        print(f"{count} items in {seconds:.1f} s, {count / seconds:.0f} a second")
    elif sys.argv[1] == "--parquet":
        shards(Path(sys.argv[2]), list(map(int, sys.argv[3:])))
    else:
        main(*(Path(argument).resolve() for argument in sys.argv[1:]))
