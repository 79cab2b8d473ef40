"""Close looks, slices of the results, and robustness."""

import shutil

import fiftyone as fo
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import spies
from helpers import drawing, edit, encoded, write
from wastebench import WastebenchError
from wastebench.datasets.balancing import sample_groups
from wastebench.datasets.pixels import Pixels
from wastebench.evaluation.robustness import EDITS, under
from wastebench.evaluation.understanding import heat_maps


def test_a_heat_map_peaks_on_what_decides_the_answer(tmp_path):
    picture = Image.new("RGB", (120, 120), "white")
    picture.paste("red", (84, 24, 96, 36))
    picture.save(tmp_path / "dot.png")
    model = spies.MeanColour(["blank", "red"])
    model.centres = np.array([[255, 255, 255], [255, 250, 250]])
    (heat,) = heat_maps(model, [Pixels().admit(tmp_path / "dot.png")], [1])
    assert heat[1, 4] == heat.max() == 1
    assert not heat[3:].any()
    assert not heat[:, :3].any()


def test_a_close_look_has_training_photos_of_both_classes_and_the_audits_doubt(
    api, cleaned, table, page
):
    api.train(cleaned)
    rows = table(cleaned)
    photo = rows.query(
        "split == 'test' and label == pred_probe == 'glass' and copy_group.isna()"
    ).index[0]
    edit(cleaned, photo, label="paper")
    api.audit(cleaned)
    page.goto(api.report(cleaned, confusion="paper:glass").html.as_uri())
    strip = page.locator("#close .strip").filter(has_text=photo)
    assert strip.locator("b").all_inner_texts() == [
        "paper → glass",
        "Why glass",
        "paper",
        "paper",
        "glass",
        "glass",
    ]
    _, doubt, *names = strip.locator("small").all_inner_texts()
    assert doubt == "The audit doubts its label, and suggests glass."
    assert set(rows.loc[names, "split"]) == {"train"}

    dataset = fo.load_dataset(cleaned, reload=True)
    (found,) = api.explain(cleaned, dataset.match({"name": photo}).values("id"))
    alike = dataset.select(found.like_its_class, ordered=True).values("name")
    assert alike[:2] == names[:2]
    api.delete(cleaned, run="probe")
    assert not fo.load_dataset(cleaned, reload=True).has_sample_field("heat_probe")


def test_hazardous_items_in_another_bin_are_called_out(api, tmp_path, name, table):
    folders = {"hazardous/cell": "metal", "recyclable/jar": "glass", "recyclable/sheet": "paper"}
    for folder, material in folders.items():
        for seed in range(10):
            small = drawing(material, seed).resize((100 + 20 * seed, 100))
            write(tmp_path / f"in/{folder}/{seed}.jpg", encoded(small))
    api.ingest(tmp_path / "in", name=name)
    api.split(name, folds=2)
    rows = table(name).query("~excluded")
    answers = (
        rows["label"]
        .replace("jar", "sheet")
        .mask(rows.index.isin(["cell/1.jpg", "cell/2.jpg"]), "jar")
    )
    confidence = np.where(answers == rows["label"], 0.95, 0.55)
    pd.DataFrame({"path": rows["path"], "prediction": answers, "confidence": confidence}).to_csv(
        tmp_path / "a.csv"
    )
    api.import_predictions(name, tmp_path / "a.csv")
    slices = api.evaluate(name).slices
    assert (slices.bins, slices.bin_confusion) == (["recyclable", "hazardous"], [[20, 0], [2, 8]])
    assert slices.right_bin.accuracy == 28 / 30
    assert np.array(slices.calibration) == pytest.approx(np.array([(0.55, 0, 12), (0.95, 1, 18)]))
    assert slices.coverage == [(0.6, 1, 0.95), (1, 0.6, 0.55)]
    sizes = slices.by["Photo size"]
    assert (next(iter(sizes)), sum(part.count for part in sizes.values())) == ("100 to 126 px", 30)
    assert next(iter(sizes.values())).accuracy == 0.5
    warning = "2 of 10 hazardous items went to another bin: 2 cell to recyclable."
    report = api.report(name)
    assert warning in report.markdown.read_text("utf-8")
    assert warning in report.html.read_text("utf-8")


