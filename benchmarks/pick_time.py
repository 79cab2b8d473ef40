"""The time of `pick` on a large set that is embedded and grouped already.

    python benchmarks/pick_time.py TRASHNET FOLDER [COUNT]

The first call writes COUNT edited photos (default 15,000) into FOLDER, of which 2,500 are labelled,
and makes the dataset "pick-time" of them. A second call times it. Use a scratch WASTEBENCH_HOME,
since the photos' stored embeddings are made up.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from large_sets import Editions

from wastebench import api

NAME, LABELLED = "pick-time", 2500


def prepare(real: Path, folder: Path, count: int) -> None:
    editions = Editions(real, 6, (64, 48), stored=True)
    editions.write(folder / "public", range(LABELLED))
    editions.write(folder / "line", range(LABELLED, count))
    api.ingest(folder / "public", name=NAME)
    api.ingest(folder / "line", name=NAME, add=True, format="flat")
    # Every item is its own object, which gives `pick` the most to choose from.
    alone = pd.DataFrame({"copy_group": None, "shot_group": list(map(str, range(count)))})
    with patch("wastebench.groups.find_groups", return_value=alone):
        api.split(NAME)


def time_picks() -> None:
    api.list_datasets()
    for options in ({"count": 40}, {"count": 80}, {"count": 480}, {"test": True}):
        started = time.perf_counter()
        added = api.pick(NAME, **options).added
        print(f"{options}: {added} more in {time.perf_counter() - started:.1f} s", flush=True)


if __name__ == "__main__":
    real, folder = map(Path, sys.argv[1:3])
    if folder.exists():
        time_picks()
    else:
        prepare(real, folder, int(sys.argv[3]) if sys.argv[3:] else 15_000)
