"""`predict` with the default model beside a plain timm loop, and its ONNX exports.

    python benchmarks/predicting.py FOLDER [exports]

The model is trained on FOLDER. Each timed photo is in no cache.
"""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from timing import machine, scratch, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]
_SINGLE, _MANY = 60, 200


def photos_in(folder: str) -> list[Path]:
    paths = sorted(Path(folder).rglob("*.jpg"))
    return paths[:: len(paths) // _MANY + 1]


def empty_caches(home: str) -> None:
    for cache in ("pixels", "embeddings"):
        shutil.rmtree(Path(home, "cache", cache), ignore_errors=True)


def side_by_side(folder: str) -> None:
    """Each side's turn is a few photos, so that both meet the same state of the machine."""
    import timm
    import torch
    from PIL import Image

    from wastebench import api

    network = timm.create_model("vit_small_patch14_dinov2", True, num_classes=6, img_size=224)
    network.eval()
    transform, predictor = timm.data.create_transform(224), api.predictor("trained")

    @torch.inference_mode()
    def plain(*paths: Path) -> None:
        for start in range(0, len(paths), 32):
            batch = [transform(Image.open(path).convert("RGB")) for path in paths[start:][:32]]
            network(torch.stack(batch)).softmax(dim=1)

    def seconds(call: Callable[..., object], *paths: Path) -> float:
        started = time.perf_counter()
        call(*paths)
        return time.perf_counter() - started

    sides = {"plain timm": plain, "wastebench": predictor.predict}
    paths, single = photos_in(folder), {name: [] for name in sides}
    for start in range(0, _SINGLE, 10):
        for name, call in sides.items():
            single[name] += [seconds(call, path) for path in paths[start : start + 10]]
    for name, call in sides.items():
        rate = len(paths[_SINGLE:]) / seconds(call, *paths[_SINGLE:])
        print(f"{name}: one photo {1000 * statistics.median(single[name]):.0f} ms; {rate:.0f}/s")


def exports() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy as np
    import onnxruntime
    from PIL import Image

    from wastebench import api

    tested = api.items("trained").query("split == 'test' and not excluded")
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in tested["path"]]
    ours = np.array([one.guess for one in api.predict("trained", *tested["path"])])
    print(f"The run: {(ours == tested['label']).mean():.1%} on {len(ours)} test photos")
    for options in ({}, {"int8": True}, {"int8": True, "abstain": 0.95}):
        started = time.perf_counter()
        path = api.export("trained", Path(os.environ["WASTEBENCH_HOME"], "m.onnx"), **options).path
        took, session = time.perf_counter() - started, onnxruntime.InferenceSession(path)
        output = "guess" if "abstain" in options else "label"
        found = np.array([session.run([output], {"image": one})[0].item() for one in photos])
        print(
            f"{options}: {path.stat().st_size / 1e6:.1f} MB in {took:.1f} s, "
            f"{(found == tested['label']).mean():.1%}, {(found != ours).sum()} answers differ"
        )


def main(folder: str, *more: str) -> None:
    print(machine())
    with scratch() as environment:
        timed([*WASTEBENCH, "run", folder, "--name", "trained"], environment)
        if more:
            print(timed([sys.executable, __file__, "--exports"], environment).output, end="")
        empty_caches(environment["WASTEBENCH_HOME"])
        print(timed([sys.executable, __file__, "--both", folder], environment).output, end="")
        empty_caches(environment["WASTEBENCH_HOME"])
        commands = []
        for path in photos_in(folder)[:5]:
            time.sleep(3)  # The database stops, so each command starts its own.
            commands.append(timed([*WASTEBENCH, "predict", "trained", path], environment).seconds)
        print(f"The command, for one photo: {statistics.median(commands):.1f} s")


if __name__ == "__main__":
    modes = {"--both": side_by_side, "--exports": exports}
    modes[sys.argv[1]](*sys.argv[2:]) if sys.argv[1] in modes else main(*sys.argv[1:])
