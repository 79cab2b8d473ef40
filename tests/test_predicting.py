import json
import os
import shutil
import sys
from pathlib import Path

import cv2
import fiftyone as fo
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import MATERIALS, drawing, encoded, fitted, write
from wastebench import WastebenchError
from wastebench.datasets import provenance
from wastebench.datasets.curation.graphics import example_graphics
from wastebench.datasets.images import decode
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.models.backbones.in_onnx import runner
from wastebench.models.familiarity import MOST_REFERENCES, Familiarity
from wastebench.models.frozen.head import LANDMARKS, KernelHead
from wastebench.models.graphs.builder import Graph
from wastebench.models.graphs.export import Abstaining, write_onnx
from wastebench.models.graphs.photos import squeezed
from wastebench.models.registry import find_model


def onnx_session(path):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(path)


def test_new_photos_become_a_dataset_with_strangers_flagged(api, job, tmp_path, name, table):
    for seed in range(500, 504):
        write(tmp_path / f"monday/glass/{seed}.jpg", encoded(drawing("metal", seed)))
    shutil.copy(example_graphics()[2].path, tmp_path / "monday/glass/page.jpg")
    write(tmp_path / "monday/glass/broken.jpg", "")
    answers = api.predict(job.dataset, tmp_path / "monday", into=name)
    assert [one.path.name for one in answers if one.unfamiliar] == ["page.jpg"]

    # Single files add to it, and those beside them that were not named stay out.
    files = [write(tmp_path / f"glass/{n}.jpg", encoded(drawing("paper", n))) for n in (7, 8, 9)]
    for file in files[:2]:
        answers += api.predict(job.dataset, file, into=name)
    rows = table(name).set_index("path")
    assert len(rows) == 8
    assert rows["label"].isna().all()
    for one in answers:
        row = rows.loc[str(one.path)]
        if one.label:
            assert (row["suggested_label"], row["predicted_bin"]) == (one.label, one.major)
            assert row["suggestion_confidence"] == one.confidence
            assert set(row["issues"]) == {"unlabelled", *["unfamiliar"][: one.unfamiliar]}
    dataset = fo.load_dataset(name, reload=True)
    view = dataset.load_saved_view("Review: unlike what the model knows")
    assert view.values("name") == ["glass/page.jpg"]
    with pytest.raises(WastebenchError, match="source of its own"):
        api.predict(job.dataset, files[0], into=job.dataset)


@given(st.integers(20, 900), st.integers(20, 900))
def test_the_exported_resizing_is_the_cached_one(height, width):
    photo = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    cached = Pixels(48).remember(f"00{height}x{width}", Image.fromarray(photo))
    graph = Graph(int8=False)
    pixels = squeezed(graph.input("photo", np.uint8, ["height", "width", 3]).cast(np.float32), 48)
    graph.output("pixels", pixels.reshape(1, 48, 48, 3), np.float32, [1, 48, 48, 3])
    assert np.array_equal(runner(graph.model().SerializeToString())(photo), cached)
    if min(height, width) >= 48:
        means = cv2.resize(photo.astype(np.float32), (48, 48), interpolation=cv2.INTER_AREA)
        assert np.abs(cached - means).max() <= 3


def test_a_phone_photo_is_resized_for_a_large_network():
    photo = Image.linear_gradient("L").resize((4032, 3024)).convert("RGB")
    pixels = Pixels(768).remember("00phone", photo)
    assert np.abs(pixels[:, 400, 1] - np.linspace(0, 255, 768)).max() < 2


def test_pixels_from_another_decoder_are_not_mixed_in(monkeypatch):
    Pixels(48).remember("00mixed", Image.new("RGB", (60, 60)))
    assert not Pixels(48).load(ImageRef("gone.jpg", "00mixed")).any()
    monkeypatch.setattr(provenance, "version", lambda library: "99")
    monkeypatch.setattr(provenance, "code_digest", provenance.code_digest.__wrapped__)
    with pytest.raises(WastebenchError, match="not as it was"):
        Pixels(48).load(ImageRef("gone.jpg", "00mixed"))


@pytest.mark.parametrize("int8", [False, True])
def test_a_run_gives_the_same_answers_in_onnx(api, job, drawn, tmp_path, int8):
    path = api.export(job.dataset, tmp_path / "model.onnx", int8=int8).path
    session = onnx_session(path)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == job.train.classes
    assert os.fsencode(sys.prefix) not in path.read_bytes()
    assert (path.stat().st_size < 35e6) == int8
    for one in api.predict(job.dataset, *sorted(drawn.folder.glob("*/*[a-z]1?.jpg"))[::4]):
        image = np.asarray(Image.open(one.path).convert("RGB"))
        shares, label, major = session.run(["probabilities", "label", "major"], {"image": image})
        assert (label.item(), major.item()) == (one.label, one.major)
        assert shares.max() == pytest.approx(one.confidence, abs=0.01 if int8 else 0.1)


