"""A real Ray cluster of two nodes, on loopback."""

import json
import os
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest

from helpers import MATERIALS, cli, free_port, write
from wastebench import WastebenchError
from wastebench.datasets.home import home
from wastebench.evaluation.robustness import under
from wastebench.models import cluster, parallel

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ.update(LOOPBACK_ONLY, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))


@pytest.fixture(scope="module")
def nodes():
    import ray
    from huggingface_hub.constants import HF_HOME
    from ray.cluster_utils import Cluster

    sizes = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 200_000_000}
    # Ray's sockets need a short path.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, RAY_TMPDIR=folder),
    ):
        # Without this file in its home, the head asks the clouds' metadata services where it is,
        # even with usage statistics off.
        write(Path(folder, "ray_bootstrap_config.yaml"), "provider: {type: local}")
        # The nodes must learn WASTEBENCH_HOME from the command.
        with patch.dict(os.environ, HOME=folder, HF_HOME=HF_HOME, WASTEBENCH_HOME=folder):
            started = Cluster()
            started.add_node(**sizes, include_dashboard=False)
            started.add_node(**sizes)
        # One connection for all the tests keeps the workers, and what they have imported.
        ray.init(started.address, logging_level="ERROR", log_to_driver=False)
        yield started
        ray.shutdown()
        started.shutdown()


def workers_of(log):
    return {line.split()[0] for line in log.read_text().splitlines()}


def test_embeddings_and_a_networks_answers_are_those_of_one_machine(
    nodes, examples, monkeypatch, tmp_path
):
    from helpers import fitted
    from wastebench.datasets.pixels import Pixels
    from wastebench.models.embedding import Embedder

    images = [*examples[0].images[:30], *under("noisy", examples[1].images)]
    with cluster.on_cluster(nodes.address):
        network = fitted("lenet", examples[0], examples[0], epochs=1)
    alone = Embedder().embed(images), network.probabilities(images)
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path))
    monkeypatch.setattr(Pixels, "load", lambda *_: pytest.fail("It ran on the driver."))
    with cluster.on_cluster(nodes.address):
        assert parallel.slots() == 2
        together = Embedder().embed(images), network.probabilities(images)
    assert np.array_equal(alone[0], together[0])
    assert np.allclose(alone[1], together[1], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizers": ["mbwo", "gwo", "random", "tpe"], "trials": 13, "repeats": 1},
        {"sweep": True, "repeats": 2},
    ],
)
def test_a_study_is_that_of_one_machine(api, nodes, cleaned, tmp_path, options):
    import shutil

    from wastebench.datasets.store.dataset import Store

    def trials(log, **more):
        shutil.rmtree(Store.open(cleaned).folder / "studies", ignore_errors=True)
        tuned = api.tune(
            cleaned,
            model="spies:Logged",
            space=["dial=0..10"],
            settings={"log": str(log)},
            population=4,
            **options,
            **more,
        ).result
        ended = tuned.sweep or [one for search in tuned.searches for one in search.trials]
        return [(one.point, one.fitness, one.state, one.repeated) for one in ended]

    alone, together = tmp_path / "alone", tmp_path / "together"
    assert trials(alone) == trials(together, ray=nodes.address)
    assert len(workers_of(together) - workers_of(alone)) == 2
    # Trials are run ahead on a guess, and most guesses are right.
    assert together.read_text().count("\n") < 1.3 * alone.read_text().count("\n")


def test_a_trial_that_ran_to_its_end_elsewhere_is_pruned_as_it_would_be_here(examples):
    from wastebench.evaluation.metrics import macro_rates
    from wastebench.models.registry import find_model
    from wastebench.models.tuning.trials import Objective

    validation = np.arange(len(examples[0])) < 12
    recipe, fixed = find_model("lenet"), {"epochs": 3}
    objective = Objective(recipe, MATERIALS, fixed, 0, examples[0], validation, macro_rates, 0.5)

    def is_poor(step):
        return step.epoch == 2

    here, there = objective.attempt({}, is_poor).outcome, objective.attempt({}).judged(is_poor)
    assert here.state == "pruned"
    assert vars(here) | {"seconds": 0} == vars(there) | {"seconds": 0}


def test_the_nodes_listen_on_loopback_only(nodes):
    family = psutil.Process().children(recursive=True)
    sockets = [one for member in family for one in member.net_connections()]
    listening = {one.laddr.ip for one in sockets if one.status == "LISTEN"}
    assert {host.removeprefix("::ffff:") for host in listening} == {"127.0.0.1"}


def test_a_node_that_lacks_the_home_is_named(nodes):
    with cluster.on_cluster(nodes.address):
        (marker := next(home().glob(".ray-*"))).unlink()
        with pytest.raises(WastebenchError, match="storage that every node has"):
            list(parallel.spread(abs, [1]))
        marker.touch()


def test_the_command_line_runs_the_whole_job_on_the_cluster(nodes, job, drawn, tmp_path, name):
    done = cli("run", drawn.folder, "--name", name, "--ray", nodes.address, "--json",
               WASTEBENCH_HOME=tmp_path)  # fmt: skip
    found = json.loads(done.stdout)
    assert found["audit"]["issues"] == job.audit.issues
    assert found["evaluation"]["confusion"] == job.evaluation.confusion
    assert found["evaluation"]["log_loss"] == pytest.approx(job.evaluation.log_loss, abs=1e-6)


def test_folds_survive_a_killed_worker_and_a_killed_node(api, nodes, cleaned, table, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    api.split(cleaned, folds=4)
    log = write(tmp_path / "log", "")
    api.train(cleaned, model="spies:Logged", run="alone")

    def sabotage():
        deadline = time.monotonic() + 120
        while len(workers_of(log) - {str(os.getpid())}) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        busy = list(map(int, workers_of(log) - {str(os.getpid())}))
        nodes.remove_node(next(iter(nodes.worker_nodes)), allow_graceful=False)
        for worker in busy:
            with suppress(psutil.Error):
                psutil.Process(worker).kill()

    with ThreadPoolExecutor(1) as thread:
        sabotaged = thread.submit(sabotage)
        settings = {"log": str(log), "pause": 1.5}
        api.train(cleaned, model="spies:Logged", run="ray", settings=settings, ray=nodes.address)
        sabotaged.result()
    rows = table(cleaned).dropna(subset="split")
    assert log.read_text().count("\n") > 5, "No fold had to be repeated."
    assert rows["pred_ray"].notna().all()
    assert rows["pred_ray"].equals(rows["pred_alone"])
    assert np.allclose(rows["confidence_ray"], rows["confidence_alone"])


@pytest.mark.parametrize("address", ["local", "127.0.0.1:{free}"])
def test_a_wrong_address_is_refused_at_once(api, job, address, monkeypatch):
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    with pytest.raises(WastebenchError, match=r"HOST:PORT|No Ray cluster"):
        api.audit(job.dataset, ray=address.format(free=free_port()))
