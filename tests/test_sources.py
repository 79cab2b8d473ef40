"""Adding a source to a dataset, removing it, and adding it back."""

import shutil

import fiftyone as fo
import pytest

from helpers import MATERIALS, cli_here, draw_into, edit, sample, stored, write
from wastebench import WastebenchError

QUICK = "spies:MeanColour"
_STANDING = ["label", "tags", "split", "excluded_reason"]


@pytest.fixture
def site(api, source, name, tmp_path):
    """A second source, added to `name`. It has a copy of each of the first one's glass photos."""
    for material in MATERIALS:
        draw_into(tmp_path / "site", material, range(200, 208))
    for number in range(14):
        shutil.copy(source / f"glass/glass{number}.jpg", tmp_path / f"site/glass/copy{number}.jpg")
    api.ingest(source, name=name)
    api.clean(name)
    api.split(name, ratio="5:5")
    api.ingest(tmp_path / "site", name=name, add=True)
    api.clean(name)
    return tmp_path / "site"


def test_a_source_leaves_and_returns_with_its_decisions_and_places(api, source, site, name):
    api.review(name, ["metal/metal1.jpg"], "relabel", label="paper")
    api.review(name, ["paper/paper2.jpg"], "set-aside")
    fo.load_dataset(name).add_sample_field("remark", fo.StringField)
    edit(name, "paper/paper3.jpg", remark="torn", tags=["mine"])
    api.train(name, model=QUICK)
    before, first = stored(name), api.evaluate(name)
    is_leaving = before["source"] == "source"
    tested = before[is_leaving & (before["split"] == "test")]

    output = cli_here("delete", name, "--source", source, "--yes")
    assert "its 42 items" in output and "14 items that it had" in output and "on 2 items" in output
    left, later = stored(name), api.evaluate(name)
    assert len(fo.load_dataset(name)) == len(left) == 38 and left["copy_group"].isna().all()
    assert api.describe_dataset(name).sources == [str(site)]
    assert not api.review(name, list=True).decisions
    # Each copy stands where its keeper stood, and no other item has moved.
    keepers = left.index.str.replace("copy", "glass")
    assert left["split"].tolist() == before["split"][keepers].tolist()
    assert later.as_trained == first.as_trained
    assert later.changes == {"source_removed": (tested["label"] != "glass").sum()}
    # A later run is scored on the test items that left, too.
    api.train(name, model=QUICK, run="second")
    assert api.evaluate(name).on_original_labels.count >= first.count

    api.taxonomy(name, write(site.parent / "to.csv", "from,to\npaper,fibre\n"))
    moved = shutil.move(source, site.parent / "moved")
    again = api.ingest(moved, name=name, add=True)
    assert again.added == 42 and "decisions on 2 items" in again.notes[0]
    api.clean(name)
    expected = before[_STANDING].assign(label=before["label"].replace("paper", "fibre"))
    assert stored(name).loc[before.index, _STANDING].astype(str).equals(expected.astype(str))
    assert sample(name, "paper/paper3.jpg").remark == "torn"
    assert not api.evaluate(name, run="MeanColour").changes
    assert len(api.review(name, undo=2).decisions) == 2
    assert stored(name).loc["metal/metal1.jpg", "label"] == "metal"


def test_a_test_item_that_repeats_a_removed_training_item_stays_out(api, site, name):
    api.train(name, model=QUICK)
    rows = stored(name)
    learnt = rows[(rows["source"] == "site") & (rows["split"] == "train")].iloc[0]
    tested = rows[(rows["label"] == "metal") & (rows["split"] == "test")].query("source != 'site'")
    join_groups(name, tested["id"].iloc[0], learnt["shot_group"])
    api.delete(name, source="site")
    assert api.evaluate(name).changes["repeats_training"] == 1

    with pytest.raises(WastebenchError, match="no source 'site'; choose from source"):
        api.delete(name, source="site")
    with pytest.raises(WastebenchError, match="only source"):
        api.delete(name, source="source")


def join_groups(name, item, group):
    """As an audit does when a new photo links two objects."""
    from wastebench.datasets.store.dataset import Store

    store = Store.open(name)
    with store.editing():
        row = store.items().loc[[item]]
        store.write(row, row.assign(shot_group=group))


def test_unlabelled_items_follow_the_latest_run(api, source, name, tmp_path):
    for material in MATERIALS:
        draw_into(tmp_path, material, range(300, 304), folder="belt")
    api.ingest(source, name=name)
    api.train(name, model=QUICK, run="all")
    api.ingest(tmp_path / "belt", name=name, add=True, format="flat")

    def suggested():
        return stored(name).query("source == 'belt'")["suggested_label"].to_dict()

    def answers(run):
        return {one.path.name: one.label for one in api.predict(name, tmp_path / "belt", run=run)}

    first = suggested()
    assert first == answers("all") and "glass" in first.values()
    api.train(name, model=QUICK, run="two", classes=["metal", "paper"])
    assert suggested() == answers("two")
    api.delete(name, run="two")
    assert suggested() == first

    # A label from the source is not doubted for what was suggested before it.
    (tmp_path / "belt/paper").mkdir()
    (tmp_path / "belt/glass300.jpg").rename(tmp_path / "belt/paper/glass300.jpg")
    api.ingest(tmp_path / "belt", name=name, format="folders")
    api.delete(name, run="all")
    assert set(suggested().values()) == {None}
