"""scikit-learn heads in someone else's run."""

from types import SimpleNamespace

import numpy as np
import pytest

from wastebench import WastebenchError
from wastebench.datasets.balancing import Rows
from wastebench.models import saving
from wastebench.models.contract import prefixed
from wastebench.models.frozen.sklearn_head import SklearnHead, holds_trees, new_estimator


def state_of(name, **options):
    embeddings, labels = np.random.default_rng(0).normal(size=(40, 4)), np.arange(40) % 2
    estimator = new_estimator(name, options, 0)
    return SklearnHead.fit(estimator, embeddings, labels, Rows.of(np.arange(40)), 2).arrays()


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("RandomForestClassifier", {"n_estimators": 2}, True),
        ("HistGradientBoostingClassifier", {"max_iter": 2}, True),
        ("KNeighborsClassifier", {"algorithm": "kd_tree"}, True),
        ("KNeighborsClassifier", {"algorithm": "brute"}, False),
        ("SGDClassifier", {}, False),
    ],
)
def test_trees_are_found_in_a_head_or_a_members(name, options, expected):
    state = state_of(name, **options)
    assert holds_trees(state) == holds_trees(prefixed("0", state)) == expected


def test_someone_elses_trees_load_only_if_trusted(tmp_path):
    saving.save_arrays(state_of("DecisionTreeClassifier"), tmp_path / saving.WEIGHTS_FILE)
    run = SimpleNamespace(name="theirs", model="probe", settings={}, foreign=True)
    run.classes, run.seed = ["a", "b"], 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wastebench.models.frozen.probe.Probe.restore", lambda *_: None)
        with pytest.raises(WastebenchError, match="--trust"):
            saving.load_model(run, tmp_path)
        assert saving.load_model(run, tmp_path, trust=True).classes == ["a", "b"]
        run.foreign = False
        assert saving.load_model(run, tmp_path).classes == ["a", "b"]
