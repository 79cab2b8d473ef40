"""The whole job as people usually script it, with each tool at its defaults.

    python benchmarks/usual_stack.py FOLDER

The last line of output is JSON, with each step's seconds and the accuracy on a random split.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

seconds: dict[str, float] = {}


@contextmanager
def step(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[name] = round(time.perf_counter() - started, 1)


def main(folder: str) -> None:
    with step("imports"):
        import fiftyone as fo
        import fiftyone.brain as brain
        import numpy as np
        import timm
        import torch
        from cleanlab.filter import find_label_issues
        from cleanvision import Imagelab
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import cross_val_predict, train_test_split
        from torchvision.datasets import ImageFolder

    with step("FiftyOne import"):
        dataset = fo.Dataset.from_dir(folder, fo.types.ImageClassificationDirectoryTree)
        dataset.compute_metadata()

    with step("CleanVision"):
        Imagelab(data_path=folder).find_issues(verbose=False)

    with step("DINOv2-S in fp32"), torch.inference_mode():
        device = "cuda" if torch.cuda.is_available() else "cpu"
        network = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m", pretrained=True, num_classes=0, img_size=224
        )
        network.eval().to(device)
        photos = ImageFolder(folder, timm.data.create_transform(224))
        loader = torch.utils.data.DataLoader(photos, batch_size=32, num_workers=2)
        embeddings = torch.cat([network(batch.to(device)).cpu() for batch, _ in loader]).numpy()
        labels = np.array(photos.targets)
        id_of = dict(zip(*dataset.values(["filepath", "id"]), strict=True))
        ids = np.array([id_of[path] for path, _ in photos.samples])

    with step("Brain duplicates"):
        brain.compute_exact_duplicates(dataset)
        brain.compute_near_duplicates(dataset.select(ids, ordered=True), embeddings=embeddings)

    with step("cleanlab"):
        probe = LogisticRegression(max_iter=1000)
        out_of_fold = cross_val_predict(probe, embeddings, labels, method="predict_proba")
        dataset.select(ids[find_label_issues(labels, out_of_fold)]).tag_samples("label issue")

    with step("probe and evaluation"):
        train, test = train_test_split(
            range(len(ids)), test_size=0.15, stratify=labels, random_state=0
        )
        probabilities = probe.fit(embeddings[train], labels[train]).predict_proba(embeddings[test])
        tested = dataset.select(ids[test], ordered=True)
        tested.set_values(
            "prediction",
            [
                fo.Classification(label=photos.classes[row.argmax()], confidence=float(row.max()))
                for row in probabilities
            ],
        )
        results = tested.evaluate_classifications("prediction", eval_key="evaluation")

    print(json.dumps({"steps": seconds, "accuracy": results.metrics()["accuracy"]}))


if __name__ == "__main__":
    main(sys.argv[1])
