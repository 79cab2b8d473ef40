import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from wastebench import WastebenchError
from wastebench.datasets.pixels import Pixels
from wastebench.evaluation.metrics import measure
from wastebench.models import devices, runtimes
from wastebench.models.embedding import Embedder
from wastebench.models.frozen.head import fit_head
from wastebench.models.runtimes import RUNTIMES, can_run, choose_runtime

HERE = [name for name, runtime in RUNTIMES.items() if can_run(runtime)]


@pytest.fixture
def images(drawn):
    return [Pixels().admit(path) for path in sorted(drawn.folder.glob("*/*[a-z]7.jpg"))]


def blobs(count, seed, spread=2.5):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 4, count)
    centres = np.random.default_rng(0).normal(size=(4, 16))
    return centres[labels] + spread * rng.normal(size=(count, 16)), labels


@pytest.mark.parametrize("runtime", HERE)
def test_each_runtime_agrees_with_full_precision(runtime, images):
    ours, exact = (Embedder(RUNTIMES[n]).embed(images).astype(float) for n in (runtime, "cpu-fp32"))
    cosines = (ours * exact).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(exact, axis=1)
    assert cosines.min() > 0.98


@pytest.mark.parametrize("runtime", HERE)
def test_an_embedding_does_not_depend_on_its_company(runtime, images, monkeypatch, tmp_path):
    together = Embedder(RUNTIMES[runtime]).embed(images)
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    embedder = Embedder(RUNTIMES[runtime])
    assert np.array_equal(embedder.embed(images[1:2]), together[1:2])
    assert np.array_equal(embedder.embed(images[::-1]), together[::-1])


def test_content_is_embedded_once_for_each_runtime(images, monkeypatch, tmp_path):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    first = Embedder(RUNTIMES["cpu-fp32"]).embed(images)
    monkeypatch.setattr(Embedder, "features", lambda *_: 1 / 0)
    assert np.array_equal(Embedder(RUNTIMES["cpu-fp32"]).embed(images), first)
    with pytest.raises(ZeroDivisionError):
        Embedder(RUNTIMES["cpu-int8"]).embed(images)


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"avx512_bf16": True, "avx512_vnni": True}, "cpu-bf16"),
        ({"avx512_bf16": False, "avx512_vnni": True}, "cpu-int8"),
        ({"avx2": True}, "cpu-fp32"),
    ],
)
def test_the_runtime_follows_the_processor(features, expected, monkeypatch):
    monkeypatch.delenv("WASTEBENCH_RUNTIME", raising=False)
    monkeypatch.setattr(devices, "usable_gpu", lambda: None)
    monkeypatch.setattr(runtimes, "usable_gpu", lambda: None)
    monkeypatch.setattr(runtimes.torch.cpu, "get_capabilities", lambda: features)
    assert choose_runtime().name == expected
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cuda-fp16")
    with pytest.raises(WastebenchError, match="cpu-fp32"):
        choose_runtime()


def test_the_head_is_kernel_ridge_regression():
    (train, labels), (new, _) = blobs(200, 1), blobs(50, 2)
    head, _ = fit_head(train, labels, np.arange(200), class_count=4, seed=0, ridge=1.0)

    def unit(rows):
        standard = (rows - train.mean(axis=0)) / train.std(axis=0)
        return standard / np.linalg.norm(standard, axis=1, keepdims=True)

    exact = KernelRidge(alpha=1, kernel="rbf", gamma=0.5).fit(unit(train), np.eye(4)[labels] - 0.25)
    scores = np.log(head.probabilities(new))
    scores -= scores.mean(axis=1, keepdims=True)
    assert np.corrcoef(scores.ravel(), exact.predict(unit(new)).ravel())[0, 1] > 0.999


@pytest.mark.parametrize("landmarks", [3000, 100])
def test_the_head_is_calibrated_on_new_items(landmarks):
    (train, labels), (new, truth) = blobs(800, 1), blobs(4000, 2)
    head, _ = fit_head(train, labels, np.arange(800), class_count=4, seed=0, landmarks=landmarks)
    found = measure(truth, head.probabilities(new), np.arange(4000), list("abcd"))
    assert 0.6 < found.accuracy < 0.9
    assert found.calibration_error < 0.04


def test_out_of_fold_predictions_cannot_lean_on_a_twin():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 3)
    features, labels = rng.normal(size=(150, 64))[groups], rng.integers(0, 2, 150)[groups]
    _, honest = fit_head(features, labels, groups, class_count=2, seed=0)
    _, leaky = fit_head(features, labels, np.arange(450), class_count=2, seed=0)
    assert (honest.argmax(axis=1) == labels).mean() < 0.65
    assert (leaky.argmax(axis=1) == labels).mean() > 0.9


def test_a_class_that_was_not_trained_on_is_never_predicted():
    train, labels = blobs(60, 1)
    head, _ = fit_head(train, labels + 1, np.arange(60), class_count=5, seed=0)
    assert (head.probabilities(train)[:, 0] == 0).all()
