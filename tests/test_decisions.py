"""The log of decisions, and the `review` command."""

import json
import shutil

import fiftyone as fo
import fiftyone.utils.voc
import pytest
from PIL import Image, ImageEnhance

from helpers import cli, drawing, edit, encoded, resave, stored, voc, write
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder

SEEN = ["label", "tags", "excluded", "excluded_reason", "issues", "suggested_label", "split"]


def state(name):
    return stored(name)[SEEN].astype(str).sort_index()


@pytest.fixture
def relabelled(api, source, name):
    """A photo in the glass folder that a person says is metal."""
    api.ingest(source, name=name)
    api.review(name, ["glass/glass1.jpg"], "relabel", label="metal")
    return source / "glass/glass1.jpg"


def brighten_and_crop(photo):
    image = Image.open(photo)
    ImageEnhance.Brightness(image.crop((6, 4, *image.size))).enhance(1.15).save(photo, quality=90)


def move_and_resave_without_a_cache(photo):
    resave(photo, photo.parents[1] / "paper/other.png")
    shutil.rmtree(cache_folder("pixels"))


@pytest.mark.parametrize(
    ("change", "file"),
    [
        (lambda photo: photo.parent.rename(photo.parent.with_name("Glass")), "Glass/glass1.jpg"),
        (lambda photo: photo.parent.rename(photo.parent.with_name("jar")), "jar/glass1.jpg"),
        (lambda photo: photo.rename(photo.parents[1] / "paper/x.jpg"), "paper/x.jpg"),
        (resave, "glass/glass1.jpg"),
        (brighten_and_crop, "glass/glass1.jpg"),
        (move_and_resave_without_a_cache, "paper/other.png"),
    ],
)
def test_a_decision_follows_its_picture(
    api, relabelled, source, name, change, file, tmp_path, monkeypatch
):
    if change is move_and_resave_without_a_cache:
        shutil.copytree(cache_folder().with_name("data"), tmp_path / "home/data")
        monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
        cache_folder("pixels").mkdir(parents=True)
    change(relabelled)
    ingested = api.ingest(source, name=name)
    assert (ingested.added, ingested.missing) == (0, 0)
    assert stored(name).loc[file, ["label", "tags"]].tolist() == ["metal", ["relabelled"]]
    api.review(name, undo=True)
    assert stored(name).loc[file, ["label", "tags"]].tolist() == [file.split("/")[0], []]


def test_a_decision_follows_its_photo_to_another_source(api, relabelled, name, tmp_path):
    write(tmp_path / "second/paper/a.jpg", relabelled.read_bytes())
    relabelled.unlink()
    assert api.ingest(tmp_path / "second", name=name, add=True).added == 0
    assert stored(name).loc["paper/a.jpg", ["label", "source"]].tolist() == ["metal", "second"]


def test_a_decision_lapses_only_while_the_file_shows_another_picture(api, relabelled, source, name):
    def after(content):
        write(relabelled, content)
        api.ingest(source, name=name)
        (logged,) = api.review(name, list=True).decisions
        return *stored(name).loc["glass/glass1.jpg", ["label", "tags"]], logged.lapsed

    original = relabelled.read_bytes()
    assert after(original[:300]) == ("metal", ["relabelled"], False)
    assert after(encoded(drawing("glass", 800))) == ("glass", [], True)
    with pytest.raises(WastebenchError, match="no decision to take back"):
        api.review(name, undo=True)
    assert after(original) == ("metal", ["relabelled"], False)


def test_a_chosen_label_follows_its_class_and_returns_from_a_merger(api, relabelled, source, name):
    def label():
        return stored(name).loc["glass/glass1.jpg", "label"]

    api.taxonomy(name, write(source.parent / "to.csv", "from,to\nmetal,dry\npaper,dry\n"))
    assert label() == "dry"
    api.taxonomy(name, reset=True)
    assert label() == "metal"
    api.review(name, ["glass/glass1.jpg"], "relabel", label="paper")
    (source / "metal").rename(source / "can")
    api.ingest(source, name=name)
    api.review(name, undo=True)
    assert label() == "can"


def test_identical_files_are_decided_separately(api, source, name):
    for folder in ("glass", "metal"):
        shutil.copy(source / "paper/paper1.jpg", source / folder / "same.jpg")
    api.ingest(source, name=name)
    api.review(name, ["glass/same.jpg"], "set-aside")
    api.review(name, ["metal/same.jpg"], "relabel", label="wood")
    (source / "glass").rename(source / "verre")
    (source / "metal").rename(source / "acier")
    api.ingest(source, name=name)
    rows = stored(name).loc[["verre/same.jpg", "acier/same.jpg", "paper/paper1.jpg"]]
    assert rows["tags"].tolist() == [["set-aside"], ["relabelled"], []]
    assert rows["label"].tolist() == ["verre", "wood", "paper"]


