"""A library call leaves its caller's process as it found it."""

import gc
import logging
import os
import random
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
import torch
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from helpers import MATERIALS, fitted
from wastebench.datasets import process
from wastebench.datasets.progress import on_cores
from wastebench.evaluation.report.plots import plotting
from wastebench.models.embedding import Embedder
from wastebench.models.engine import hardware
from wastebench.models.inference import Inference

LOGGERS = ("", "optuna", "transformers", "torch.onnx", "torch.export", "onnxscript", "onnx_ir")


def state():
    with ThreadPoolExecutor(1) as new_thread:
        threads = torch.get_num_threads(), new_thread.submit(torch.get_num_threads).result()
    return {
        "threads": threads,
        "blas": {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"},
        "collector": (gc.isenabled(), gc.get_threshold()),
        "environment": dict(os.environ),
        "loggers": [logging.getLogger(name).level for name in LOGGERS],
        "warnings": list(warnings.filters),
        "cudnn": torch.backends.cudnn.benchmark,
        "random": (torch.get_rng_state().tolist(), np.random.get_state()[2], random.getstate()),
        "pillow": Image.MAX_IMAGE_PIXELS,
        "plots": matplotlib.rcParams["font.size"],
        "hooks": (sys.stderr, signal.getsignal(signal.SIGTERM)),
    }


@pytest.fixture(autouse=True)
def two_threads():
    """With one, a limit of one that was left behind could not be seen."""
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        yield
    torch.set_num_threads(threads)


def test_training_embedding_and_exporting_change_nothing(examples, tmp_path):
    # Libraries set some things up as they load, which is theirs to do.
    import onnxscript  # noqa: F401
    import timm  # noqa: F401
    import torch._dynamo
    import torch.onnx  # noqa: F401

    from wastebench.models.engine import loop  # noqa: F401
    from wastebench.models.graphs.export import write_onnx

    fitted("lenet", *examples, epochs=1)
    before = state()
    model = fitted("lenet", *examples, epochs=1, workers=1)
    model.restore(model.state())
    model.probabilities(examples[1].images)
    Embedder(backbone="resnet18.a1_in1k", side=40).embed(examples[1].images[:2])
    write_onnx(model, dict.fromkeys(MATERIALS), tmp_path / "model.onnx")
    assert state() == before


def test_a_study_and_reading_text_leave_their_libraries_as_loud(api, job):
    import optuna
    from transformers.utils import logging as transformers

    from wastebench.models.siglip import ENGLISH, Siglip

    api.tune(job.dataset, model="spies:Dial", space=["dial=0..9"], trials=2)
    Siglip(ENGLISH).embed_texts(["glass"])
    assert optuna.logging.get_verbosity() == logging.INFO
    assert transformers.get_verbosity() == logging.WARNING
    assert transformers.is_progress_bar_enabled()


def test_an_abandoned_generator_holds_nothing(examples):
    def threads(pixels):
        return torch.full([len(pixels)], torch.get_num_threads())

    def blas(_):
        return state()["blas"]

    before = state()
    rows = Inference("cpu", 2).rows(threads, examples[1].images[:2], 32)
    limits = on_cores(blas, [0, 1])
    assert (next(rows), next(limits)) == (1, {1})
    assert state() == before


def test_two_threads_that_train_at_once_each_get_their_seeds_model(examples):
    def weights(seed):
        model = fitted("fractalnet", examples[1], examples[1], seed=seed, epochs=2, columns=1)
        return model.network.body[-1].weight.tolist()

    alone, before = [weights(1), weights(2)], state()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(weights, [1, 2])) == alone
    assert state() == before


@pytest.mark.parametrize(
    "setting",
    [
        lambda: process.errors_only("onnx_ir"),
        lambda: process.warning_filter("ignore", "anything"),
        hardware.Hardware("cuda", "fp32").tuned,
        plotting,
    ],
)
def test_a_setting_lasts_until_the_last_of_two_callers_has_left(setting):
    with setting():
        pass
    before, first, second = state(), setting(), setting()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert state() != before
    second.__exit__(None, None, None)
    assert state() == before


def test_the_allocator_is_tuned_only_in_a_claimed_process(monkeypatch):
    tunings = []
    monkeypatch.setattr(process, "_claimed", threading.Event())
    monkeypatch.setattr(hardware.platform, "libc_ver", lambda: ("glibc", ""))
    monkeypatch.setattr(
        hardware, "_keeping_freed_memory", lambda: tunings.append(1) or torch.no_grad()
    )
    for expected in ([], [1]):
        with hardware.Hardware("cpu", "fp32").tuned():
            assert tunings == expected
        process.claim_process()


def test_two_commands_at_once_change_nothing(api, job, source, name):
    before = state()
    assert before["pillow"] < 100_000_000
    with ThreadPoolExecutor(2) as threads:
        audited = threads.submit(lambda: api.audit(api.ingest(source, name=name).dataset))
        predicted = threads.submit(api.predict, job.dataset, source, abstain=0.5)
        assert audited.result().items == len(predicted.result())
    after = state()
    # MongoDB's driver numbers its requests from Python's own generator.
    assert after.pop("random")[:2] == before.pop("random")[:2]
    assert after == before
