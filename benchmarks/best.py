"""The whole job with `--model best` over five grouped folds, from empty caches.

python benchmarks/best.py FOLDER
"""

import json
import sys

from timing import machine, scratch, timed

from wastebench.evaluation.formats import interval, percent


def main(folder: str, *options: str) -> None:
    print(machine())
    command = [sys.executable, "-m", "wastebench", "run", folder, "--folds", 5, "--model", "best"]
    with scratch() as environment:
        timing = timed([*command, "--json", *options], environment)
    result = json.loads(timing.output)["evaluation"]
    print(
        f"{percent(result['accuracy'])} ({interval(result['accuracy_interval'])}) on "
        f"{result['count']:,} items, in {timing.seconds:.0f} s and {timing.peak_gb:.1f} GB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