def test_edits_in_fiftyone_enter_the_log_in_order_and_are_undone(api, source, name):
    api.ingest(source, name=name)
    states = [state(name)]
    for act in (
        lambda: edit(name, "metal/metal3.jpg", label="glass"),
        lambda: edit(name, "glass/glass3.jpg", excluded=True),
        lambda: api.review(name, ["metal/metal3.jpg"], "set-aside"),
        lambda: edit(name, "metal/metal3.jpg", tags=["set-aside", "keep"]),
    ):
        act()
        states.append(state(name))
    assert states[-1].loc["metal/metal3.jpg", "excluded"] == "False"
    logged = api.review(name, list=True).decisions
    assert [(one.decision, one.replaced, one.made_in) for one in logged] == [
        ("relabel", "metal", "FiftyOne"),
        ("set-aside", "glass", "FiftyOne"),
        ("set-aside", "glass, relabelled", "review"),
        ("keep", "glass, relabelled, set-aside", "FiftyOne"),
    ]
    for earlier in reversed(states[:-1]):
        api.review(name, undo=True)
        assert state(name).equals(earlier)


def test_an_undo_restores_the_queues_after_an_audit_and_on_a_conflict(api, cleaned):
    api.audit(cleaned)
    before, rows = state(cleaned), stored(cleaned)
    conflict = list(rows.index[rows["excluded_reason"] == "label_conflict"])
    strength = (1 - rows["label_score"][rows["issues"].map({"label"}.issubset)]).sort_values()
    made = api.review(cleaned, issue="label", above=strength.iloc[-2], decision="accept")
    assert [one.name for one in made.decisions] == list(strength.index[:-3:-1])
    api.review(cleaned, conflict[:1], "keep")
    with pytest.raises(WastebenchError, match="cannot all be kept"):
        api.review(cleaned, conflict[1:], "keep")
    api.audit(cleaned)
    api.clean(cleaned)
    assert api.review(cleaned, undo=3).decided == 3
    decided = [*conflict, *strength.index[-2:]]
    assert state(cleaned).loc[decided].equals(before.loc[decided])


def test_decisions_from_a_spreadsheet(api, source, name, tmp_path):
    api.ingest(source, name=name)
    before = state(name)
    rows = "Path;Decision;Label\r\nglass\\glass1.jpg;Set aside;\r\nglass2.jpg;relabel; METAL\r\n"
    rows += f"{source}/paper/paper1.jpg;keep;paper\r\nmetal/metal1.jpg;;\r\n"
    for more, message in [
        ("nothing.jpg;keep;", r"matches nothing\.jpg"),
        ("glass3.jpg;maybe;", r"'maybe' for glass3\.jpg"),
        ("glass3.jpg;relabel;", r"relabel glass/glass3\.jpg as"),
    ]:
        with pytest.raises(WastebenchError, match=message):
            api.review(name, write(tmp_path / "bad.csv", rows + more))
    assert state(name).equals(before)

    file = write(tmp_path / "decisions.csv", f"\ufeff{rows}")
    made = api.review(name, file).decisions
    assert [(one.name, one.decision, one.label) for one in made] == [
        ("glass/glass1.jpg", "set-aside", "glass"),
        ("glass/glass2.jpg", "relabel", "metal"),
        ("paper/paper1.jpg", "keep", "paper"),
    ]
    assert api.review(name, file).decisions == []
    (undone,) = json.loads(cli("review", name, "--undo", 1, "--json").stdout)["decisions"]
    assert (undone["number"], undone["name"]) == (3, "paper/paper1.jpg")
    assert api.review(name, undo=True).decided == 2
    assert state(name).equals(before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one of these"),
        ({"undo": True, "list": True}, "Give one of these"),
        ({"issue": "label"}, "Give a decision"),
        ({"issue": "odd", "decision": "keep"}, "no kind of issue"),
        ({"issue": "label", "decision": "keep", "above": 80}, "from 0 to 1"),
        ({"items": "keep"}, "Give a decision and its items"),
        ({"undo": 2}, "no decision to take back"),
    ],
)
def test_bad_requests_are_named(api, job, options, message):
    with pytest.raises(WastebenchError, match=message):
        api.review(job.dataset, **options)


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_a_box_that_is_set_aside_is_exported_as_one_to_ignore(api, tmp_path, name, format):
    write(tmp_path / "in/a.jpg", encoded(drawing("glass", 1)))
    write(tmp_path / "in/a.xml", voc(("can", 5, 5, 90, 90), ("jar", 100, 100, 200, 200), size=None))
    api.ingest(tmp_path / "in", name=name)
    with pytest.raises(WastebenchError, match="the box if the photo has several"):
        api.review(name, write(tmp_path / "d.csv", "path,decision\na.jpg,set-aside\n"))
    api.review(
        name, write(tmp_path / "d.csv", 'path,box,decision\na.jpg,"[5, 5, 90, 90]",set-aside')
    )
    folder = api.export(name, tmp_path / "out", format=format).path
    if format == "coco":
        content = json.loads((folder / "annotations/instances_all.json").read_text())
        marks = {one["bbox"][0]: one["iscrowd"] for one in content["annotations"]}
    else:
        boxes = fo.utils.voc.VOCAnnotation.from_xml(folder / "Annotations/a.xml").objects
        marks = {one.bndbox.xmin: int(one.attributes["difficult"]) for one in boxes}
    assert marks == {5: 1, 100: 0}