@pytest.mark.parametrize("condition", EDITS)
def test_an_edit_changes_a_photo_the_same_way_every_time(examples, condition):
    images = examples[1].images[:2]
    first, again = (Pixels().load(under(condition, some)[0]) for some in (images, images[:1]))
    assert np.array_equal(first, again)
    assert first.shape == Pixels().load(images[0]).shape
    assert not np.array_equal(first, Pixels().load(images[0]))


def test_smaller_training_sets_are_nested_and_keep_groups_and_classes():
    groups = np.random.default_rng(0).integers(0, 90, 300)
    labels = np.minimum(groups // 2, 2)
    small, large = (sample_groups(labels, groups, share, 0) for share in (0.1, 0.5))
    assert set(labels[small]) == {0, 1, 2}
    assert large[small].all()
    assert not set(groups[large]) & set(groups[~large])


@pytest.mark.parametrize("split", [{}, {"folds": 3}])
def test_robustness_is_measured_on_items_that_the_model_never_saw(api, cleaned, table, split):
    api.split(cleaned, **split)
    api.train(cleaned, model="spies:Spy")
    rows = table(cleaned)
    tested = rows[rows["split"].isin(["test", "fold1"])]
    spies.Spy.fitted.clear()
    found = api.robustness(cleaned, sizes=True, edits=True)
    by_name = {one.name: one for one in found.conditions}
    stored = (tested["pred_Spy"] == tested["label"]).mean()
    assert by_name["original"].accuracy == found.sizes[-1].accuracy == stored
    # A mean colour cannot see a flip or a shuffle.
    assert by_name["flipped"].change == by_name["4×4 shuffled"].change == 0
    assert not any(
        (model.train | model.validation) & {*tested["path"]} for model in spies.Spy.fitted
    )
    assert found.sizes[0].train_count < found.sizes[-1].train_count / 3
    # The run's own items are used, whatever the split is now.
    api.split(cleaned, seed=4)
    assert api.robustness(cleaned, sizes=True).sizes == found.sizes
    dataset = fo.load_dataset(cleaned)
    dataset.delete_samples(dataset.match({"filepath": {"$in": [*spies.Spy.fitted[-1].train]}}))
    with pytest.raises(WastebenchError, match="have changed"):
        api.robustness(cleaned, sizes=True)


def test_shuffling_hurts_the_default_model_far_more_than_a_flip(api, job):
    changes = {one.name: one for one in api.robustness(job.dataset).conditions}
    assert changes["4×4 shuffled"].change_interval[0] < -0.4 < changes["flipped"].change


def test_a_run_is_scored_on_another_dataset_without_the_shared_photos(
    api, job, drawn, tmp_path, name
):
    for folder, material in (("玻璃", "glass"), ("Paper", "paper"), ("易拉罐", "plastic")):
        for seed in range(8):
            write(
                tmp_path / f"in/{folder}/{seed}.jpg", encoded(drawing(material, f"{folder}{seed}"))
            )
    known = sorted((drawn.folder / "glass").glob("glass1?.jpg"))[:2]
    shutil.copy(known[0], tmp_path / "in/玻璃/same.jpg")
    Image.open(known[1]).reduce(2).save(tmp_path / "in/玻璃/smaller.jpg")
    api.ingest(tmp_path / "in", name=name)
    (found,) = api.robustness(job.dataset, on=name).transfers
    assert (found.matched, found.unmatched) == ({"Paper": "paper", "玻璃": "glass"}, ["易拉罐"])
    assert found.shared >= 2
    assert found.by_bin.count == 26 - found.shared > found.by_class.count
    assert found.by_class.accuracy > 0.8
