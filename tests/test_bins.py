"""Bins of the user's own, from a table or a list, through to the figures."""

import json

import pytest

from helpers import MATERIALS, cli_here, edit, listing_of, stored, voc, write, write_images
from wastebench import WastebenchError
from wastebench.commands.train import with_bin_contents
from wastebench.datasets.items import images_of
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.taxonomy.bins import NO_HAZARDS_NOTE, in_bin_order
from wastebench.models.frozen.zero_shot import ZeroShot
from wastebench.runs.task import Task

GERMAN = "from,bin\nglass,Altglas\npaper,Blaue Tonne\nCardboard,blaue  tonne\nAkku,Sondermüll\n"


@pytest.fixture
def small(api, tmp_path, name):
    classes = ("paper", "cardboard", "trash", "glass")
    write_images(tmp_path / "in", *(f"{one}/{n}.jpg" for one in classes for n in (1, 2)))
    api.ingest(tmp_path / "in", name=name)
    return name


def bins_of(result):
    return {one.name: one.bin for one in result.classes}


def test_own_bins_replace_the_preset_and_name_what_they_leave(api, small, tmp_path):
    found = api.taxonomy(small, write(tmp_path / "bins.csv", GERMAN))
    blue = "Blaue Tonne"
    assert set(bins_of(found).values()) in (
        {blue, "Altglas", None},
        {"blaue tonne", "Altglas", None},
    )
    assert bins_of(found)["cardboard"] == bins_of(found)["paper"]
    assert found.no_bin == ["trash"] and NO_HAZARDS_NOTE in found.notes
    with pytest.raises(WastebenchError, match="No bin is known for trash"):
        api.train(small, level="major", model="spies:Coin")

    # A class that gets its first photo later has the bin that was waiting for it.
    edit(small, "trash/1.jpg", label="akku")
    found = api.taxonomy(small, hazardous="sondermüll", treatments={"ALTGLAS": "Recycling"})
    assert bins_of(found)["akku"] == "Sondermüll" and not found.notes
    uses = {one.name: (one.hazardous, one.treatment) for one in found.bins}
    assert (uses["Altglas"], uses["Sondermüll"]) == ((False, "recycling"), (True, None))
    assert not any(one.hazardous for one in api.taxonomy(small, hazardous=["none"]).bins)
    with pytest.raises(WastebenchError, match="no bin 'red'"):
        api.taxonomy(small, hazardous=["red"])

    found = api.taxonomy(small, reset=True)
    assert [one.name for one in found.bins] == ["recyclable", "other"]
    assert found.no_bin == ["akku"]


def test_usual_names_are_the_preset_unless_they_stand_among_others(api, small, tmp_path):
    usual = "from,bin\nglass,Dry\npaper,organic\n"
    found = bins_of(api.taxonomy(small, write(tmp_path / "1.csv", usual)))
    assert found == {
        "cardboard": "recyclable",
        "glass": "other",
        "paper": "kitchen",
        "trash": "other",
    }
    found = api.taxonomy(small, write(tmp_path / "2.csv", "from,bin\ncardboard,recylable\n"))
    assert bins_of(found) == {
        "cardboard": "recylable",
        "glass": "Dry",
        "paper": "organic",
        "trash": None,
    }
    assert "not as the preset's 'recyclable'" in found.notes[0]
    assert in_bin_order(["no bin", "b10", "other", "b2", "kitchen"]) == [
        *("kitchen", "other", "b2", "b10", "no bin")
    ]


def test_a_list_gives_bins_and_ingest_names_the_classes_without(api, tmp_path, name):
    write_images(tmp_path, *(f"{n}.jpg" for n in range(4)))
    rows = (
        "path,label,bin\n0.jpg,缶,資源ごみ\n1.jpg,布,燃えるごみ\n2.jpg,battery,n/a\n3.jpg,glass,\n"
    )
    write(tmp_path / "labels.csv", rows)
    output = cli_here("ingest", tmp_path, "--name", name)
    assert "4 classes (2 of them in 2 bins)" in output
    assert "No bin is known for battery, glass." in output
    assert bins_of(api.taxonomy(name))["缶"] == "資源ごみ"


