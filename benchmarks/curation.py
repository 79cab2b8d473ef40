"""The audit beside its peers, on faults planted in real photos.

    python benchmarks/curation.py FOLDER [SEED] [--distinct]

FOLDER holds class folders, at any depth. Up to 1,480 of its photos are used, with no file twice.
`--distinct` takes one photo from each of wastebench's groups, for sets that already hold edited
copies, which would count as false alarms for every tool. The peers run at their defaults, and those
that need embeddings get DINOv2-S class tokens. Off-topic images count only in their own row.
"""

import contextlib
import io
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from planting import Planted, plant
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score
from timing import machine, scratch, timed

Pairs = set[frozenset[str]]
WASTEBENCH = [sys.executable, "-m", "wastebench"]


def audited(folder: Path, name: str, environment: dict[str, str]) -> pd.DataFrame:
    table = Path(environment["WASTEBENCH_HOME"], "table.parquet")
    for words in (["ingest", folder, "--name", name], ["audit", name], ["export", name, table]):
        timed([*WASTEBENCH, *words], environment)
    return pd.read_parquet(table).query("unreadable.isna()")


def pairs_in(groups: Iterable[Iterable[str]]) -> Pairs:
    return {
        frozenset(Path(p).name for p in pair) for group in groups for pair in combinations(group, 2)
    }


def copy_finders(folder: Path, rows: pd.DataFrame, embeddings: np.ndarray) -> dict[str, Pairs]:
    import fiftyone as fo
    import fiftyone.brain as brain
    from cleanvision import Imagelab
    from imagededup.methods import PHash

    lab = Imagelab(data_path=str(folder))
    lab.find_issues({"exact_duplicates": {}, "near_duplicates": {}}, verbose=False)
    sets = lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"]
    hashed = PHash(verbose=False).find_duplicates(str(folder), recursive=True)
    dataset = fo.Dataset.from_images(rows["path"].tolist(), progress=False)
    index = brain.compute_near_duplicates(dataset, embeddings=embeddings)
    path_of = dict(zip(dataset.values("id"), rows["path"], strict=True))
    near = ([id, *(other for other, _ in others)] for id, others in index.neighbors_map.items())
    return {
        "wastebench": pairs_in(paths for _, paths in rows.groupby("copy_group")["path"]),
        "CleanVision": pairs_in(sets),
        "imagededup pHash": pairs_in([one, two] for one in hashed for two in hashed[one]),
        "FiftyOne Brain": pairs_in([path_of[id] for id in ids] for ids in near),
    }


def show(finding: str, tool: str, *figures: float) -> None:
    print(f"{finding:28}{tool:34}{' / '.join(f'{figure:.3f}' for figure in figures)}", flush=True)


def main(source: Path, seed: int, distinct: bool) -> None:
    print(machine())
    with scratch() as environment, tempfile.TemporaryDirectory() as temporary:
        photos = sorted(
            {
                path.read_bytes(): path
                for path in sorted(source.rglob("*.*"))
                if path.parent != source
            }.values()
        )
        if distinct:
            rows = audited(source, "source", environment).drop_duplicates("split_group")
            photos = [Path(path) for path in rows["path"]]
        folder = Path(temporary).resolve()
        planted = plant(Random(seed).sample(photos, min(1480, len(photos))), folder, seed)
        rows = audited(folder, "planted", environment)
        os.environ.update(environment)
        # In a process of its own, so that FiftyOne lets go of the database before it is deleted.
        peers = multiprocessing.get_context("spawn").Process(
            target=compare, args=(folder, rows, planted)
        )
        peers.start()
        peers.join()
        time.sleep(2)


def compare(folder: Path, rows: pd.DataFrame, planted: Planted) -> None:
    from cleanlab.filter import find_label_issues
    from cleanlab.outlier import OutOfDistribution
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    from wastebench import api
    from wastebench.datasets.pixels import image_refs
    from wastebench.models.embedding import Embedder

    api.list_datasets()  # Starts the database that FiftyOne Brain needs.
    names = np.array([Path(path).name for path in rows["path"]])
    off, wrong = np.isin(names, list(planted.off_topic)), np.isin(names, list(planted.wrong_labels))
    images = image_refs(rows["path"], rows["content_hash"])
    embeddings = Embedder.identity(Embedder().embed(images)).astype(np.float32)
    print(f"{len(rows)} images, {len(planted.copies)} copies, {wrong.sum()} wrong, {off.sum()} off")

    truth = {frozenset([copy, original]) for copy, (original, _) in planted.copies.items()}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        finders = copy_finders(folder, rows, embeddings)
    for tool, pairs in finders.items():
        found = {pair for pair in pairs if not pair & planted.off_topic.keys()}
        show(
            "Copies, precision / recall",
            tool,
            len(found & truth) / max(len(found), 1),
            len(found & truth) / len(truth),
        )
    unit = embeddings[~off] / np.linalg.norm(embeddings[~off], axis=1, keepdims=True)
    first, second = np.nonzero(np.triu(unit @ unit.T, k=1) > 0.5)
    hits = [
        frozenset(pair) in truth
        for pair in zip(names[~off][first], names[~off][second], strict=True)
    ]
    precision, recall, _ = precision_recall_curve(hits, (unit[first] * unit[second]).sum(axis=1))
    best = np.nanargmax(precision * recall / (precision + recall + 1e-9))
    show("", "cosine at its best threshold", precision[best], recall[best] * sum(hits) / len(truth))

    labels = pd.factorize(rows["label"])[0]
    probabilities = cross_val_predict(
        LogisticRegression(max_iter=1000), embeddings, labels, method="predict_proba"
    )
    ours = (
        rows["label_score"].fillna(1).to_numpy(),
        rows["issues"].map(lambda found: "label" in found).to_numpy(bool),
    )
    theirs = (
        get_label_quality_scores(labels, probabilities),
        find_label_issues(labels, probabilities, n_jobs=1),
    )
    for tool, (scores, flags) in {"wastebench": ours, "cleanlab": theirs}.items():
        show("Wrong labels, AP", tool, average_precision_score(wrong[~off], -scores[~off]))
        show("Flags, precision / recall", tool, wrong[flags & ~off].mean(), flags[wrong].mean())

    outliers = OutOfDistribution().fit_score(features=embeddings, verbose=False)
    show("Off topic, AUROC", "wastebench", roc_auc_score(off, rows["off_topic_score"]))
    show("", "cleanlab", roc_auc_score(off, -outliers))
    flags = rows["issues"].map(lambda found: "off_topic" in found).to_numpy(bool)
    show("Flags, precision / recall", "wastebench", off[flags].mean(), flags[off].mean())


if __name__ == "__main__":
    folder, *seed = (argument for argument in sys.argv[1:] if argument != "--distinct")
    main(Path(folder).resolve(), int(seed[0]) if seed else 0, "--distinct" in sys.argv)
