"""Every built-in model passes the exported checks, and the checks catch what they are for."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.svm import SVC

import spies
from helpers import MATERIALS, fitted
from small_networks import small_networks
from wastebench import WastebenchError
from wastebench.datasets.pixels import Pixels
from wastebench.models.checks import BrokenContract, check_model
from wastebench.models.contract import Adapter, as_array
from wastebench.models.embedding import Embedder
from wastebench.models.registry import find_model, known_models

BRIEF = {"epochs": 1, "size": 64, "optimizer": "sgd", "learning_rate": 1e-4}
OTHERWISE = {
    "inception-v3": {"size": 96, "pretrained": False},
    "ce-efficientnetv2": {"variant": "s", "more_per_class": 0, "pretrained": False},
}
LEARNING = {
    "probe": {},
    "best": {"recipe": "base"},
    "zero-shot": {},
    "ensemble": {"members": [{"model": "probe"}, {"model": "spies:MeanColour"}]},
    "graph-fusion": {
        "backbone": "resnet18.a1_in1k",
        "size": 64,
        "epochs": 8,
        "batch_size": 9,
        "learning_rate": 1e-3,
    },
    "pcanet-sdensenet": {"size": 32, "epochs": 12, "batch_size": 6},
    "patch-cnn": {"size": 64, "epochs": 15, "batch_size": 6, "augment": "patches:32"},
    "lenet": {"epochs": 30},
    "fractalnet": {"epochs": 12, "batch_size": 6, "columns": 2},
    "timm:resnet18.a1_in1k": {"size": 64, "epochs": 6, "batch_size": 9, "flips": True},
    "frozen:resnet18.a1_in1k": {"size": 64, "augment": "default", "balance": "smote"},
}
OTHERS = [name for name in known_models() if name not in LEARNING]
HEADS = [
    *("LogisticRegression", "SVC", "LinearSVC", "RandomForestClassifier", "KNeighborsClassifier"),
    *("MLPClassifier", "SGDClassifier", "GaussianNB", "LinearDiscriminantAnalysis"),
]


@pytest.mark.parametrize("model", LEARNING)
def test_a_built_in_model_learns_and_keeps_the_contract(model):
    # Half a ResNet with a linear head learns too slowly.
    with nullcontext() if model.startswith("timm:") else small_networks():
        check_model(model, LEARNING[model])


@pytest.mark.parametrize("model", OTHERS)
def test_every_other_built_in_model_keeps_it(model):
    settings = BRIEF | OTHERWISE.get(model, {"pretrained": False})
    known = find_model(model).adapter.settings_type.model_fields
    with small_networks():
        check_model(model, {key: settings[key] for key in settings if key in known}, learns=False)


@pytest.mark.parametrize(
    "model",
    [name for name in [*OTHERS, "fractalnet"] if hasattr(find_model(name).adapter, "build")],
)
def test_it_gives_a_logit_for_each_class_at_its_full_size_too(model):
    adapter = find_model(model).create(MATERIALS)
    with torch.device("meta"):
        logits = adapter.build(fresh=False).eval()(torch.zeros(2, 3, adapter.side, adapter.side))
    assert logits.shape == (2, 3)


@pytest.mark.parametrize("head", HEADS)
def test_scikit_learn_heads_keep_it(head):
    check_model("probe", {"head": head})


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (spies.Gossip, "depends on the other images"),
        (spies.Forgetful, "restored"),
        (spies.Unseeded, "same seed"),
        (spies.ReadsFiles, "reads files itself"),
        (spies.Backwards, "does not tell"),
        (spies.Scores, "not probabilities"),
    ],
)
def test_the_checks_catch_a_broken_model(model, fault):
    with pytest.raises(BrokenContract, match=fault):
        check_model(model)


class NearestMean(Adapter):
    """The class whose mean embedding is nearest."""

    def fit(self, train, validation):
        features = Embedder().embed(train.images).astype(float)
        self.means = np.full((len(self.classes), features.shape[1]), np.inf)
        for label in np.unique(train.labels):
            self.means[label] = features[train.labels == label].mean(axis=0)

    def predict_proba(self, images):
        features = Embedder().embed(images).astype(float)
        return softmax(-np.linalg.norm(features[:, None] - self.means, axis=2), axis=1)

    def state(self):
        return {"means": self.means}

    def restore(self, state):
        self.means = state["means"]


def test_the_example_of_the_first_releases_manual_keeps_it():
    check_model(NearestMean)


def test_a_model_that_does_not_balance_is_handed_repeats(examples, monkeypatch):
    seen = []
    monkeypatch.setattr(spies.MeanColour, "fit", lambda _, train, __: seen.extend(train.labels))
    train = examples[0].where((examples[0].labels == 0) | (np.arange(66) < 9))
    fitted("spies:MeanColour", train, examples[1], balance="ros")
    assert np.bincount(seen).tolist() == [22, 22, 22]
    with pytest.raises(WastebenchError, match="none or ros"):
        fitted("spies:MeanColour", *examples, balance="weights")


def test_flips_make_an_answer_the_same_for_a_mirror_image(examples, tmp_path):
    from PIL import Image

    picture = Image.open(examples[1].images[0].path)
    picture.save(tmp_path / "a.png")
    picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "b.png")
    pair = [Pixels().admit(tmp_path / name) for name in ("a.png", "b.png")]
    plain, flipped = (
        np.ptp(fitted("lenet", *examples, epochs=9, flips=flips).probabilities(pair), axis=0).max()
        for flips in (False, True)
    )
    assert flipped < plain / 10


def test_a_heads_options_come_as_text_or_as_an_estimator(examples):
    typed = fitted("probe", *examples, **{"head": "SVC", "head.C": "1e1", "head.kernel": "linear"})
    given = fitted("probe", *examples, head=SVC(C=10, kernel="linear"))
    assert (typed._head.estimator.C, typed._head.estimator.kernel) == (10, "linear")
    images = examples[1].images
    assert typed.probabilities(images) == pytest.approx(given.probabilities(images))
    for settings, message in [
        ({"head": "os.system"}, "scikit-learn classifier"),
        ({"head": "SVC", "head.depth": "3"}, "SVC has no depth"),
        ({"head": "SVC", "head.C": "-1"}, "cannot be fitted"),
        ({"head.C": "3"}, "need a scikit-learn head"),
        ({"head": "GaussianProcessClassifier", "balance": "weights"}, "takes no weights"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            fitted("probe", examples[0].where(np.arange(65)), examples[1], **settings)


def test_a_stored_head_that_holds_a_function_is_not_loaded(examples):
    import os

    import skops.io
    from sklearn.preprocessing import FunctionTransformer

    state = fitted("probe", *examples, head="SVC").state()
    state["estimator"] = as_array(skops.io.dumps(FunctionTransformer(os.path.expanduser)))
    with pytest.raises(WastebenchError, match="could run code"):
        find_model("probe").create(MATERIALS, 0, {"head": "SVC"}).restore(state)