def test_a_column_of_containers_is_a_field_and_one_of_bins_alone_is_both(tmp_path):
    write_images(tmp_path, *(f"{n}.jpg" for n in range(4)))
    rows = "path,label,bin\n0.jpg,can,A1\n1.jpg,can,A2\n2.jpg,jar,A1\n3.jpg,jar,A3\n"
    found = listing_of(write(tmp_path / "labels.csv", rows))
    assert (found.classes, found.bins) == ({"can", "jar"}, {})
    assert found.entries[0].fields == {"bin": "A1"} and "kept as a field" in found.notes[0]
    found = listing_of(write(tmp_path / "labels.csv", "path,bin\n0.jpg,bleu\n1.jpg,jaune\n"))
    assert found.bins == {"bleu": "bleu", "jaune": "jaune"}


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_own_bins_come_back_from_an_export(api, tmp_path, name, format):
    write_images(tmp_path / "in", "a.jpg")
    write(tmp_path / "in/a.xml", voc(("can", 1, 1, 30, 30), ("jar", 30, 10, 60, 40)))
    table = write(tmp_path / "bins.json", json.dumps({"jaune": ["can"], "vert": ["jar"]}))
    api.ingest(tmp_path / "in", name=name, taxonomy=table)
    api.export(name, tmp_path / "out", format=format)
    assert listing_of(tmp_path / "out").bins == {"can": "jaune", "jar": "vert"}


def test_figures_and_impact_follow_the_bins_or_say_what_they_lack(api, source, name, tmp_path):
    # The bin "glass" is not the class "glass"'s, so a bin's name must not be read as a class's.
    table = write(tmp_path / "bins.csv", "from,bin\nglass,red\nmetal,glass\npaper,glass\n")
    api.ingest(source, name=name, taxonomy=table)
    api.train(name, model="spies:Coin", level="major")
    result = api.evaluate(name)
    assert result.classes == result.slices.bins == ["glass", "red"]
    assert result.slices.right_bin.accuracy == result.accuracy
    assert NO_HAZARDS_NOTE in result.notes and result.slices.hazardous_bins is None
    answers = api.predict(name, source / "metal", into=f"{name}-new")
    assert all(one.major == one.label for one in answers)
    assert Store.open(f"{name}-new").state.bins.of("metal") == "glass"
    lacking = api.impact(name)
    assert not lacking.savings
    assert "No treatment is known for glass, red" in lacking.report.html.read_text()

    rows = "from,bin,hazardous,treatment\nglass,red,yes,\nmetal,glass,,recycling\n"
    api.taxonomy(name, write(table, rows))
    result, impact = api.evaluate(name), api.impact(name)
    red = result.per_class[1]
    assert result.slices.hazardous_count == red.count and NO_HAZARDS_NOTE not in result.notes
    assert sum(one.count for one in result.slices.hazardous_astray) == result.confusion[1][0]
    savings = {one.what: one.sorted_perfectly.value for one in impact.savings}
    assert savings["hazardous items diverted"] == pytest.approx(red.count * 0.2005)
    assert savings["greenhouse gas saved"] > 0
    assert Store.open(name).state.bins.hazardous == ["red"]


def test_zero_shot_knows_a_bin_by_its_classes(api, source, name, tmp_path):
    table = write(tmp_path / "bins.csv", "from,bin\nglass,A\nmetal,B\npaper,B\n")
    api.ingest(source, name=name, taxonomy=table)
    settings = with_bin_contents({"bin_contents": {}}, Task.of(Store.open(name), "major", None))
    assert settings == {"bin_contents": {"A": ["glass"], "B": ["metal", "paper"]}}
    by_bin, by_class = ZeroShot(["A", "B"], settings=settings), ZeroShot(MATERIALS)
    by_bin.read_names()
    by_class.restore(by_bin.state())
    images = images_of(stored(name)[:2])
    expected = by_class.probabilities(images)[:, 1:].sum(axis=1)
    assert by_bin.probabilities(images)[:, 1] == pytest.approx(expected)
