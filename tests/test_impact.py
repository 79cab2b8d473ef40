import json

import pandas as pd
import pytest
from pytest import approx

from helpers import cli_here, write
from wastebench import WastebenchError
from wastebench.evaluation.impact.accounting import Sorting, assess
from wastebench.evaluation.impact.factors import Factors

BINS = {
    **dict.fromkeys(("易拉罐", "glass", "glassware", "paper", "recyclable", "hat"), "recyclable"),
    **{"leftovers": "kitchen", "荧光灯": "hazardous", "trash": "other", "other": "other"},
}
# WARM v15, per short ton: landfilling less recycling aluminium cans, in MTCO2E and million BTU.
CAN_CO2E, CAN_MJ = (0.020 + 9.127) * 1.10231, (0.27 + 153.48) * 1.163


def sorted_as(flows, new=None, by_class=True, baseline="landfill", factors=()):
    rows = [pair for pair, count in flows.items() for _ in range(count)]
    tested = pd.DataFrame(rows, columns=["label", "predicted"]).assign(group=range(len(rows)))
    sorting = Sorting(BINS, by_class, Factors.load(factors), baseline, "composting")
    found = assess("set", "run", tested, sorting, new)
    return found, {one.what: one for one in found.savings}, {one.name: one for one in found.streams}


def test_a_mistake_costs_what_the_item_would_have_saved():
    _, savings, streams = sorted_as(
        {("易拉罐", "易拉罐"): 80, ("易拉罐", "glass"): 15, ("易拉罐", "trash"): 5}
    )
    gas, energy = savings["greenhouse gas saved"], savings["energy saved"]
    assert gas.sorted_by_model.value == approx(80 * 0.014 * CAN_CO2E, 1e-4)
    assert gas.lost.value == approx(20 * 0.014 * CAN_CO2E, 1e-4)
    assert energy.sorted_perfectly.value == approx(100 * 0.014 * CAN_MJ, 1e-4)
    # The cans' mass is fixed, so only the mistakes have a range: that of 20 in 100.
    assert gas.sorted_perfectly.low == approx(gas.sorted_perfectly.high)
    assert (gas.lost.low, gas.lost.high) == approx(
        (0.64 * gas.lost.value, 1.42 * gas.lost.value), 0.06
    )
    assert (streams["recyclable"].items, streams["recyclable"].kg.value) == (95, approx(1.33))
    assert streams["other"].misplaced_kg.value == approx(0.07)


def test_a_wrong_class_of_the_same_material_or_the_right_bin_at_that_level_costs_nothing():
    for flows, by_class in (
        ({("glass", "glassware"): 9}, True),
        ({("glass", "recyclable"): 9}, False),
    ):
        gas = sorted_as(flows, by_class=by_class)[1]["greenhouse gas saved"]
        assert gas.lost.value == 0
        assert gas.sorted_by_model.value == approx(9 * 0.2005 * 0.296 * 1.10231, 1e-3)
        assert gas.sorted_by_model.low < gas.sorted_by_model.value < gas.sorted_by_model.high


def test_all_four_streams_and_what_is_not_modelled():
    flows = {(name, name): 10 for name in ("paper", "hat", "leftovers", "荧光灯", "trash")}
    found, savings, streams = sorted_as(flows | {("荧光灯", "trash"): 2})
    assert list(streams) == ["kitchen", "recyclable", "hazardous", "other"]
    assert savings["mercury diverted"].sorted_by_model.value == approx(0.06)
    assert savings["mercury diverted"].lost.value == approx(0.012)
    assert found.not_modelled["mass"] == ["hat"]
    # WARM's landfill energy for paper and food is doubtful, and a missing figure is not zero.
    assert {"paper", "leftovers"} <= set(found.not_modelled["energy"])
    assert "energy saved" not in savings
    burnt = sorted_as({("leftovers", "leftovers"): 1}, baseline="incineration")[1]
    assert burnt["energy saved"].sorted_by_model.value == approx(
        0.225 * (-2.24 - 0.74) * 1.163, 1e-3
    )


def test_new_photos_are_taken_to_be_wrong_as_often_as_test_items():
    flows = {("易拉罐", "易拉罐"): 30, ("trash", "易拉罐"): 10, ("trash", "trash"): 7}
    found, savings, streams = sorted_as(flows, new={"易拉罐": 1000, "hat": 3})
    assert (found.count, list(streams)) == (1003, ["recyclable"])
    assert savings["greenhouse gas saved"].sorted_by_model.value == approx(
        750 * 0.014 * CAN_CO2E, 1e-4
    )


def test_users_replace_masses_and_factors(tmp_path):
    masses = write(
        tmp_path / "m.csv",
        "Our plant\r\nClass;Grams;Material\r\n易拉罐;20;\r\nHAT;12,5;felt\r\n".encode("gbk"),
    )
    factors = (
        "material,treatment,kg_co2e_per_kg\nFelt,landfill,1\nfelt,recycling,-3\naluminum "
        "cans,landfill,2\n"
    )
    found, savings, _ = sorted_as(
        {("易拉罐", "易拉罐"): 1, ("hat", "hat"): 1},
        factors=[masses, write(tmp_path / "f.csv", factors)],
    )
    expected = 0.0125 * 4 + 0.02 * (2 + 9.127 * 1.10231)
    assert savings["greenhouse gas saved"].sorted_by_model.value == approx(expected, 1e-4)
    assert savings["energy saved"].sorted_by_model.value == approx(0.02 * CAN_MJ, 1e-4)
    assert {one.item.source for one in found.classes} == {"m.csv"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("class,grams\nglass,heavy", "not a plain number"),
        ("class;grams\nglass;1,200", "two ways"),
        ("class,grams_low,grams_high\nglass,9,2", "from 9 to 2"),
        ("class,grams_low,grams_high,remarks\nglass,,2,new", "only one end"),
        ("class,kilograms\nglass,2", "it has kilograms"),
        ("class,material\nhat,glass", "no mass"),
        ("class,grams,material\nhat,3,felt", "no factors for the material felt"),
        ("material,treatment,mj_per_kg\nglass,burial,1", "burial"),
        ("a,b\n1,2", "needs the columns"),
    ],
)
def test_a_faulty_table_names_its_fault(tmp_path, content, message):
    with pytest.raises(WastebenchError, match=message):
        Factors.load([write(tmp_path / "own.csv", content)])


def test_every_built_in_row_says_where_it_is_from():
    factors = Factors.load()
    assert {one.source for one in factors.treatments.values()} == {"US EPA WARM v15"}
    assert all(
        "assumption" in one.source or "informal" in one.source for one in factors.items.values()
    )


def test_the_reports_own_tables_go_back_in_unchanged(api, job, drawn, tmp_path):
    first = api.impact(job.dataset, out=tmp_path)
    assert first.count == job.evaluation.count
    files = [
        word
        for name in ("masses", "factors")
        for word in ("--factors", first.report.files / f"{name}.csv")
    ]
    again = json.loads(cli_here("impact", job.dataset, *files, "--json"))
    assert again["savings"] == json.loads(first.report.json.read_bytes())["savings"]
    new = api.impact(job.dataset, drawn.folder)
    photos = len(api.predict(job.dataset, drawn.folder))
    assert new.count + new.unfamiliar + len(new.unreadable) == photos
    assert len(new.unreadable) == len(drawn.broken)
