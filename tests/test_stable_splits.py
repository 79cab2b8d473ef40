"""Items keep their places as a dataset grows, and a split keeps its options."""

import shutil
from datetime import datetime

import fiftyone as fo
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import MATERIALS, draw_into, resave, stored, write
from wastebench import WastebenchError
from wastebench.datasets.curation.neighbours import find_neighbours
from wastebench.datasets.curation.shots import group_shots
from wastebench.datasets.groups import pairs_sharing
from wastebench.datasets.splits.allocation import allocate_more
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.splits.values import normalised

COIN = "spies:Coin"


def test_far_photos_loosen_a_first_audit_but_not_the_old_groups():
    rng = np.random.default_rng(0)
    old = 3 * rng.normal(size=64) + rng.normal(size=(300, 64))
    both = np.vstack([old, rng.normal(size=(300, 64))])
    alone, graph = (find_neighbours(some, np.zeros(len(some))) for some in (old, both))
    first, afresh = group_shots(alone, alone), group_shots(graph, graph)
    kept = group_shots(graph, graph, earlier=pairs_sharing(first), is_new=np.arange(600) >= 300)
    assert len(set(afresh[:300])) < len(set(first))
    assert np.array_equal(pd.factorize(kept[:300])[0], pd.factorize(first)[0])


@given(st.integers(1, 60), st.integers(0, 2**32 - 1))
def test_new_items_get_the_shares_whatever_the_old_ones_have(count, seed):
    fixed = np.array([0] * 100 + [-1] * count)
    names = np.arange(len(fixed)).astype(str)
    parts = allocate_more(np.zeros(len(fixed)), names, (70, 15, 15), seed=seed, fixed=fixed)
    assert not parts[:100].any()
    sizes = np.bincount(parts[100:], minlength=3)
    assert np.abs(sizes - np.array([0.7, 0.15, 0.15]) * count).max() < 1


def test_photos_that_come_one_at_a_time_reach_every_part():
    def part(number):
        groups, fixed = np.array(["old", f"new{number}"]), np.array([0, -1])
        return allocate_more(np.zeros(2), groups, (70, 15, 15), seed=0, fixed=fixed)[1]

    shares = np.bincount([part(number) for number in range(300)]) / 300
    assert shares == pytest.approx([0.7, 0.15, 0.15], abs=0.07)


def test_another_source_moves_no_old_item_and_no_figure(api, source, name, tmp_path):
    first, before = api.run(source, name=name, model=COIN), stored(name)
    for material in MATERIALS:
        draw_into(tmp_path / "site", material, range(100, 110))
    tested = before.index[before["split"] == "test"][0]
    shutil.copy(source / tested, tmp_path / "site" / tested.split("/")[0] / "a.jpg")
    second, after = api.run(tmp_path / "site", name=name, model=COIN, add=True), stored(name)
    places = ["split", "split_group", "excluded"]
    assert after.loc[before.index, places].equals(before[places])
    assert api.evaluate(name, run=first.run) == first.evaluation
    assert second.clean.excluded == {"copy": 1}
    assert set(after["split"].drop(before.index).dropna()) == {"train", "val", "test"}


def test_saving_every_photo_again_keeps_every_place_and_figure(api, source, name):
    first, before = api.run(source, name=name, model=COIN), stored(name)
    for path in list(source.glob("*/*.jpg")):
        resave(path)
    assert api.ingest(source, name=name).changed == len(before)
    api.audit(name)
    assert stored(name)[["split", "split_group"]].equals(before[["split", "split_group"]])
    later = api.evaluate(name)
    assert later.confusion == first.evaluation.confusion
    assert later.changes == {"resaved": later.count}


@pytest.mark.parametrize(
    ("steps", "described"),
    [
        ([{"folds": 5, "group_by": "day"}, {"seed": 1}], "5 folds, grouped by day, seed 1"),
        ([{"folds": 5, "seed": 2}, {"ratio": "8:2"}], "80/20, seed 2"),
        (
            [{"ratio": "8:2", "group_by": "day"}, {"folds": 3, "group_by": "none"}],
            "3 folds, seed 0",
        ),
        ([{"ratio": "6:2:2"}, {"hold_out": "a=b"}, {"hold_out": "none"}], "60/20/20, seed 0"),
        ([{"hold_out": "a=b"}, {"ratio": "8:2"}], "a=b held out, seed 0"),
        ([{"hold_out": "a=b"}, {"folds": 2}], "2 folds, seed 0"),
        ([{"folds": 2}, {"hold_out": "a=b"}], "a=b held out, seed 0"),
        ([{"given": True}, {"seed": 4}], "the split that came with the data"),
    ],
)
def test_options_that_are_not_given_are_inherited(steps, described):
    plan = SplitPlan.default()
    for step in steps:
        plan = plan.changed(**step)
    assert plan.describe() == described


def test_spellings_of_one_value():
    same = [["Site A", "site a", " SITE_A", "Site-A"], [2, 2.0, "2"], ["", None, " "]]
    same += [["2026-05-01 08:00", "2026/5/1", datetime(2026, 5, 1, 9)], ["Site B"], [-2]]
    keys = [set(normalised(values)) for values in same]
    assert [len(some) for some in keys] == [1] * len(same)
    assert len(set().union(*keys)) == len(same)


