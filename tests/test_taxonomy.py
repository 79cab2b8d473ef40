import pytest

from helpers import edit, write, write_images, write_workbook
from wastebench import WastebenchError
from wastebench.datasets.taxonomy.names import bin_named
from wastebench.datasets.taxonomy.published import DATASETS, published_classes
from wastebench.datasets.taxonomy.rules import Rule
from wastebench.datasets.taxonomy.tables import load_table

TABLE = "from,to,bin,drop\npaper,fibre,,\nCardboard,fibre,,\ntrash,,,yes\nglass,,other,\nwood,x,,\n"


@pytest.fixture
def source(tmp_path):
    classes = ("paper", "cardboard", "trash", "glass")
    return write_images(tmp_path / "in", *(f"{name}/{n}.jpg" for name in classes for n in (1, 2)))


def summary(result):
    return {it.name: (it.bin, it.items - it.dropped) for it in result.classes}


def test_the_bins_usual_names():
    for bin, names in {
        "kitchen": ["Kitchen waste", "wet", "厨余垃圾", "湿垃圾", "food_waste"],
        "other": ["other", "Dry Garbage", "其他垃圾", "其它垃圾", "干垃圾"],
        "recyclable": ["可回收物", "可回收垃圾", "Recyclables"],
        "hazardous": ["有害垃圾", "harmful"],
        None: ["trash", "glass", "干电池"],
    }.items():
        assert {bin_named(name) for name in names} == {bin}


def test_the_published_tables_are_whole_and_translate_one_to_one():
    assert [len(published_classes(dataset)) for dataset in DATASETS] == [6, 43, 44]
    rows = {(c.english, c.chinese, c.bin) for name in DATASETS for c in published_classes(name)}
    assert len(rows) == len({row[0] for row in rows}) == len({row[1] for row in rows})


@pytest.mark.parametrize("when", ["at ingest", "later"])
def test_rename_merge_and_drop(api, source, name, tmp_path, table, when):
    rules = write(tmp_path / "table.csv", TABLE)
    if when == "later":
        api.ingest(source, name=name)
        notes = api.taxonomy(name, rules).notes
    else:
        notes = api.ingest(source, name=name, taxonomy=rules).notes
    assert "wood" in notes[0]
    api.ingest(write_images(source, "paper/3.jpg"), name=name)
    expected = {"fibre": ("recyclable", 5), "glass": ("other", 2), "trash": ("other", 0)}
    assert summary(api.taxonomy(name)) == expected
    assert table(name).loc["trash/1.jpg", "excluded_reason"] == "dropped"
    assert summary(api.taxonomy(name, reset=True)) == {
        "cardboard": ("recyclable", 2),
        "glass": ("recyclable", 2),
        "paper": ("recyclable", 3),
        "trash": ("other", 2),
    }


def test_a_table_in_a_workbook(tmp_path):
    rows = [["Our classes"], [], ["From", "To", "Drop"], [7, "glass", None], ["people", None, True]]
    path = write_workbook(tmp_path / "table.xlsx", Notes=[["Ask first."]], Classes=rows)
    assert load_table(path) == [Rule("7", "glass"), Rule("people", drop=True)]
    with pytest.raises(WastebenchError, match="not a whole workbook"):
        load_table(write(path, path.read_bytes()[:200]))


def test_a_persons_label_follows_its_class(api, source, name, table, tmp_path):
    api.ingest(source, name=name)
    edit(name, "glass/1.jpg", label="paper")
    edit(name, "glass/2.jpg", label="jar")
    api.taxonomy(name, "chinese")
    api.taxonomy(name, write(tmp_path / "more.json", '{"纸": "纸张", "jar": "可回收物/罐"}'))
    api.ingest(source, name=name)
    rows = table(name).loc[["glass/1.jpg", "glass/2.jpg"], ["label", "major", "original_label"]]
    assert rows.to_numpy().tolist() == [
        ["纸张", "recyclable", "玻璃"],
        ["罐", "recyclable", "玻璃"],
    ]


def test_numbered_folders_take_a_published_table(api, tmp_path, name):
    api.ingest(write_images(tmp_path, "0/a.jpg", "37/a.jpg"), name=name, taxonomy="huawei-2019")
    assert summary(api.taxonomy(name, "english")) == {
        "disposable food box": ("other", 1),
        "dry battery": ("hazardous", 1),
    }


def test_a_translation_names_what_it_left(api, tmp_path, name):
    write_images(tmp_path, "蛋壳/a.jpg", "篮球/a.jpg")
    found = api.ingest(tmp_path, name=name, taxonomy="english")
    assert set(found.classes) == {"eggshell", "篮球"}
    assert found.notes[0].startswith("'english' has no name for 篮球.")


def test_a_bad_table_changes_nothing(api, source, name, tmp_path):
    api.ingest(source, name=name)
    before = api.taxonomy(name)
    for content, message in [
        ("from,to\nwood,x", "none of the classes"),
        ("from,bin,treatment\nglass,blue,melting", "'melting'"),
        ("from,bin,hazardous\nglass,blue,yes\npaper,Blue,no", "differ in hazardous"),
        ("from,bin,hazardous\nglass,,yes", "has no bin"),
        ("from,bin\nglass,jars, bottles", "more cells"),
        ("from,drop\nglass,perhaps", "yes or no"),
        ("from,to\nglass,a\nglass,b", "two different rules"),
        ("from,to\nglass,mixed\ntrash,mixed", "several bins"),
        ("", "no rules"),
        ("Klasse;Tonne\nglass;Altglas", "the header from"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.taxonomy(name, write(tmp_path / "bad.csv", content))
    assert api.taxonomy(name) == before
