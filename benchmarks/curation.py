"""The audit beside its peers, on real faults.

    python benchmarks/curation.py STRAYS NAME=FOLDER [NAME=FOLDER ...]

A FOLDER holds class folders, at any depth, or a labels.csv with the columns path and label. STRAYS
holds the photos that labels/strays.csv names, of which only the held-out half is used. What
labels/junk.csv lists under a set's NAME is a fault that the set already has, so finding it is no
false alarm. The peers run at their defaults, on DINOv2-S class tokens where they need embeddings.
Embeddings are kept in wastebench's usual cache.
"""

import contextlib
import io
import logging
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import planting
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from wastebench import api
from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.curation.finding import Evidence
from wastebench.datasets.curation.findings import findings, scored
from wastebench.datasets.curation.neighbours import unit_rows
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import Pixels
from wastebench.models.embedding import Embedder

LABELS = Path(__file__).with_name("labels")
SEED = 2
# These hold so many edits or frames of each photo that one of each group stands for it.
DISTINCT = ("garbage26", "taco")
Row = tuple[str, str, list[float]]
"""A fault, a tool, and its figures."""


def admitted(paths: Iterable[Path], **columns: object) -> pd.DataFrame:
    """An item table without a database."""
    images = [Pixels().admit(path) for path in paths]
    items = pd.DataFrame(map(vars, images)).assign(**columns, box=None, display_path=None)
    groups = find_groups(images, subjects(items), items["label"].to_numpy(str))
    return items.assign(shot_group=groups["shot_group"], conflicting=False)


def subjects(items: pd.DataFrame) -> np.ndarray:
    return unit_rows(Embedder.identity(Embedder().embed(images_of(items))))


def read_set(name: str, folder: Path) -> pd.DataFrame:
    if (folder / "labels.csv").exists():
        names, labels = pd.read_csv(folder / "labels.csv")[["path", "label"]].to_numpy().T
    else:
        paths = sorted(folder.glob("*/**/*.*"))
        names = [path.relative_to(folder).as_posix() for path in paths]
        # A class's name says whether pages belong in it.
        known = dict(reversed(line.split(": ")) for line in _class_lines(folder))
        labels = [known.get(path.parent.name, path.parent.name) for path in paths]
    items = admitted([folder / one for one in names], name=names, label=labels)
    junk = pd.read_csv(LABELS / "junk.csv").query("set == @name").set_index("name")["fault"]
    return items.assign(junk=items["name"].map(junk))


def _class_lines(folder: Path) -> list[str]:
    file = folder / "label.txt"
    return list(filter(None, file.read_text("gbk").splitlines())) if file.exists() else []


def audited(items: pd.DataFrame, *names: str) -> pd.DataFrame:
    """The items, in the audit's order, with those findings' scores and flags."""
    unscored = dict.fromkeys(field for kind in findings().values() for field in kind.fields)
    items = items.sort_values("content_hash").reset_index(drop=True).assign(**unscored)
    evidence = Evidence(items, Embedder())
    scored(evidence, [findings()[name] for name in names])
    flags = {f"is_{name}": findings()[name].flag(evidence.items) for name in names}
    return evidence.items.assign(**flags)


def figures(truth: np.ndarray, scores: np.ndarray, flags: np.ndarray | None = None) -> list[float]:
    """Average precision, and the flags' precision and recall."""
    truth = np.asarray(truth, bool)
    found = [average_precision_score(truth, np.asarray(scores, float))]
    if flags is None:
        return found
    hits = (truth & np.asarray(flags)).sum()
    return [*found, hits / max(np.sum(flags), 1), hits / truth.sum()]


@contextlib.contextmanager
def in_fiftyone(items: pd.DataFrame) -> Iterator[tuple]:
    import fiftyone as fo
    import fiftyone.brain as brain

    fo.config.show_progress_bars = False
    logging.disable(logging.INFO)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        dataset = fo.Dataset.from_images(items["path"].tolist(), progress=False)
        yield fo, brain, dataset
        dataset.delete()


