"""The whole job with `--model best` over TrashNet's five fixed folds, from empty caches.

python benchmarks/best.py TRASHNET [OPTIONS]
"""

import json
import sys
from pathlib import Path

from timing import machine, scratch, timed

from wastebench.evaluation.formats import interval, percent

FOLDS = Path(__file__).with_name("splits") / "trashnet-five-folds.csv"


def main(folder: str, *options: str) -> None:
    print(machine())
    command = [
        sys.executable,
        "-m",
        "wastebench",
        "run",
        folder,
        "--from",
        FOLDS,
        "--model",
        "best",
    ]
    with scratch() as environment:
        timing = timed([*command, "--json", *options], environment)
    result = json.loads(timing.output)["evaluation"]
    print(
        f"{percent(result['accuracy'])} ({interval(result['accuracy_interval'])}) on "
        f"{result['count']:,} items, in {timing.seconds:.0f} s and {timing.peak_gb:.1f} GB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
