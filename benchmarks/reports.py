"""The time and size of a report on five runs and 15,000 items in 44 Chinese classes.

    python benchmarks/reports.py [OUT]

The items are small pictures of noise and the runs are simulated, since only their number matters.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from timing import machine, scratch, timed

ITEMS, RUNS = 15_000, 5


def build(folder: Path) -> None:
    from wastebench import api
    from wastebench.datasets.items import fingerprint, readable
    from wastebench.datasets.store.dataset import Store
    from wastebench.datasets.taxonomy.published import published_classes

    rng, classes = (
        np.random.default_rng(0),
        [one.chinese for one in published_classes("huawei-2020")],
    )
    for name in classes:
        (folder / "photos" / name).mkdir(parents=True)
    for number, name in enumerate(rng.choice(classes, ITEMS)):
        noise = Image.fromarray(rng.integers(0, 256, (9, 12, 3), np.uint8)).resize((96, 72))
        noise.save(folder / "photos" / name / f"{number}.jpg")
    api.ingest(folder / "photos", name="large")
    # Grouping by looks would take minutes of embedding, so the groups are stated.
    store = Store.open("large")
    items = readable(store.items()).sort_values(["content_hash", "name"])
    store.write(
        items, items.assign(shot_group=items["label"] + rng.integers(0, 300, ITEMS).astype(str))
    )
    store.state.done["groups"] = fingerprint(items[["content_hash", "photo_hash"]])
    store.save_state()
    api.split("large", folds=5)
    truth, shared = pd.get_dummies(items["label"])[classes].to_numpy(), rng.gumbel(size=(ITEMS, 44))
    for run in range(RUNS):
        odds = np.exp((5.6 + 0.03 * run**2) * truth + shared + 0.5 * rng.normal(size=shared.shape))
        table = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=classes)
        table.assign(path=items["path"].to_numpy()).to_parquet(folder / f"模型{run}.parquet")
        api.import_predictions("large", folder / f"模型{run}.parquet")


def main(out: str | None = None) -> None:
    print(machine())
    with scratch() as environment, tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, __file__, "--build", folder], env=environment, check=True)
        for title, runs in (("five runs", range(RUNS)), ("one run", [0])):
            options = [word for run in runs for word in ("--run", f"模型{run}")]
            options += ["--out", Path(out or folder, title)]
            timing = timed(
                [sys.executable, "-m", "wastebench", "report", "large", *options, "--json"],
                environment,
            )
            size = Path(json.loads(timing.output)["html"]).stat().st_size
            print(f"{title}: {timing.seconds:.1f} s with start-up, {size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    build(Path(sys.argv[2])) if sys.argv[1:2] == ["--build"] else main(*sys.argv[1:])
