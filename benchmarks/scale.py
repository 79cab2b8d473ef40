"""Every command's time and memory on a set of a chosen size, from the CLI and from Python.

    python benchmarks/scale.py TRASHNET COUNT CLASSES [large] [network] [job] [cli] [python]

The photos are 320 x 240, or with `large` 12 megapixels. Their embeddings are stored beforehand,
unless `network` is given. `job` times `run`, and adding 1% more photos; `cli` and `python` time
each command. With none of those three, it does all. MongoDB is started apart, and its memory is
left out.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from timing import machine, scratch, separate_database, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]
_PARTS = ("job", "cli", "python")
_FUNCTIONS = {"list": "list_datasets", "import-predictions": "import_predictions"}


def commands(work: Path, name: str) -> dict[str, tuple[str, list[object], dict[str, object]]]:
    """By title: the command, its arguments and its options."""
    out = work / name
    return {
        "ingest": ("ingest", [work / "photos"], {"name": name}),
        **{step: (step, [name], {}) for step in ("audit", "clean", "split", "train", "evaluate")},
        "report": ("report", [name], {}),
        "export, a table": ("export", [name, out / "table.parquet"], {}),
        "export, folders": ("export", [name, out / "folders"], {}),
        "export, portable": ("export", [name, out / "copy"], {"format": "portable"}),
        "import-predictions": ("import-predictions", [name, out / "answers.csv"], {}),
        "compare": ("compare", [name], {}),
        "predict, every photo": ("predict", [name, work / "photos"], {"run": "probe"}),
        "tune, 2 trials": ("tune", [name], {"trials": 2}),
        "robustness, 30 photos": ("robustness", [name], {"run": "probe", "most": 30}),
        **{step: (step, [name], {}) for step in ("impact", "preview", "taxonomy")},
        "relink": ("relink", [name, work / "photos"], {}),
        "list": ("list", [], {}),
        "delete": ("delete", [name], {}),
    }


def prepare(title: str, out: Path) -> None:
    import pandas as pd

    if title == "import-predictions":
        table = pd.read_parquet(out / "table.parquet").query("split == 'test'")
        table[["path"]].assign(prediction=table["label"]).to_csv(out / "answers.csv", index=False)
        for folder in ("folders", "copy"):
            shutil.rmtree(out / folder)


def from_the_cli(work: Path, environment: dict[str, str]) -> None:
    for title, (command, arguments, options) in commands(work, "cli").items():
        prepare(title, work / "cli")
        words = [word for key, value in options.items() for word in (f"--{key}", value)]
        words += ["--yes"] * (command == "delete")
        took = timed([*WASTEBENCH, command, *arguments, *words, "--json"], environment)
        print(f"CLI     {title:24}{took.seconds:7.1f} s {took.peak_gb:5.1f} GB", flush=True)


def from_python(work: Path) -> None:
    """In one process, after its imports, as in a notebook."""
    import timm  # noqa: F401

    from wastebench import api

    api.list_datasets()
    for title, (command, arguments, options) in commands(work, "python").items():
        prepare(title, work / "python")
        function = getattr(api, _FUNCTIONS.get(command, command))
        started = time.perf_counter()
        function(*arguments, **options)
        print(f"Python  {title:24}{time.perf_counter() - started:7.1f} s", flush=True)


def whole_job(work: Path, environment: dict[str, str]) -> None:
    def time_it(title: str, *words: object) -> None:
        took = timed([*WASTEBENCH, *words, "--json"], environment)
        print(f"Job     {title:24}{took.seconds:7.1f} s {took.peak_gb:5.1f} GB", flush=True)
        if title == "run":
            print("       ", json.loads(took.output)["audit"]["issues"])

    run = ("run", work / "photos", "--name", "job")
    time_it("run", *run)
    time_it("run, nothing changed", *run)
    time_it("start-up: one photo", "predict", "job", work / "one.jpg")
    shutil.copytree(work / "more", work / "photos", dirs_exist_ok=True)
    time_it("1% more: ingest", "ingest", work / "photos", "--name", "job")
    time_it("1% more: audit", "audit", "job")
    shutil.copytree(work / "yet-more", work / "photos", dirs_exist_ok=True)
    time_it("1% more: run", *run)
    app = [sys.executable, Path(__file__).with_name("app.py"), "job"]
    print(timed(app, environment).output, end="", flush=True)
    for added in (*work.glob("more/*/*"), *work.glob("yet-more/*/*")):
        (work / "photos" / added.parent.name / added.name).unlink()
    timed([*WASTEBENCH, "delete", "job", "--yes"], environment)


def make_photos(work: Path, real: Path, count: int, classes: int, choices: set[str]) -> None:
    from large_sets import SMALL, TWELVE_MEGAPIXELS, Editions

    size, more = TWELVE_MEGAPIXELS if "large" in choices else SMALL, max(1, count // 100)
    Editions(real, classes, size, "network" not in choices).write(work / "photos", range(count))
    new = Editions(real, classes, size, stored=False)
    new.write(work / "more", range(count, count + more))
    new.write(work / "yet-more", range(count + more, count + 2 * more))
    shutil.copy(next(real.glob("*/*.jpg")), work / "one.jpg")
    shutil.rmtree(work / "home/cache/pixels", ignore_errors=True)


def main(real: Path, count: int, classes: int, choices: set[str]) -> None:
    print(f"{machine()}; {count:,} items, {classes} classes, {sorted(choices)}")
    with scratch() as own, separate_database(own) as environment:
        os.environ.update(environment)
        work = Path(environment["WASTEBENCH_HOME"]).parent
        make_photos(work, real, count, classes, choices)
        for part in [one for one in _PARTS if one in choices] or _PARTS:
            if part == "python":
                subprocess.run([sys.executable, __file__, work], env=environment, check=True)
            else:
                (whole_job if part == "job" else from_the_cli)(work, environment)
            shutil.rmtree(work / "home/cache" / ("" if "network" in choices else "pixels"))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        from_python(Path(sys.argv[1]))
    else:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]), int(sys.argv[3]), set(sys.argv[4:]))