def test_the_order_of_day_and_month_is_asked_for_only_where_it_matters():
    first, second, third = normalised(["1/5/2026 08:00", "01/05/2026 09:30", "2/5/2026"])
    assert first == second != third
    with pytest.raises(WastebenchError, match="year first"):
        normalised(["1/5/2026", "2026-05-01"])


def test_days_with_times_and_sites_in_any_spelling(api, source, name):
    api.ingest(source, name=name)
    api.audit(name)
    dataset = fo.load_dataset(name)
    numbers = pd.factorize(pd.Series(dataset.values("shot_group")))[0].tolist()
    dataset.set_values(
        "day", [f"2026-05-{1 + n % 6:02} 10:{at:02}" for at, n in enumerate(numbers)]
    )
    dataset.set_values("site", [("Site A", "site a", "Site B", "Site C")[n % 4] for n in numbers])
    dataset.set_values("serial", list(map(str, range(len(numbers)))))
    api.split(name, folds=3, group_by="day")
    job = api.run(source, name=name, seed=1, model=COIN)
    assert job.split.description == "3 folds, grouped by day, seed 1"
    rows = stored(name)
    assert rows.groupby(rows["day"].str[:10])["split"].nunique().tolist() == [1] * 6

    api.split(name, hold_out="site=Site A", group_by="none")
    assert dataset.match({"split": "test"}).distinct("site") == ["Site A", "site a"]
    assert dataset.match({"split": "train"}).distinct("site") == ["Site B", "Site C"]
    assert "joined next to nothing" in api.split(name, group_by="serial").notes[-1]


def test_a_given_split_that_comes_later_is_named_adopted_and_kept(api, source, name):
    api.run(source, name=name, model=COIN)
    with pytest.raises(WastebenchError, match="No split came with the data"):
        api.split(name, given=True)
    groups = stored(name)["split_group"]
    for file, group in groups.items():
        part = "test" if group in groups.unique()[::4] else "train"
        write(source / part / file, (source / file).read_bytes())
        (source / file).unlink()
    assert f"wastebench split {name} --given" in api.ingest(source, name=name).notes[0]
    for adopt in (
        lambda: api.split(name, given=True),
        lambda: api.run(source, name=name, seed=1, model=COIN),
    ):
        adopt()
        rows = stored(name)
        assert rows["split"].tolist() == [file.split("/")[0] for file in rows.index]
    assert api.ingest(source, name=name).notes == []
    api.ingest(source, name=f"{name}-b")
    assert api.split(f"{name}-b").description == "the split that came with the data"
    assert api.split(name, ratio="8:2").description == "80/20, seed 1"
    assert api.split(name, given=True).counts == rows["split"].value_counts().to_dict()


@pytest.mark.parametrize(("options", "ending"), [({}, "csv"), ({"folds": 3}, "parquet")])
def test_an_exported_split_is_restored_elsewhere(api, source, name, tmp_path, options, ending):
    api.ingest(source, name=name)
    api.split(name, seed=7, **options)
    file, before = api.export(name, tmp_path / f"split.{ending}").path, stored(name)
    elsewhere = shutil.copytree(source, tmp_path / "elsewhere")
    (elsewhere / "glass/glass1.jpg").rename(elsewhere / "glass/renamed.jpg")
    draw_into(elsewhere, "paper", [50])
    api.ingest(elsewhere, name=f"{name}-b")
    made = api.split(f"{name}-b", from_file=file)
    assert "gives no part for 1 item" in made.notes[0]
    api.run(elsewhere, name=f"{name}-b", seed=3, model=COIN)
    after = stored(f"{name}-b").rename({"glass/renamed.jpg": "glass/glass1.jpg"})
    assert after.loc[before.index, "split"].equals(before["split"])
    assert after["split"].notna().all()


def test_a_restored_split_never_parts_copies(api, source, name, tmp_path):
    shutil.copy(source / "glass/glass0.jpg", source / "glass/twin.jpg")
    api.ingest(source, name=name)
    files = sorted(stored(name).index)
    parts = ["test" if file.endswith("0.jpg") else "Train" for file in files]
    listed = pd.DataFrame({"path": files, "split": parts, "group": range(len(files))})
    listed.to_csv(tmp_path / "split.csv", index=False)
    assert api.split(name, from_file=tmp_path / "split.csv").leaks_set_aside == 1
    assert stored(name).loc["glass/twin.jpg", "excluded_reason"] == "leak"

    for text, message in [
        ("path,label\nglass/glass0.jpg,glass\n", "no 'split' column"),
        ("path,split\nglass/glass0.jpg,test\nglass/glass1.jpg,spare\n", "in spare, test"),
        ("path,split\nother.jpg,test\n", "in no part"),
        ("path,split\nglass/glass0.jpg,test\nglass/glass0.jpg,train\n", "twice"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.split(name, from_file=write(tmp_path / "bad.csv", text))
    assert api.describe_dataset(name).split == "the split in split.csv"
