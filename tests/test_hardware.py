"""What is done for GPUs, as far as a CPU can show it."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

from wastebench import WastebenchError
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.models import decoding, devices, inference
from wastebench.models.engine.hardware import Hardware
from wastebench.models.inference import Inference

# torch takes this for the CPU, and wastebench for a device of its own.
STAND_IN = "cpu:0"


@pytest.fixture
def images(drawn):
    return [Pixels(32).admit(path) for path in sorted(drawn.folder.glob("*/*.jpg"))[:21]]


@pytest.fixture
def fresh_choice(monkeypatch):
    monkeypatch.delenv("WASTEBENCH_RUNTIME", raising=False)
    devices.usable_gpu.cache_clear()
    yield
    devices.usable_gpu.cache_clear()


def colours(pixels):
    return pixels.mean((2, 3))


def true_colours(images):
    return [Pixels(32).load(image).mean((0, 1)) / 255 for image in images]


@pytest.mark.skipif(devices._installed_gpu() is not None, reason="This machine has a GPU.")
def test_learning_that_there_is_no_gpu_imports_no_torch():
    program = (
        "import sys; from wastebench.models.devices import choose_device;"
        "print(choose_device(), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"cpu", b"False"]


def test_a_gpu_that_torch_cannot_use_gives_one_line_and_the_cpu(fresh_choice, monkeypatch, capsys):
    def no_kernels(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(devices, "_installed_gpu", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernels)
    assert [devices.choose_device(), Hardware.choose("auto").device] == ["cpu", "cpu"]
    (line,) = capsys.readouterr().err.splitlines()
    assert "Using the CPU" in line and "no kernel image" in line
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cuda-fp16")
    with pytest.raises(WastebenchError, match="cpu-fp32"):
        devices.choose_device()


def test_a_device_that_works_is_taken(fresh_choice, monkeypatch):
    monkeypatch.setattr(devices, "_installed_gpu", lambda: STAND_IN)
    assert devices.choose_device() == STAND_IN
    monkeypatch.setenv("WASTEBENCH_RUNTIME", "cpu-fp32")
    assert Hardware.choose("auto") == Hardware("cpu", "fp32")


@pytest.mark.parametrize(
    ("gpu", "bf16", "expected"),
    [
        ("cuda", True, ("cuda", "bf16")),
        ("cuda", False, ("cuda", "fp16")),
        ("mps", True, ("mps", "fp32")),
        (None, True, ("cpu", "bf16")),
        (None, False, ("cpu", "fp32")),
    ],
)
def test_the_device_and_precision_follow_the_machine(monkeypatch, gpu, bf16, expected):
    monkeypatch.delenv("WASTEBENCH_RUNTIME", raising=False)
    monkeypatch.setattr(devices, "usable_gpu", lambda: gpu)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda _: bf16)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": bf16})
    assert Hardware.choose("auto") == Hardware(*expected)


def test_a_gpu_gets_the_trainings_batches_unpadded_in_the_calling_thread(images):
    calls = []

    def forward(pixels):
        calls.append((len(pixels), threading.current_thread()))
        return colours(pixels)

    rows = list(Hardware(STAND_IN, "fp32").inference(1, 10).rows(forward, images, 32))
    assert calls == [(size, threading.current_thread()) for size in (10, 10, 1)]
    assert np.allclose(rows, true_colours(images), atol=1e-5)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_a_gpu_without_the_memory_gets_smaller_batches(images, error):
    def forward(pixels):
        if len(pixels) > room:
            raise error
        return colours(pixels)

    room = 3
    rows = list(Inference(STAND_IN, 14).rows(forward, images, 32))
    assert np.allclose(rows, true_colours(images), atol=1e-5)
    room = 0
    with pytest.raises(WastebenchError, match="no memory"):
        list(Inference(STAND_IN, 14).rows(forward, images, 32))


def test_processes_decode_many_new_files_for_a_gpu(images, monkeypatch, tmp_path):
    expected = true_colours(images)
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    monkeypatch.setattr(decoding, "_LEAST_FOR_PROCESSES", 1)
    if sys.platform == "linux":
        monkeypatch.setattr(decoding, "in_threads", None)
    assert np.allclose(list(Inference(STAND_IN, 8).rows(colours, images, 32)), expected, atol=1e-5)
    with pytest.raises(WastebenchError, match=r"^gone.jpg is not as it was"):
        list(Inference(STAND_IN, 8).rows(colours, [ImageRef("gone.jpg", "0" * 64)], 32))


def test_processes_admit_many_new_files_for_a_gpu(images, monkeypatch, tmp_path):
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    monkeypatch.setattr(decoding, "_LEAST_FOR_PROCESSES", 1)
    monkeypatch.setattr(decoding, "choose_device", lambda: STAND_IN)
    if sys.platform == "linux":
        monkeypatch.setattr(decoding, "tracked_map", None)
    gone, *admitted = decoding.admit_files([tmp_path, *(Path(one.path) for one in images)], 32)
    assert "cannot be opened" in str(gone)
    assert admitted == images and all(map(Pixels(32).is_cached, images))


def test_fp32_on_cuda_is_not_tf32_and_the_flags_go_back():
    def flags():
        cudnn = torch.backends.cudnn
        return cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision, cudnn.benchmark

    before = flags()
    with Hardware("cuda", "fp32").tuned():
        assert "tf32" in before and "tf32" not in flags() and torch.backends.cudnn.benchmark
        # The compiler reads torch's older flags, which raise if they disagree with the newer.
        assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
    assert flags() == before and torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize(
    ("device", "version", "is_last"),
    [("mps", "2.14.1", False), ("cuda", "2.13.0", False), ("cuda", "2.14.0+cu130", True)],
)
def test_channels_are_last_only_where_gradients_are_then_right(
    device, version, is_last, monkeypatch
):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    assert (inference.layout(device) == torch.channels_last) == is_last
