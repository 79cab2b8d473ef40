"""What goes to MongoDB directly is what FiftyOne's own API would have stored, or would give."""

import fiftyone as fo
import pytest

from wastebench.datasets.store import mongo

BY_CHANCE = ("_id", "_rand", "_dataset_id", "created_at", "last_modified_at")


@pytest.fixture
def pair(database):
    """Two empty datasets: one for our functions, and one for FiftyOne's."""
    ours, theirs = fo.Dataset(media_type="image"), fo.Dataset(media_type="image")
    fields = {"truth": fo.EmbeddedDocumentField(fo.Classification), "note": fo.StringField()}
    mongo.declare(ours, fields)
    theirs.add_sample_field("truth", fo.EmbeddedDocumentField, fo.Classification)
    theirs.add_sample_field("note", fo.StringField)
    rows = [{"filepath": f"/{at}.jpg", "metadata.width": at, "note": "a"} for at in range(3)]
    mongo.insert(ours, [row | {"truth": mongo.classification(label="can")} for row in rows])
    for at in range(3):
        metadata, truth = fo.ImageMetadata(width=at, num_channels=3), fo.Classification(label="can")
        theirs.add_sample(fo.Sample(f"/{at}.jpg", metadata=metadata, note="a", truth=truth))
    yield ours, theirs
    ours.delete()
    theirs.delete()


def comparable(value):
    if isinstance(value, dict):
        return {key: comparable(one) for key, one in value.items() if key not in BY_CHANCE}
    return value


def documents(dataset):
    return [comparable(sample.to_dict(include_private=True)) for sample in dataset]


def test_declared_fields_and_inserted_samples(pair):
    ours, theirs = pair
    schemas = [{k: str(v) for k, v in one.get_field_schema(flat=True).items()} for one in pair]
    assert schemas[0] == schemas[1]
    assert documents(ours) == documents(theirs)
    assert len(ours.take(2, seed=1)) == 2
    assert ours.first().dataset_id == mongo.key_of(ours)


def test_updates_reach_loaded_samples_and_their_stamps(pair):
    ours, theirs = pair
    loaded, (first, second, _) = ours.first(), ours.values("id")
    count, total = mongo.stamp_totals(ours)
    changes = [(item, {"note": "b", "truth.label": "jar"}) for item in (first, second)]
    assert mongo.update(ours, changes, {second: {"note": "other"}}) == 1
    theirs.limit(1).set_values("note", ["b"])
    theirs.limit(1).set_values("truth.label", ["jar"])
    assert documents(ours) == documents(theirs)
    assert loaded.note == "b"
    assert mongo.stamp_totals(ours) > (count, total)
    assert loaded.last_modified_at > ours.last().last_modified_at


def test_reading(pair):
    _, theirs = pair
    paths = {"label": "truth.label", "width": "metadata.width", "none": "truth.confidence"}
    table = mongo.read(theirs, paths | {"stamp": mongo.STAMP_MILLISECONDS})
    assert [list(table.index), *(list(table[one]) for one in paths)] == list(
        theirs.values(["id", *paths.values()])
    )
    since = table["stamp"].max()
    theirs.skip(2).set_values("note", ["b"])
    assert list(mongo.read(theirs, paths, since).index) == [theirs.last().id]
    assert mongo.count_changed(theirs, since) == 1


def test_saved_views(pair):
    ours, theirs = pair
    ours.save_view("Mine", ours.limit(1))
    mongo.replace_views(ours, "ours", {"Old": ours.limit(2)})
    mongo.replace_views(ours, "ours", {"New view": ours.skip(1)})
    theirs.save_view("New view", theirs.skip(1), description="ours")
    assert ours.list_saved_views() == ["Mine", "New view"]
    assert ours.get_saved_view_info("New view") == theirs.get_saved_view_info("New view")
    assert ours.load_saved_view("New view").values("filepath") == ["/1.jpg", "/2.jpg"]
    assert mongo.other_view_slugs(ours, "ours") == {"mine"}


def test_naming_and_finding(pair, name):
    ours, _ = pair
    key = mongo.key_of(ours)
    mongo.name_and_keep(ours, name)
    assert fo.load_dataset(name, reload=True).persistent
    assert [str(found["_id"]) for found in mongo.find_datasets({"name": name})] == [key]
    clone = ours.clone()
    other = mongo.key_of(clone)
    clone.delete()
    assert mongo.exists(key) and not mongo.exists(other)
