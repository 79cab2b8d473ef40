"""`wastebench run` beside the usual stack, and its accuracy over five grouped folds.

    python benchmarks/whole_job.py FOLDER [SEEDS]

Both sides start with an empty database and no cached pixels or embeddings. MongoDB and the
weights are fetched before any clock starts.
"""

import json
import statistics
import sys
from pathlib import Path

import pandas as pd
from timing import machine, scratch, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]


def main(folder: Path, seeds: int = 3) -> None:
    print(machine())
    with scratch() as environment:
        timed([*WASTEBENCH, "demo"], environment)
    with scratch() as environment:
        usual = timed(
            [sys.executable, Path(__file__).with_name("usual_stack.py"), folder], environment
        )
    print(f"Usual stack      {usual.seconds:6.1f} s  {usual.peak_gb:.1f} GB")
    print(f"                 {usual.output.splitlines()[-1]}")

    with scratch() as environment:
        run = [*WASTEBENCH, "run", folder, "--name", "benchmark", "--json"]
        first, second = timed(run, environment), timed(run, environment)
        helps = [timed([*WASTEBENCH, "--help"], environment).seconds for _ in range(5)]
        print(f"wastebench run   {first.seconds:6.1f} s  {first.peak_gb:.1f} GB")
        print(f"                 {usual.seconds / first.seconds:6.1f} times as fast")
        print(f"Second run       {second.seconds:6.1f} s")
        print(f"--help           {statistics.median(helps):6.2f} s")

        job = json.loads(first.output)
        print(f"Items            {job['ingest']['ingested']}, set aside {job['clean']['excluded']}")
        print(f"Conflicts        {job['audit']['conflicts']}")
        table = Path(environment["WASTEBENCH_HOME"], "table.parquet")
        for seed in range(seeds):
            folds = timed([*run, "--folds", 5, "--seed", seed], environment)
            timed([*WASTEBENCH, "export", "benchmark", table], environment)
            sides = pd.read_parquet(table).groupby("split_group")["split"].nunique()
            figures = json.loads(folds.output)["evaluation"]
            low, high = figures["accuracy_interval"]
            print(
                f"5 folds, seed {seed}  {figures['accuracy']:.1%} ({low:.1%} to {high:.1%}) on "
                f"{figures['count']} items, calibration error {figures['calibration_error']:.1%}, "
                f"{(sides > 1).sum()} of {(sides > 0).sum()} groups across folds"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