@pytest.mark.parametrize(("aim", "answers"), [(0.6, True), (0.9999, False)])
def test_the_file_abstains_where_the_run_does(api, job, drawn, tmp_path, aim, answers):
    path = api.export(job.dataset, tmp_path / "model.onnx", int8=True, abstain=aim).path
    photos = [*sorted(drawn.folder.glob("*/*[a-z]12.jpg")), example_graphics()[2].path]
    session, expected = onnx_session(path), api.predict(job.dataset, *photos, abstain=aim)
    assert expected[-1].unfamiliar
    assert any(one.label for one in expected) == answers
    for one in expected:
        image = np.asarray(Image.open(one.path).convert("RGB"))
        found = session.run(["label", "guess", "abstained", "unfamiliar"], {"image": image})
        wanted = [one.label or "", one.guess, bool(one.abstained), one.unfamiliar]
        assert [value.item() for value in found] == wanted


@pytest.mark.parametrize("option", [{"int8": True}, {"abstain": 0.9}, {"run": "probe"}])
def test_a_models_options_are_refused_for_other_exports(api, job, tmp_path, option):
    with pytest.raises(WastebenchError, match=r"is for an \.onnx file"):
        api.export(job.dataset, tmp_path / "table.csv", **option)


def test_the_largest_default_model_fits_in_35_megabytes(tmp_path):
    rng, classes = np.random.default_rng(0), [f"class {number}" for number in range(70)]
    rows, ones = rng.normal(size=(LANDMARKS, 2304)).astype(np.float16), np.ones(2304, np.float32)
    head = KernelHead(ones, ones, ones[:1], rows, rng.normal(size=(LANDMARKS, 70)), np.zeros(70))
    model = find_model("probe").create(classes)
    model.restore(head.arrays())
    abstaining = Abstaining(0.5, Familiarity(rows[:MOST_REFERENCES] + 1, np.ones(2)))
    write_onnx(model, {}, tmp_path / "model.onnx", int8=True, abstaining=abstaining)
    assert 30e6 < (tmp_path / "model.onnx").stat().st_size <= 35e6


def test_a_traced_network_shrinks_under_int8(examples, tmp_path):
    trained = fitted("timm:resnet18.a1_in1k", *examples, size=64, epochs=1)
    write_onnx(trained, {}, tmp_path / "model.onnx", int8=True)
    assert (tmp_path / "model.onnx").stat().st_size < 1.1 * trained.parameter_count()
    session, images = onnx_session(tmp_path / "model.onnx"), examples[1].images
    for image, expected in zip(images, trained.probabilities(images), strict=True):
        photo = np.asarray(Image.open(image.path).convert("RGB"))
        assert session.run(None, {"image": photo})[0] == pytest.approx(expected, abs=0.12)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("timm:resnet18.a1_in1k", {"size": 64, "epochs": 2}),
        ("graph-fusion", {"backbone": "resnet18.a1_in1k", "size": 64, "epochs": 2}),
        ("pcanet-sdensenet", {"size": 32, "epochs": 2}),
        ("frozen:resnet18.a1_in1k", {"size": 64, "head": "SVC"}),
        (
            "ensemble",
            {"flips": True, "members": [{"model": "lenet", "settings": {"epochs": 9}}] * 2},
        ),
    ],
)
def test_other_models_do_too(examples, tmp_path, monkeypatch, model, settings):
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cpu-fp32")
    trained = fitted(model, *examples, **settings)
    write_onnx(trained, {}, tmp_path / "model.onnx")
    session, images = onnx_session(tmp_path / "model.onnx"), examples[1].images
    for image, expected in zip(images, trained.probabilities(images), strict=True):
        shares, _, label, _ = session.run(
            None,
            {"image": np.asarray(decode(Path(image.path).read_bytes(), side=trained.side).image)},
        )
        assert shares == pytest.approx(expected, abs=0.03 if "flips" in settings else 0.003)
        assert label.item() == MATERIALS[expected.argmax()]


def test_someone_elses_run_imports_nothing_unless_trusted(
    api, cleaned, tmp_path, monkeypatch, drawn
):
    write(tmp_path / "theirs.py", "from spies import MeanColour")
    monkeypatch.syspath_prepend(tmp_path)
    api.train(cleaned, model="theirs:MeanColour", run="plain")
    api.train(cleaned, model="lenet", epochs=1)
    api.train(cleaned, model="ensemble:plain,lenet", run="inside")
    api.export(cleaned, tmp_path / "copy", format="portable")
    del sys.modules["theirs"]
    copy = api.ingest(tmp_path / "copy", name=f"{cleaned}-copy").dataset
    photo = next((drawn.folder / "metal").glob("metal*.jpg"))
    for run in ("plain", "inside"):
        api.report(copy, run=run)
        with pytest.raises(WastebenchError, match="--trust"):
            api.predict(copy, photo, run=run)
        with pytest.raises(WastebenchError, match="--trust"):
            api.export(copy, tmp_path / "model.onnx", run=run)
    assert api.predict(copy, photo, run="lenet") == api.predict(cleaned, photo, run="lenet")
    assert "theirs" not in sys.modules
    assert api.predict(copy, photo, trust=True, run="plain") == api.predict(
        cleaned, photo, run="plain"
    )
