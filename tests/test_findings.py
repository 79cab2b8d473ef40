"""The findings' scores, with no database, on embeddings whose faults are known."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import drawing, encoded, write
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.finding import Evidence
from wastebench.datasets.curation.findings import findings, scored
from wastebench.datasets.curation.opinion import Opinion
from wastebench.datasets.curation.overview import dataset_warnings

WIDTH = 384


class Space:
    """A network whose embeddings are mixtures of named directions, and noise."""

    def __init__(self):
        self.rng, self.directions = np.random.default_rng(0), {}
        self.rows, self.labels, self.kinds = [], [], []

    def some(self, count, noise=0.7, **weights):
        for name in weights:
            self.directions.setdefault(name, self.rng.normal(size=WIDTH))
        centre = sum(weight * self.directions[name] for name, weight in weights.items())
        return centre + noise * self.rng.normal(size=(count, WIDTH))

    def add(self, kind, labels, **weights):
        self.rows.extend(self.some(len(labels), **weights))
        self.labels += labels
        self.kinds += [kind] * len(labels)

    def with_waste(self, each=80):
        for label in ("glass", "metal", "paper"):
            self.add(label, [label] * each, waste=0.45, **{label: 0.55})
        return self

    def embed(self, images):
        if images[0].path != "synthetic":
            return self.some(len(images), 0.2, graphic=1)
        return np.array([self.rows[int(image.content_hash)] for image in images])

    def identity(self, embeddings):
        return embeddings

    def audited(self, baseline=None, rows=slice(None)):
        names = list(map(str, range(len(self.rows))))
        items = pd.DataFrame(
            {"content_hash": names, "shot_group": names, "label": self.labels, "kind": self.kinds}
        ).assign(path="synthetic", display_path=None, box=None, conflicting=False)
        kinds = [kind for kind in findings().values() if "label" in kind.inputs]
        empty = {field: None for kind in kinds for field in kind.fields}
        evidence = Evidence(
            items.assign(**empty)[rows], self, None, baseline, items["label"].dropna()
        )
        scored(evidence, kinds)
        return evidence.items


def flagged(items, name):
    return items["kind"][findings()[name].flag(items)].value_counts().to_dict()


def test_added_items_get_the_findings_that_a_fresh_audit_gives():
    space = Space().with_waste(each=250)
    space.add("wrong", ["metal"] * 5, waste=0.45, glass=0.55)
    old, full = len(space.rows), Baseline()
    space.audited(full)
    space.with_waste(each=6)
    space.add("wrong", ["paper", "glass"], waste=0.45, metal=0.55)
    space.add("stray", ["paper", "metal"], dog=1)
    space.add("poster", ["glass"], graphic=1)
    space.add("jars", ["metal"] * 12, waste=0.45, glass=0.4, jar=0.6, noise=0.4)

    updated, fresh = space.audited(Baseline(full.notes), slice(old, None)), space.audited()[old:]
    assert flagged(updated, "label") == {"wrong": 2}
    assert flagged(updated, "off_topic") == {"stray": 2, "poster": 1}
    assert flagged(updated, "wrong_cluster") == {"jars": 12}
    for name in ("label", "off_topic", "wrong_cluster"):
        assert findings()[name].flag(updated).equals(findings()[name].flag(fresh))
    sound = updated["kind"].isin(["glass", "metal", "paper", "wrong"])
    for score in ("label_score", "off_topic_score"):
        assert (updated[score] - fresh[score])[sound].abs().mean() < 0.03


def test_leaving_items_out_equals_fitting_without_them():
    rng = np.random.default_rng(0)
    embeddings, labels = rng.normal(size=(60, 12)), rng.integers(0, 3, 60)
    opinion, targets = Opinion(embeddings, embeddings[:, :4], labels), np.eye(3)[labels]
    group, changed = np.arange(10), np.eye(3)[np.r_[(labels[:10] + 1) % 3, labels[10:]]]
    scores = opinion.left_out(targets, [group])
    assert np.allclose(scores[group], opinion.left_out(changed, [group])[group], atol=1e-4)
    assert not np.allclose(scores[10:], opinion.left_out(changed, [group])[10:], atol=1e-2)
    alone = opinion.without(np.array([20]), targets, opinion.residuals(targets))
    assert np.allclose(alone, scores[20], atol=1e-4)


@pytest.mark.parametrize("wrong", [0, 24])
def test_lookalike_labels_are_doubted_and_clean_ones_are_not(wrong):
    space = Space().with_waste()
    space.add("wrong", ["metal"] * (wrong // 2), waste=0.45, glass=0.55)
    space.add("wrong", ["glass"] * (wrong // 2), waste=0.45, metal=0.55)
    items = space.audited()
    assert flagged(items, "label") == ({"wrong": wrong} if wrong else {})
    assert flagged(items, "off_topic") == {}


@pytest.mark.parametrize("labels", [["glass", "metal", "paper"] * 8, ["glass"] * 26, [None] * 3])
def test_strays_are_found_scattered_or_in_a_herd(labels):
    space = Space().with_waste()
    space.add("dog", labels, dog=0.6)
    items = space.audited()
    assert flagged(items, "off_topic") == {"dog": len(labels)}
    assert set(items["off_topic_kind"].dropna()) == {"unlike"}
    assert flagged(items, "label") == {}


@pytest.mark.parametrize("count", [1, 3, 12])
def test_a_rare_but_proper_class_is_not_off_topic(count):
    space = Space().with_waste()
    space.add("battery", ["battery"] * count, battery=0.6, waste=0.05)
    assert flagged(space.audited(), "off_topic") == {}


def test_pages_belong_with_paper_and_a_drawing_with_its_object():
    space = Space().with_waste()
    space.add("newspaper", ["paper"] * 12, graphic=0.7, news=0.4)
    space.add("poster", ["metal"] * 4, graphic=0.7, news=0.4)
    space.add("chart", ["paper"] * 2, graphic=1.5)
    space.add("drawing", ["glass"] * 6, graphic=0.7, waste=0.45, glass=0.55)
    items = space.audited()
    assert flagged(items, "off_topic") == {"poster": 4, "chart": 2}
    assert set(items["off_topic_kind"].dropna()) == {"graphic"}


def test_a_cluster_under_a_wrong_label_is_one_question():
    space = Space().with_waste()
    space.add("jar", ["metal"] * 25, waste=0.45, glass=0.6, jar=0.55)
    # A kind that is like no other class is a proper part of its own.
    space.add("foil", ["metal"] * 25, waste=0.45, foil=0.7)
    items, kind = space.audited(), findings()["wrong_cluster"]
    assert (flagged(items, "wrong_cluster"), flagged(items, "label")) == ({"jar": 25}, {})
    items["issues"] = [["wrong_cluster"] * flag for flag in kind.flag(items)]
    assert list(kind.questions(items.assign(name="jar.jpg")).values()) == [
        "Is a cluster of 25 labelled metal, such as jar.jpg, really glass?"
    ]


@pytest.mark.parametrize(
    ("column", "web", "studio", "words"),
    [("source", "web", "studio", "the source web"), ("width", 800, 512, "pictures of 800×384")],
)
def test_a_source_that_gives_the_class_away_is_named(column, web, studio, words):
    labels = ["battery"] * 30 + ["glass", "metal"] * 40
    items = pd.DataFrame({"label": labels, "shot_group": range(110), "issues": [[]] * 110}).assign(
        source="all", camera=None, width=512, height=384, box=None, excluded=False
    )
    items = items.assign(name="", wrong_cluster=None)
    (warning,) = dataset_warnings(items.assign(**{column: [web] * 34 + [studio] * 76}), [])
    assert f"100% of the items of battery come from {words}" in warning
    assert "and 5% of the others" in warning
    assert dataset_warnings(items.assign(**{column: [web, web, studio] * 36 + [web] * 2}), []) == []


GREY = """
import numpy as np

