"""Gates on lower bounds, and the comparison with guessing."""

import numpy as np
import pytest

from wastebench import WastebenchError
from wastebench.evaluation.gates import Demands, Gated
from wastebench.evaluation.guessing import against_guessing
from wastebench.evaluation.metrics import measure


def held(labels, answers, groups=None, accuracy=None, **recalls):
    groups = np.arange(len(labels)) if groups is None else np.array(groups)
    metrics = measure(np.array(labels), np.eye(3)[answers], groups, ["can", "jar", "cell"])
    return Gated(**vars(metrics)).held_to(Demands.read(accuracy, recalls))


def test_a_few_items_all_right_promise_little():
    labels = [0] * 200 + [1] * 5
    result = held(labels, labels, accuracy="95%", JAR=0.9, can="0,98")
    assert [one.passed for one in result.gates] == [True, False, True] and not result.passed
    jar = result.gates[1]
    assert (jar.label, jar.value, jar.lower_bound) == ("jar", 1, pytest.approx(0.025 ** (1 / 5)))
    assert "at least 47.8%" in jar.describe() and "takes 36 distinct objects" in jar.describe()
    # That count is just enough, and only if the items are of different objects.
    for count, shots, passes in ((36, 1, True), (35, 1, False), (36, 2, False)):
        labels = [0, 0] + [1] * count
        assert held(labels, labels, np.arange(count + 2) // shots, jar=0.9).passed == passes


def test_a_class_with_no_items_fails_and_an_unknown_one_is_refused():
    result = held([0, 1], [0, 1], cell=0)
    assert not result.passed and "no test item" in result.gates[0].describe()
    assert held([0, 1], [1, 0]).passed
    with pytest.raises(WastebenchError, match="no class 'cup'"):
        held([0, 1], [0, 1], cup=0.5)
    for typed in ("90", "most", -0.1, "nan", ""):
        with pytest.raises(WastebenchError, match="takes a share"):
            Demands.read(typed, None)


@pytest.mark.parametrize("shots", [1, 4])
def test_a_recall_just_short_of_its_gate_seldom_passes(shots):
    rng, passes = np.random.default_rng(0), []
    for _ in range(200):
        answers = np.repeat(rng.random(40) < 0.9, shots).astype(int)
        groups = np.arange(len(answers)) // shots
        passes.append(held([1] * len(answers), answers, groups, "90%", jar=0.9).gates)
    assert max(np.mean([gates[at].passed for gates in passes]) for at in (0, 1)) <= 0.04


@pytest.mark.parametrize(
    ("right_jars", "wrong_cans", "warning"),
    [(40, 0, None), (3, 1, "may be no better"), (20, 20, "is no better"), (0, 30, "is no better")],
)
def test_guessing_is_beaten_only_by_more_than_chance(right_jars, wrong_cans, warning):
    truth = ["can"] * 60 + ["jar"] * 40
    answers = (
        ["jar"] * wrong_cans + ["can"] * (100 - wrong_cans - right_jars) + ["jar"] * right_jars
    )
    found = against_guessing(truth, answers, range(100))
    assert (found.baseline, found.is_beaten) == (0.6, warning is None)
    assert found.warning is None if warning is None else warning in found.warning
