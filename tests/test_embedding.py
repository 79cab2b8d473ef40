import subprocess
import sys

import numpy as np
import pytest
import torch

from helpers import MATERIALS, fitted
from wastebench import WastebenchError
from wastebench.datasets.pixels import Pixels
from wastebench.models import embedding, runtimes
from wastebench.models.backbones.in_torch import rows_in_torch
from wastebench.models.contract import as_array
from wastebench.models.embedding import BACKBONE, Embedder
from wastebench.models.registry import find_model
from wastebench.models.runtimes import RUNTIMES, can_run, choose_runtime
from wastebench.models.siglip import ENGLISH, WIDTH, Siglip

HERE = [name for name, runtime in RUNTIMES.items() if can_run(runtime)]
FP32, INT8 = RUNTIMES["cpu-fp32"], RUNTIMES["cpu-int8"]


@pytest.fixture
def images(drawn):
    return [Pixels().admit(path) for path in sorted(drawn.folder.glob("*/*[a-z]7.jpg"))]


def least_cosine(first, second):
    rows = (torch.tensor(np.array(list(one)), dtype=torch.float64) for one in (first, second))
    return torch.cosine_similarity(*rows).min().item()


@pytest.mark.parametrize("side", [196, 100])
def test_the_written_graph_is_timms_network(images, side):
    embedder = Embedder(FP32, side=side)
    ours, theirs = embedder.compute(images[:2]), rows_in_torch(embedder, images[:2])
    assert np.allclose(list(ours), list(theirs), atol=2e-3)


def test_siglip_agrees_with_its_publishers(images):
    from transformers import SiglipVisionModel

    siglip, images = Siglip(ENGLISH, INT8), images[:2]
    pixels = torch.tensor(np.stack([Pixels(224).load(image) for image in images]))
    theirs = SiglipVisionModel.from_pretrained(siglip._file("config.json").parent)
    with torch.inference_mode():
        expected = theirs(pixel_values=pixels.permute(0, 3, 1, 2) / 127.5 - 1).pooler_output
    in_torch = np.array(list(rows_in_torch(Siglip(ENGLISH, FP32), images)))
    assert least_cosine(in_torch[:, -WIDTH:], expected.numpy()) > 0.999
    assert least_cosine(siglip.embed(images)[:, -WIDTH:], expected.numpy()) > 0.99
    assert least_cosine(siglip.embed(images), in_torch) > 0.99


@pytest.mark.parametrize("runtime", HERE)
def test_each_runtime_agrees_with_full_precision(runtime, images):
    ours, exact = Embedder(RUNTIMES[runtime]).embed(images), Embedder(FP32).embed(images)
    assert least_cosine(ours, exact) > 0.99


@pytest.mark.parametrize("backbone", [BACKBONE, "resnet18.a1_in1k"])
@pytest.mark.parametrize("runtime", HERE)
def test_an_embedding_does_not_depend_on_its_company(runtime, backbone, images, monkeypatch):
    # With three cores, one or two images each use them all, and more take a core each.
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    embedder = Embedder(RUNTIMES[runtime], backbone=backbone, side=196)
    together = list(embedder.compute(images))
    assert np.array_equal(list(embedder.compute(images[1:2])), together[1:2])
    assert np.array_equal(list(embedder.compute(images[::-1])), together[::-1])


def test_content_is_embedded_once_for_each_runtime(images, monkeypatch, tmp_path):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    first = Embedder(INT8).embed(images)
    monkeypatch.setattr(Embedder, "compute", lambda *_: 1 / 0)
    assert np.array_equal(Embedder(INT8).embed(images), first)
    with pytest.raises(ZeroDivisionError):
        Embedder(FP32).embed(images)


@pytest.mark.parametrize("asked", ["cpu-bf16", "fast"])
def test_a_runtime_that_is_not_there_is_refused(asked, monkeypatch):
    monkeypatch.delenv("WASTEBENCH_RUNTIME", raising=False)
    monkeypatch.setattr(runtimes, "usable_gpu", lambda: None)
    assert choose_runtime() == INT8
    monkeypatch.setenv("WASTEBENCH_RUNTIME", asked)
    with pytest.raises(WastebenchError, match=f"'{asked}'; here it can be .*cpu-int8"):
        choose_runtime()


@pytest.mark.parametrize("stored", ["cpu-bf16", "cpu-fp32", "cuda-fp16"])
def test_a_run_from_another_machine_predicts_with_this_ones_runtime(examples, monkeypatch, stored):
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cpu-fp32")
    there, images = fitted("probe", *examples), examples[1].images
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cpu-int8")
    here = find_model("probe").create(MATERIALS)
    here.restore(there.state() | {"runtime": as_array(stored)})
    assert "(int8)" in here.describe()
    assert here.probabilities(images) == pytest.approx(there.probabilities(images), abs=0.1)


def test_damaged_weights_are_named(images, monkeypatch, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    monkeypatch.setattr(embedding, "fetch", lambda *_, **__: tmp_path / "model.safetensors")
    with pytest.raises(WastebenchError, match=r"model\.safetensors is damaged"):
        Embedder(INT8, side=70).embed(images)


def test_the_default_model_needs_no_torch_and_reports_no_usage(images, monkeypatch):
    program = f"""
import os, sys
from pathlib import Path
from wastebench.datasets.pixels import Pixels
from wastebench.models.frozen.probe import Embedder

def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
list(Embedder().compute([Pixels().admit(Path({images[0].path!r}))]))
print("torch:", "torch" in sys.modules)
"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cpu-int8")
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.splitlines() == ["telemetry off: 1", "torch: False"]
