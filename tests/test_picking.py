"""What is picked, what is drawn, and where both are placed. These need no database."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wastebench.datasets import picks
from wastebench.datasets.splits.placement import place
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.evaluation.site import Answered, site_results
from wastebench.models.picking import pick_to_label
from wastebench.models.training import tested_items as is_tested

CENTRES = 2 * np.random.default_rng(0).normal(size=(8, 48))


def picked(features, objects, count, labels=None, reserved=False):
    """`labels` has those of the first items."""
    items = pd.DataFrame({"shot_group": objects, "reserved": reserved, "on_site": True})
    known = items[: len(labels or ())].assign(label=labels or [])
    pool = items[len(known) :]
    return pick_to_label(pool, known, count, lambda rows: features[rows], lambda it: it).to_numpy()


def test_with_no_labels_the_picks_reach_every_kind_and_repeat_no_object():
    rng = np.random.default_rng(1)
    kinds = np.repeat(np.arange(8), [60, 30, 10, 8, 6, 6, 5, 5])
    objects = np.repeat(np.arange(len(kinds)), 3)
    features = (CENTRES[kinds] + rng.normal(size=(len(kinds), 48)))[objects]
    assert set(kinds[objects[picked(features, objects, 14)]]) == set(range(8))
    everything = picked(features, objects, 1000)
    assert sorted(everything) == list(range(len(objects)))
    assert len(set(objects[everything[: len(kinds)]])) == len(kinds)


def test_with_labels_the_picks_lie_between_the_classes():
    rng = np.random.default_rng(2)
    share = np.concatenate([[0] * 10, [1] * 10, rng.random(400)])[:, None]
    features = share * CENTRES[0] + (1 - share) * CENTRES[1] + 0.5 * rng.normal(size=(420, 48))
    chosen = picked(features, np.arange(420), 20, ["a"] * 10 + ["b"] * 10)
    assert np.abs(share[chosen] - 0.5).max() < 0.15


def test_the_reserve_goes_after_new_objects_and_before_repeats():
    features = np.random.default_rng(3).normal(size=(12, 48))
    objects = np.repeat(np.arange(6), 2)
    order = objects[picked(features, objects, 6, reserved=objects >= 4)]
    assert (set(order[:4]), set(order[4:])) == ({0, 1, 2, 3}, {4, 5})


def pool_of(groups):
    names = [f"{at:04}" for at in range(len(groups))]
    same = dict.fromkeys(("picture", "content_hash", "photo_hash"), names)
    empty = ("label", "picked_for", "last_split", "split", "excluded_reason", "given_split")
    items = pd.DataFrame(
        {**same, **dict.fromkeys((*empty, "copy_group")), "shot_group": list(map(str, groups))},
        names,
        dtype=object,
    )
    return items.assign(split_group=items["shot_group"], issues=[["unlabelled"]] * len(items))


def test_a_draw_is_the_same_whatever_a_model_picked_before_it():
    items = pool_of(np.arange(600) // 2)
    drawn, _ = picks.draw(items, None)
    assert drawn.value_counts().to_dict() == {"test": 30, "val": 30}
    assert items["shot_group"][drawn.index].is_unique

    free = picks.open_to_training(items).query("~reserved")
    items.loc[free.index[::3], ["picked_for", "label"]] = "train", "glass"
    again, passed_over = picks.draw(items, None)
    assert again.equals(drawn) and not passed_over
    more, passed_over = picks.draw(items, 100)
    taken = set(items["shot_group"][free.index[::3]])
    assert passed_over and not taken & set(items["shot_group"][more.index])


def test_a_model_cannot_pick_beside_a_drawn_item():
    items = pool_of(np.arange(60) // 3)
    items["picked_for"] = picks.draw(items, 8)[0]
    pool = picks.open_to_training(items)
    assert len(pool) == 60 - 8 * 3 and not pool["reserved"].any()


PLANS = [
    SplitPlan.default(),
    SplitPlan.as_given(),
    *(
        SplitPlan.default().changed(**options)
        for options in ({"folds": 3}, {"ratio": "1:9"}, {"hold_out": "day=1"}, {"group_by": "day"})
    ),
]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(PLANS), min_size=1, max_size=3), st.integers(0, 2**32 - 1))
def test_a_pick_is_never_tested_and_a_draw_keeps_its_part(plans, seed):
    rng = np.random.default_rng(seed)
    items = pool_of(rng.integers(0, 50, 60)).assign(
        label=rng.choice(["glass", "paper", None], 60),
        picked_for=rng.choice(["train", "val", "test", None, None, None], 60),
        given_split=rng.choice(["train", "test"], 60),
        day=rng.integers(0, 40, 60).astype(str),
    )
    for plan in plans:
        # People edit the parts, and a new photo may join any two groups.
        items["split"] = rng.choice([*plan.parts, None], 60)
        items["shot_group"] = items["shot_group"].replace(*map(str, rng.integers(0, 50, 2)))
        items = place(items.assign(excluded_reason=None), plan)
        used = items.dropna(subset="split")
        assert (used.groupby("split_group")["split"].nunique() == 1).all()
        tested = is_tested(used["split"].to_numpy(str), np.ones(len(used), bool))
        assert not (tested & (used["picked_for"] == "train")).any()
        if not plan.has_folds:
            drawn = used.dropna(subset="picked_for")
            assert drawn["split"].tolist() == drawn["picked_for"].tolist()


def test_the_curve_has_the_last_run_of_each_round_on_the_same_items():
    def answered(run, labels, right, count=40):
        items = pd.DataFrame({"truth": ["a", "b"] * 20, "group": range(40)})
        return Answered(
            run,
            labels,
            items.assign(predicted=items["truth"].where(items.index < right, "c"))[:count],
        )

    earlier = [
        answered("replaced", 0, 5),
        answered("public", 0, 16),
        answered("first", 40, 24),
        answered("saw some", 60, 40, count=39),
        answered("same labels", 80, 30),
    ]
    found = site_results(answered("second", 80, 36), earlier, "abc", [])
    curve = [(one.run, one.labels, one.accuracy) for one in found.curve]
    assert curve == [("public", 0, 0.4), ("first", 40, 0.6), ("second", 80, 0.9)]
    assert (found.before.run, found.after.baseline) == ("first", 0.5)
    assert found.change.difference == pytest.approx(0.3) and found.change.interval[0] > 0
    assert "no better than guessing" in site_results(earlier[1], [], "abc", []).notes[0]