def strays(items: pd.DataFrame, others: pd.DataFrame, graphics: pd.DataFrame) -> Iterator[Row]:
    from cleanlab.outlier import OutOfDistribution

    rng, pool = np.random.default_rng(SEED), pd.concat([others, graphics])
    cases = planting.STRAYS | {"4% drawn charts, logos and pages": (0.04, ["graphic"], False)}
    for case, (share, kinds, herd) in cases.items():
        rows = planting.with_strays(items, pool[pool["subject"].isin(kinds)], share, herd, rng)
        rows = audited(rows, "off_topic")
        vectors, counts = subjects(rows), ~rows["junk"].isin(["stray", "graphic"]).to_numpy()
        with in_fiftyone(rows) as (_, brain, dataset):
            brain.compute_uniqueness(dataset, embeddings=vectors)
            uniqueness = np.array(dataset.values("uniqueness"))
        outliers = -OutOfDistribution().fit_score(features=vectors, verbose=False)
        rows, fault = rows[counts], f"Strays: {case}"
        yield (
            fault,
            "wastebench",
            figures(*(rows[c] for c in ("planted", "off_topic_score", "is_off_topic"))),
        )
        yield fault, "cleanlab", figures(rows["planted"], outliers[counts])
        yield fault, "FiftyOne Brain", figures(rows["planted"], uniqueness[counts])
    rows = audited(items, "off_topic")
    for junk, flags in rows.groupby(rows["junk"].replace(["label", "copy"], None).fillna("sound"))[
        "is_off_topic"
    ]:
        yield f"As found: {junk}, flagged and all", "wastebench", [flags.sum(), len(flags)]


