"""Each paper's model beside its plain backbone on one budget: accuracy, time and peak memory.

    python benchmarks/papers.py FOLDER [full] [MODEL ...]

The sizes and epochs are what two cores can afford. `full` uses each paper's own.
"""

import json
import sys
from pathlib import Path

from timing import machine, scratch, timed

from wastebench.evaluation.formats import interval, percent

WASTEBENCH = [sys.executable, "-m", "wastebench"]
# For each model: the small budget, the paper's, and the options that give its plain backbone.
PAIRS = {
    "graph-fusion": (
        "size=160 epochs=3",
        "size=224 epochs=100",
        "resnet50 batch_size=64 learning_rate=2e-4 augment=graph-fusion patience=0",
    ),
    "ce-efficientnetv2": (
        "variant=s size=160 epochs=3",
        "epochs=50",
        "ce-efficientnetv2 ce=false safm=false",
    ),
    "inception-v3": (
        "size=171 epochs=3 step_period=2",
        "epochs=30",
        "inception-v3 balance=none augment=none",
    ),
    "patch-cnn": ("epochs=60", "size=224 epochs=200", "patch-cnn augment=default"),
    "pcanet-sdensenet": ("size=64 epochs=8", "epochs=156", "pcanet-sdensenet layers=0"),
}


def measure(model: str, settings: list[str], photos: Path, environment: dict[str, str]) -> None:
    options = [word for setting in settings for word in ("--set", setting)]
    training = timed([*WASTEBENCH, "train", "papers", "--model", model, *options], environment)
    report = json.loads(timed([*WASTEBENCH, "report", "papers", "--json"], environment).output)
    result = json.loads(Path(report["json"]).read_bytes())
    predicting = timed([*WASTEBENCH, "predict", "papers", photos, "--json"], environment)
    validation = [percent(epoch["validation_accuracy"]) for epoch in result["fits"][0]["epochs"]]
    print(
        f"{model} {' '.join(settings)}\n"
        f"  test {percent(result['accuracy'])} ({interval(result['accuracy_interval'])}), "
        f"{result['fits'][0]['parameters']:,} parameters; validation {' '.join(validation)}\n"
        f"  train {training.seconds:.0f} s, {training.peak_gb:.1f} GB; predict "
        f"{len(json.loads(predicting.output))} photos {predicting.seconds:.1f} s, "
        f"{predicting.peak_gb:.1f} GB",
        flush=True,
    )


def main(folder: str, *words: str) -> None:
    print(machine(), flush=True)
    photos = min(path for path in Path(folder).iterdir() if path.is_dir())
    with scratch() as environment:
        timed([*WASTEBENCH, "run", folder, "--name", "papers"], environment)
        for model in [word for word in words if word != "full"] or PAIRS:
            small, full, plain = map(str.split, PAIRS[model])
            budget = full if "full" in words else small
            measure(model, budget, photos, environment)
            measure(plain[0], budget + plain[1:], photos, environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