from wastebench.datasets.curation.finding import Finding
from wastebench.datasets.pixels import Pixels


class Grey(Finding):
    name, title = "grey", "has no colour"
    sentence = "Its colours differ by only {item.colourfulness:.1f} levels."
    fields = {"colourfulness": float}
    queue = "colourfulness", False

    def score(self, evidence):
        pictures = map(Pixels().load, evidence.images)
        return {"colourfulness": [float(np.ptp(one, axis=2).mean()) for one in pictures]}

    def flag(self, items):
        return items["colourfulness"].astype(float) < 1
"""
USE = """
import json, sys
from wastebench.datasets.curation import findings
findings.__path__.append(sys.argv[1])
from wastebench import api
name = sys.argv[2]
issues = api.audit(name).issues
table = api.export(name, sys.argv[1] + "/table.csv").path.read_text(encoding="utf-8")
import fiftyone as fo
queue = fo.load_dataset(name).load_saved_view("Review: has no colour").values("name")
decided = api.review(name, decision="set-aside", issue="grey", above=0.9).decided
print(json.dumps([issues["grey"], table, queue, decided]))
"""


def test_a_new_finding_is_one_file_and_reaches_an_older_dataset(api, tmp_path, name):
    for seed, mode in enumerate(["RGB", "L", "RGB"]):
        write(tmp_path / f"in/glass/{seed}.jpg", encoded(drawing("glass", seed).convert(mode)))
    api.ingest(tmp_path / "in", name=name)
    folder = write(tmp_path / "more/grey.py", GREY).parent
    ran = subprocess.run([sys.executable, "-c", USE, folder, name], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    count, table, queue, decided = json.loads(ran.stdout.splitlines()[-1])
    assert (count, queue, decided) == (1, ["glass/1.jpg"], 1)
    assert "colourfulness" in table.splitlines()[0]
    assert "Its colours differ by only 0.0 levels." in table
