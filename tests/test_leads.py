"""Paired tests of macro F1 and recall, and the verdict on balancing."""

import itertools
import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

import spies
from helpers import cli
from wastebench import WastebenchError
from wastebench.evaluation.balancing import standings
from wastebench.evaluation.leads import Duel, judge
from wastebench.evaluation.macro_f1 import Tallies
from wastebench.evaluation.report.balancing import verdict
from wastebench.evaluation.statistics import _swapping_p, compare_macro_f1

CLASSES = ["common", "usual", "rare"]


def answers(rng, labels, groups, recalls):
    """A model whose answers go together within a group. It errs towards the next class."""
    is_right = rng.random(groups.max() + 1)[groups] < np.take(recalls, labels)
    return np.where(is_right, labels, (labels + 1) % len(recalls))


def items(rng, group_counts):
    of_group = np.repeat(np.arange(len(group_counts)), group_counts)
    groups = np.repeat(np.arange(len(of_group)), rng.integers(1, 4, len(of_group)))
    return of_group[groups], groups


def test_the_p_of_macro_f1_is_that_of_swapping_whole_groups():
    rng = np.random.default_rng(3)
    labels, groups = items(rng, [3, 2, 2])
    first, second = (answers(rng, labels, groups, [share] * 3) for share in (0.9, 0.4))

    def lead(swapped):
        a, b = np.where(np.take(swapped, groups), [second, first], [first, second])
        return f1_score(labels, a, average="macro") - f1_score(labels, b, average="macro")

    leads = np.array(list(map(lead, itertools.product([False, True], repeat=7))))
    found = compare_macro_f1(first[None], second[None], labels, groups)
    assert found.difference == pytest.approx(leads[0])
    exact = np.mean(abs(leads) >= abs(leads[0]) - 1e-9)
    tallies = [tuple(Tallies.of(labels, row, groups) for row in (first, second))]
    assert _swapping_p(tallies, leads[0], 10_000) == pytest.approx(exact, abs=0.015)
    assert exact - 0.015 < found.p < 0.9


def test_a_small_lead_is_not_believed_while_a_tiny_class_could_outweigh_it():
    labels = np.repeat([0, 1, 2], [1000, 1000, 3])
    worse = np.where(np.arange(2003) < 20, 1, labels)
    (found,) = judge([Duel(labels[None], worse[None], labels, np.arange(2003))], CLASSES)
    assert found.accuracy.is_real
    assert not found.macro_f1.is_real
    assert found.macro_f1.interval[0] < 0 < found.macro_f1.difference


def test_equal_models_are_seldom_told_apart_in_any_class_and_the_intervals_cover():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        labels, groups = items(rng, [40, 20, 6])
        first, second = (answers(rng, labels, groups, [0.9, 0.8, 0.7])[None] for _ in range(2))
        found += judge([Duel(first, second, labels, groups)], CLASSES)
    for leads in ([[one.macro_f1] for one in found], [one.recall.values() for one in found]):
        assert np.mean([any(lead.is_real for lead in some) for some in leads]) <= 0.07
        assert np.mean([all(np.prod(it.interval) <= 0 for it in some) for some in leads]) >= 0.93


def test_repeating_the_same_answers_at_more_seeds_is_no_more_evidence():
    rng = np.random.default_rng(0)
    labels, groups = items(rng, [40, 20, 6])
    first, second = (answers(rng, labels, groups, [share] * 3) for share in (0.9, 0.7))
    once, thrice = (
        judge([Duel(np.tile(first, (n, 1)), np.tile(second, (n, 1)), labels, groups)], CLASSES)[0]
        for n in (1, 3)
    )
    for a, b in ((once.macro_f1, thrice.macro_f1), (once.recall["usual"], thrice.recall["usual"])):
        assert (a.difference, a.p, *a.interval) == pytest.approx((b.difference, b.p, *b.interval))


def contest(seed, **recalls):
    """Standings for methods that have the given recalls at each seed."""
    rng = np.random.default_rng(seed)
    labels, groups = items(rng, [600, 300, 80])
    rows = {
        method: np.array([answers(rng, labels, groups, one) for one in by_seed])
        for method, by_seed in recalls.items()
    }
    return standings(rows, labels, groups, CLASSES)


PLAIN, EVEN, POOR = [0.98, 0.95, 0.3], [0.94, 0.95, 0.9], [0.9, 0.9, 0.2]


def test_the_verdict_names_the_method_that_helps_and_what_it_trades():
    choosing = contest(0, none=[PLAIN] * 3, weights=[EVEN] * 3, ros=[PLAIN] * 3, smote=[POOR] * 3)
    test = contest(1, none=[PLAIN] * 3, weights=[PLAIN] * 3, ros=[EVEN] * 3, smote=[EVEN] * 3)
    choice, loss, trade, check = verdict(choosing, test)
    assert choice.startswith("Use class weights.")
    assert loss == "Macro F1 falls with SMOTE."
    assert "raises the recall of rare (+" in trade
    assert "lowers the recall of common (-" in trade
    assert check.endswith("with class weights, which could be chance.")


def test_a_gain_that_one_seed_reverses_is_not_chosen():
    choosing = contest(0, none=[PLAIN] * 5, ros=[EVEN] * 4 + [POOR])
    assert choosing.leads()["ros"].macro_f1.is_real
    assert choosing.best() == "none"
    assert "The effect of ROS depends on the seed." in verdict(choosing, None)


def test_balancing_gives_the_figures_that_training_would(api, cleaned, table, tmp_path):
    shown = cli("balancing", cleaned, "--seeds", "2", "--out", str(tmp_path / "out")).stdout
    found = json.loads((tmp_path / "out/balancing.json").read_bytes())
    assert found["verdict"][0] in shown
    assert found["verdict"][0] in (tmp_path / "out/balancing.md").read_text("utf-8")
    parts = table(cleaned).query("~excluded")["split"].value_counts()
    assert sum(found["choosing"]["counts"].values()) == parts["train"] + parts["val"]
    outcomes = {one["method"]: one for one in found["test"]["outcomes"]}
    assert list(outcomes) == ["none", "weights", "ros", "smote"]
    api.train(cleaned, balance="smote", seed=1)
    assert api.evaluate(cleaned).macro_f1 == pytest.approx(outcomes["smote"]["macro_f1_by_seed"][1])
    assert "Test items chose no" not in api.report(cleaned).markdown.read_text("utf-8")


def test_balancing_trains_on_no_test_item_and_says_when_they_choose(api, cleaned, table):
    api.split(cleaned, ratio="8:2")
    spies.Spy.fitted.clear()
    found = api.balancing(cleaned, model="spies:Spy", seeds=1)
    tested = {*table(cleaned).query("split == 'test'")["path"]}
    assert len(spies.Spy.fitted) == 2
    assert not any((one.train | one.validation) & tested for one in spies.Spy.fitted)
    assert found.choosing.count == len(spies.Spy.fitted[0].validation)

    api.split(cleaned, folds=2)
    found = api.balancing(cleaned, model="spies:Spy", seeds=1)
    assert found.test is None
    assert "test items made this choice" in found.notes[0]
    api.train(cleaned, model="spies:Spy")
    assert "may have seen" in " ".join(api.evaluate(cleaned).notes)
    with pytest.raises(WastebenchError, match="--seeds"):
        api.balancing(cleaned, seeds=0)
