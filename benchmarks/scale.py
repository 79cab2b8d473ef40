"""Every command's time and memory on a set of a chosen size, from the CLI and from Python.

    python benchmarks/scale.py TRASHNET COUNT CLASSES [large] [network] [in=FOLDER] [PART ...]

The photos are 320 x 240, or with `large` 12 megapixels. Their embeddings are stored beforehand,
unless `network` is given. With `in`, both are kept in that folder for the next time. MongoDB is
started apart, and its memory is left out. The parts are these, and by default all:

    job      `run`, and `run` after adding 1% more photos
    steps    `ingest` and `audit` after adding 1% more, and the App
    cli      each command
    python   each function
    none     only make the photos
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from timing import machine, scratch, separate_database, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]
_PARTS = ("job", "steps", "cli", "python")
_FUNCTIONS = {"list": "list_datasets", "import-predictions": "import_predictions"}


def commands(work: Path, name: str) -> dict[str, tuple[str, list[object], dict[str, object]]]:
    """By title: the command, its arguments and its options."""
    out = work / name
    return {
        "ingest": ("ingest", [work / "photos"], {"name": name}),
        **{step: (step, [name], {}) for step in ("audit", "clean", "split", "train", "evaluate")},
        "report": ("report", [name], {}),
        "card": ("card", [name], {}),
        "export, ONNX": ("export", [name, out / "model.onnx"], {}),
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

    if title == "ingest":
        shutil.rmtree(out, ignore_errors=True)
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
    from wastebench import api

    api.list_datasets()
    for title, (command, arguments, options) in commands(work, "python").items():
        prepare(title, work / "python")
        function = getattr(api, _FUNCTIONS.get(command, command))
        started = time.perf_counter()
        function(*arguments, **options)
        print(f"Python  {title:24}{time.perf_counter() - started:7.1f} s", flush=True)


def network_rate(work: Path) -> float:
    """Images a second, from cached pixels."""
    from wastebench.datasets.pixels import Pixels
    from wastebench.models.embedding import Embedder

    images = [Pixels().admit(path) for path in sorted(work.glob("more/*/*"))] * 100
    list(Embedder().compute(images[:4]))
    started = time.perf_counter()
    count = len(list(Embedder().compute(images[:200])))
    return count / (time.perf_counter() - started)


def whole_job(work: Path, environment: dict[str, str], choices: set[str]) -> None:
    def time_it(title: str, *words: object) -> float:
        took = timed([*WASTEBENCH, *words, "--json"], environment)
        print(f"Job     {title:24}{took.seconds:7.1f} s {took.peak_gb:5.1f} GB", flush=True)
        if words[0] == "run":
            job = json.loads(took.output)
            print("       ", job["audit"]["issues"], *job["train"]["notes"])
        return took.seconds

    run = ("run", work / "photos", "--name", "job")
    first = time_it("run", *run)
    if "job" in choices:
        if "network" not in choices:
            rate = network_rate(work)
            first += len(list(work.glob("photos/*/*"))) / rate
            print(f"        With the network, at {rate:.0f} images a second: {first:.0f} s")
        time_it("run, nothing changed", *run)
        start_up = time_it("start-up, as list", "list")
        shutil.copytree(work / "more", work / "photos", dirs_exist_ok=True)
        share = (time_it("1% more: run", *run) - start_up) / first
        print(f"        That is start-up and {share:.1%} of a first run")
    if "steps" in choices:
        shutil.copytree(work / "yet-more", work / "photos", dirs_exist_ok=True)
        time_it("1% more: ingest", "ingest", work / "photos", "--name", "job")
        time_it("1% more: audit", "audit", "job")
        app = [sys.executable, Path(__file__).with_name("app.py"), "job"]
        print(timed(app, environment).output, end="", flush=True)
    timed([*WASTEBENCH, "delete", "job", "--yes"], environment)


def reset(work: Path, choices: set[str]) -> None:
    """Take the added photos out again, and forget all but the stored embeddings."""
    for added in (*work.glob("more/*/*"), *work.glob("yet-more/*/*")):
        (work / "photos" / added.parent.name / added.name).unlink(missing_ok=True)
        content_hash = hashlib.sha256(added.read_bytes()).hexdigest()
        for embedding in work.glob(f"home/cache/embeddings/*/{content_hash[:2]}"):
            (embedding / content_hash).unlink(missing_ok=True)
    shutil.rmtree(work / "home/cache" / ("" if "network" in choices else "pixels"), True)


def make_photos(work: Path, real: Path, count: int, classes: int, choices: set[str]) -> None:
    from large_sets import SMALL, TWELVE_MEGAPIXELS, Editions

    size, more = TWELVE_MEGAPIXELS if "large" in choices else SMALL, max(1, count // 100)
    Editions(real, classes, size, "network" not in choices).write(work / "photos", range(count))
    new = Editions(real, classes, size, stored=False)
    new.write(work / "more", range(count, count + more))
    new.write(work / "yet-more", range(count + more, count + 2 * more))


def main(real: Path, count: int, classes: int, choices: set[str]) -> None:
    print(f"{machine()}; {count:,} items, {classes} classes, {sorted(choices)}")
    with scratch() as own, separate_database(own) as environment:
        kept = next((Path(one[3:]).resolve() for one in choices if one.startswith("in=")), None)
        work = kept or Path(environment["WASTEBENCH_HOME"]).parent
        environment["WASTEBENCH_HOME"] = str(work / "home")
        os.environ.update(environment)
        if not (work / "yet-more").exists():
            make_photos(work, real, count, classes, choices)
        choices = choices if choices & {*_PARTS, "none"} else choices | set(_PARTS)
        if choices & {"job", "steps"}:
            reset(work, choices)
            whole_job(work, environment, choices)
        if "cli" in choices:
            reset(work, choices)
            from_the_cli(work, environment)
        if "python" in choices:
            reset(work, choices)
            subprocess.run([sys.executable, __file__, work], env=environment, check=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        from_python(Path(sys.argv[1]))
    else:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]), int(sys.argv[3]), set(sys.argv[4:]))