def _chances(vectors: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    folds = StratifiedKFold(shuffle=True, random_state=seed)
    model = LogisticRegression(C=10, max_iter=1000)
    return cross_val_predict(model, vectors, labels, cv=folds, method="predict_proba")


def labels(items: pd.DataFrame) -> Iterator[Row]:
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    items = items[items["junk"].isna() | (items["junk"] == "drawing")]
    items = items[items.groupby("label")["label"].transform("size") >= 10].sort_values(
        "content_hash"
    )
    truth, classes = pd.factorize(items["label"])
    if len(classes) < 2:
        return
    vectors, rng = subjects(items), np.random.default_rng(SEED)
    clean = _chances(vectors, truth, 0)
    for by_item in (False, True, False, True):
        given = planting.wrong_labels(truth, clean, by_item, rng)
        rows = audited(items.assign(label=classes[given]), "label", "wrong_cluster")
        wrong, chances = given != truth, _chances(vectors, given, 1)
        with in_fiftyone(items) as (fo, brain, dataset):
            dataset.set_values("given", [fo.Classification(label=one) for one in classes[given]])
            answers = [
                fo.Classification(label=classes[p.argmax()], confidence=p.max()) for p in chances
            ]
            dataset.set_values("answer", answers)
            brain.compute_mistakenness(dataset, "answer", "given")
            mistakenness = dataset.values("mistakenness")
        fault, flags = "Wrong labels", rows["is_label"] | rows["is_wrong_cluster"]
        yield fault, "wastebench", figures(wrong, -rows["label_score"], flags)
        scores, flags = (
            get_label_quality_scores(given, chances),
            find_label_issues(given, chances, n_jobs=1),
        )
        yield fault, "cleanlab", figures(wrong, -scores, flags)
        yield fault, "FiftyOne Brain", figures(wrong, mistakenness)

    fault, found = "Clusters: found as one question, share of members flagged", []
    for given in planting.wrong_clusters(truth, clean, vectors, SEED):
        rows, wrong = (
            audited(items.assign(label=classes[given]), "label", "wrong_cluster"),
            given != truth,
        )
        inside = pd.Series(wrong).groupby(rows["wrong_cluster"]).agg(["sum", "mean"])
        found.append(((inside["sum"] >= 0.7 * wrong.sum()) & (inside["mean"] >= 0.8)).any())
        yield (
            fault,
            "wastebench",
            [found[-1], (rows["is_label"] | rows["is_wrong_cluster"])[wrong].mean()],
        )
        yield (
            fault,
            "cleanlab",
            [np.nan, find_label_issues(given, _chances(vectors, given, 1), n_jobs=1)[wrong].mean()],
        )
    questions = audited(items, "label", "wrong_cluster")["wrong_cluster"].nunique()
    yield (
        "Clusters: planted, and questions with none planted",
        "wastebench",
        [len(found), questions],
    )


def copies(items: pd.DataFrame) -> Iterator[Row]:
    from cleanvision import Imagelab

    items = items[items["junk"] != "copy"]
    with tempfile.TemporaryDirectory() as folder:
        chosen = items.sample(min(1500, len(items)), random_state=SEED)
        planted = planting.with_copies(chosen, Path(folder), SEED)
        name = api.ingest(folder, name=f"planted-{Path(folder).name}").dataset
        set_aside = {Path(one).name for one in api.clean(name).newly_excluded}
        rows = pd.read_parquet(api.export(name, Path(f"{folder}.parquet")).path)
        Path(f"{folder}.parquet").unlink()
        api.delete(name)
        with in_fiftyone(rows) as (_, brain, dataset):
            index = brain.compute_near_duplicates(
                dataset, embeddings=subjects(rows.assign(display_path=None))
            )
            path_of = dict(zip(dataset.values("id"), rows["path"], strict=True))
            near = [
                [one, *(other for other, _ in rest)] for one, rest in index.neighbors_map.items()
            ]
            lab = Imagelab(data_path=folder)
            lab.find_issues(
                {"exact_duplicates": {}, "near_duplicates": {}}, n_jobs=1, verbose=False
            )
    truth = {frozenset([copy, original]) for copy, (original, _) in planted.items()}
    for tool, groups in {
        "wastebench": [paths for _, paths in rows.groupby("copy_group")["path"]],
        "CleanVision": lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"],
        "FiftyOne Brain": [[path_of[one] for one in group] for group in near],
    }.items():
        found = {
            frozenset(Path(p).name for p in pair)
            for group in groups
            for pair in combinations(group, 2)
        }
        hits = len(found & truth)
        yield "Copies: precision, recall", tool, [hits / max(len(found), 1), hits / len(truth)]
    worse = ("shrunk", "cropped", "watermarked", "letterboxed", "tilted", "recompressed")
    for copy, (original, edit) in planted.items():
        if edit in worse and {copy, original} & set_aside:
            yield "Copies: the original is kept", "wastebench", [copy in set_aside]


def shots(items: pd.DataFrame) -> Iterator[Row]:
    """How often a photo's nearest in another group shows the same object, and what is grouped."""
    known, vectors = pd.read_csv(LABELS / "shots.csv"), subjects(items)
    stems, groups = (
        pd.Index([Path(one).stem for one in items["name"]]),
        items["shot_group"].to_numpy(str),
    )
    same = {frozenset(row[1:3]): row[3] for row in known.to_numpy()}
    asked = stems.get_indexer(known.query("sample == 'held out'")["photo"].unique())
    nearest = np.where(groups[asked, None] == groups, -1, vectors[asked] @ vectors.T).argmax(axis=1)
    answers = [same.get(frozenset(pair)) for pair in zip(stems[asked], stems[nearest], strict=True)]
    yield (
        "Shots: missed, unlabelled, of",
        "wastebench",
        [answers.count(1), answers.count(None), len(asked)],
    )
    near = known.query("sample == 'nearest six'")
    joined = groups[stems.get_indexer(near["photo"])] == groups[stems.get_indexer(near["other"])]
    yield "Shots: precision, recall", "wastebench", figures(near["same"], joined, joined)[1:]
    sizes = items["shot_group"].value_counts()
    yield "Shots: groups, largest", "wastebench", [len(sizes), sizes.max()]


def main(stray_folder: Path, sets: dict[str, Path], scratch: Path) -> None:
    api.list_datasets()  # Starts the database that FiftyOne Brain needs.
    listed = pd.read_csv(LABELS / "strays.csv").query("half == 'held out'")
    others = admitted(stray_folder / listed["name"], subject=listed["subject"].tolist(), label="")
    rng, drawn = Random(SEED), [scratch / f"{number}.jpg" for number in range(40)]
    for path, draw in zip(drawn, planting.GRAPHICS * 10, strict=True):
        draw(rng).convert("RGB").save(path)
    graphics = admitted(drawn, subject="graphic", label="")
    for name, folder in sets.items():
        everything = read_set(name, folder)
        items = everything.drop_duplicates("shot_group" if name in DISTINCT else "content_hash")
        rows = [*strays(items, others, graphics), *labels(items), *copies(items)]
        rows += shots(everything) if name == "trashnet" else []
        print(f"{name}: {len(items):,} items")
        for (fault, tool), found in pd.DataFrame(rows).groupby([0, 1], sort=False)[2]:
            means = np.mean(found.tolist(), axis=0)
            print(f"  {fault:60}{tool:16}{' / '.join(f'{one:.4g}' for one in means)}", flush=True)


if __name__ == "__main__":
    named = (argument.split("=", 1) for argument in sys.argv[2:])
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), {name: Path(folder) for name, folder in named}, Path(temporary))
