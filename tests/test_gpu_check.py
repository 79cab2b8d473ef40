"""`make gpu-check` must be able to fail."""

import importlib
import os
from pathlib import Path

import pytest
import torch

from helpers import MATERIALS
from wastebench.models.engine.network import Network


@pytest.mark.parametrize("fault", [None, "answers", "gradients"])
def test_a_device_that_differs_from_the_cpu_fails(examples, monkeypatch, fault):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    monkeypatch.delenv("WASTEBENCH_RUNTIME", raising=False)
    check, place = importlib.import_module("gpu_check"), Network._place

    def place_on_faulty_device(model, network):
        place(model, network)
        if "WASTEBENCH_RUNTIME" in os.environ:  # This is the CPU that it is checked against.
            return
        if fault == "answers":
            network.body[-1].register_forward_hook(lambda *passed: passed[2] + torch.eye(3)[0])
        elif fault == "gradients":
            network.body[7].weight.register_hook(torch.neg)

    monkeypatch.setattr(Network, "_place", place_on_faulty_device)
    items = check.Items(MATERIALS, examples[1], examples[1], examples[1])
    failed = check.run_checks({"lenet": lambda: check.check_model("lenet", items)})
    assert failed == (["lenet"] if fault else [])
