"""`predict` with the default model beside a plain timm loop, its latency, and its ONNX export.

    python benchmarks/predicting.py TRAINING_FOLDER NEW_FOLDER

The new photos are in no cache. It needs onnxruntime, whose telemetry it turns off.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

from timing import machine, scratch, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]
_SINGLE = 30


def plain(folder: str) -> None:
    import timm
    import torch
    from torchvision.datasets import ImageFolder

    photos = ImageFolder(folder, timm.data.create_transform(224))
    network = timm.create_model(
        "vit_small_patch14_dinov2", True, num_classes=6, img_size=224
    ).eval()
    with torch.inference_mode():
        for batch, _ in torch.utils.data.DataLoader(photos, batch_size=32, num_workers=2):
            network(batch).softmax(dim=1)
        print(len(photos), _median_ms(lambda at: network(photos[at][0][None])))


def single(folder: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy as np
    import onnxruntime

    from wastebench import api
    from wastebench.datasets.images import decode

    predictor, paths = api.predictor("trained"), sorted(Path(folder).glob("*/*"))
    paths = paths[:: len(paths) // 200 + 1]
    print(f"wastebench, one photo: {_median_ms(lambda at: predictor.predict(paths[at])):.0f} ms")
    model = api.export("trained", Path(os.environ["WASTEBENCH_HOME"], "model.onnx")).path
    session, same, gaps = onnxruntime.InferenceSession(model), 0, []
    for one in predictor.predict(*paths):
        image = np.asarray(decode(one.path.read_bytes(), side=None).image)
        shares, label = session.run(["probabilities", "label"], {"image": image})
        same += label.item() == one.label
        gaps.append(abs(shares[predictor.run.classes.index(one.label)] - one.confidence))
    print(
        f"ONNX: the same class for {same} of {len(gaps)}; confidences differ by "
        f"{np.median(gaps):.4f} at the median and {max(gaps):.3f} at most"
    )


def _median_ms(call) -> float:
    times = []
    for at in range(_SINGLE):
        started = time.perf_counter()
        call(at)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main(training: str, new: str) -> None:
    print(machine())
    with scratch() as environment:
        usual = timed([sys.executable, __file__, "--plain", new], environment)
        count, latency = map(float, usual.output.split())
        seconds = usual.seconds - _SINGLE * latency / 1000
        print(
            f"plain timm: {count / seconds:.1f} images/s with start-up; one photo {latency:.0f} ms"
        )
        timed([*WASTEBENCH, "run", training, "--name", "trained"], environment)
        ours = timed([*WASTEBENCH, "predict", "trained", new, "--json"], environment)
        count = len(json.loads(ours.output))
        print(f"wastebench: {count / ours.seconds:.1f} images/s with start-up, on {count} photos")
        for cache in ("pixels", "embeddings"):
            place = Path(environment["WASTEBENCH_HOME"], "cache", cache)
            place.rename(place.with_suffix(".old"))
        print(timed([sys.executable, __file__, "--single", new], environment).output, end="")


if __name__ == "__main__":
    modes = {"--plain": plain, "--single": single}
    modes[sys.argv[1]](sys.argv[2]) if sys.argv[1] in modes else main(*sys.argv[1:])
