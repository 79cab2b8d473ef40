"""A run's figures stay true, whatever becomes of its items."""

import os
import shutil

import fiftyone as fo
import pytest

from helpers import draw_into, drawing, edit, encoded, resave, stored, write
from spies import Meddler
from wastebench import WastebenchError, scores
from wastebench.datasets.curation.findings.label import DoubtfulLabel
from wastebench.datasets.taxonomy.renaming import destinations, renamings
from wastebench.runs import task

COIN = "spies:Coin"


@pytest.fixture
def first(api, source, name):
    """The figures of a run that is wrong on about half of its test items."""
    api.ingest(source, name=name)
    api.split(name, ratio="6:4")
    api.train(name, model=COIN)
    evaluation = api.evaluate(name)
    assert 0.2 < evaluation.accuracy < 0.8
    return evaluation


def held_out(name):
    rows = stored(name)
    return list(rows.index[rows["split"] == "test"])


def mistakes(name):
    wrong = fo.load_dataset(name, reload=True).load_saved_view("Errors: test items only")
    return dict(zip(*wrong.values(["name", "pred_coin.label"]), strict=True))


def move_to_answer(api, name, source):
    for file, answer in mistakes(name).items():
        (source / file).rename(source / answer / file.split("/")[1])


def delete_samples(api, name, source):
    dataset = fo.load_dataset(name)
    dataset.delete_samples(dataset.match({"name": {"$in": list(mistakes(name))}}))


def delete_files(api, name, source):
    for file in mistakes(name):
        (source / file).unlink()


def replace_files(api, name, source):
    for seed, file in enumerate(mistakes(name)):
        write(source / file, encoded(drawing(file.split("/")[0], 700 + seed)))


def set_aside(api, name, source):
    api.review(name, list(mistakes(name)), "set-aside")


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (move_to_answer, "relabelled"),
        (delete_samples, "deleted"),
        (delete_files, "missing"),
        (replace_files, "replaced"),
        (set_aside, "set_aside"),
    ],
)
def test_the_figure_as_trained_stands_when_the_mistakes_go(api, first, name, source, route, reason):
    route(api, name, source)
    if route is not delete_samples:
        api.ingest(source, name=name)
    later, wrong = api.evaluate(name), first.count - first.correct
    assert (later.accuracy, later.changes) == (1, {reason: wrong})
    assert later.as_trained == later.on_original_labels == first.as_trained
    assert later.as_trained.accuracy == first.accuracy
    assert f"As trained, it was right on {100 * first.accuracy:.1f}%" in later.notes[0]
    shown = fo.load_dataset(name, reload=True).load_evaluation_results("eval_coin", cache=False)
    assert shown.confusion_matrix().tolist() == later.confusion

    # A new run is also scored on the items as they first were.
    again = api.evaluate(name, run=api.train(name, model=COIN).run)
    assert again.on_original_labels.count >= first.count
    assert again.on_original_labels.accuracy < 1


def test_every_report_says_what_has_changed(api, first, name, source):
    api.train(name, model="spies:MeanColour")
    api.evaluate(name, run="Coin")
    delete_samples(api, name, source)
    pages = [
        api.report(name, run="Coin").markdown,
        api.compare(name).report.markdown,
        api.impact(name, run="Coin").report.markdown,
        api.robustness(name, run="Coin", sizes=True).report.markdown,
    ]
    for page in pages:
        text = page.read_text(encoding="utf-8")
        assert f"As trained, it was right on {100 * first.accuracy:.1f}%" in text
        assert f"{first.count - first.correct} deleted from the dataset" in text


def test_a_deleted_sample_returns_to_its_place_and_its_score(api, first, name, source):
    before = stored(name)["split"]
    delete_samples(api, name, source)
    api.ingest(source, name=name)
    api.audit(name)
    assert stored(name)["split"].sort_index().equals(before.sort_index())
    assert api.evaluate(name).confusion == first.confusion


def test_a_photo_that_is_saved_again_is_scored_and_counted(api, first, name, source):
    resave(source / held_out(name)[0])
    api.ingest(source, name=name)
    later = api.evaluate(name)
    assert (later.confusion, later.changes) == (first.confusion, {"resaved": 1})


@pytest.mark.parametrize("options", [{"seed": 5}, {"folds": 3}])
def test_the_original_items_are_scored_under_any_later_split(api, first, name, source, options):
    set_aside(api, name, source)
    api.split(name, **options)
    later = api.evaluate(name, run=api.train(name, model=COIN).run)
    assert later.on_original_labels.count > later.count
    assert later.on_original_labels.accuracy < later.accuracy


def by_table(text):
    return lambda api, name, source: api.taxonomy(name, write(source.parent / "to.csv", text))


def by_folder(api, name, source):
    (source / "glass").rename(source / "bottle")
    api.ingest(source, name=name)


def in_fiftyone(api, name, source):
    fo.load_dataset(name).map_labels("ground_truth", {"glass": "metal"}).save("ground_truth")


@pytest.mark.parametrize(
    ("route", "renamed"),
    [
        (by_table("from,to\nglass,metal\nmetal,glass\n"), {"glass": "metal", "metal": "glass"}),
        (by_table("from,to\nglass,hard\nmetal,hard\n"), {"glass": "hard", "metal": "hard"}),
        (by_folder, {"glass": "bottle"}),
        (in_fiftyone, {"glass": "metal"}),
    ],
)
def test_a_renaming_or_merging_is_scored_through(api, first, name, source, route, renamed):
    route(api, name, source)
    later, names = api.evaluate(name), [renamed.get(one, one) for one in first.classes]
    right = sum(
        count
        for truth, row in zip(names, first.confusion, strict=True)
        for answer, count in zip(names, row, strict=True)
        if truth == answer
    )
    assert (later.count, later.correct, later.renamed) == (first.count, right, renamed)
    assert (later.classes, later.changes) == (sorted(set(names)), {})
    assert later.as_trained == first.as_trained
    assert len(mistakes(name)) == later.count - right


def test_a_swap_is_told_from_a_relabelling_among_it():
    moves = destinations("aaaabbbbcccc", "bbbbaaabcccb")
    assert renamings(moves) == {"a": "b", "b": "a"}
    assert renamings(destinations("aaaab", "bbbab")) == {}


def test_a_photo_replaced_during_a_training_is_left_out_and_counted(api, first, name, source):
    def replace():
        write(source / held_out(name)[0], encoded(drawing("glass", 701)))
        api.ingest(source, name=name)

    Meddler.meanwhile.append(replace)
    later = api.evaluate(name, run=api.train(name, model="spies:Meddler").run)
    assert (later.count, later.changes) == (first.count - 1, {"replaced": 1})


def test_a_dataset_deleted_during_a_training_gives_one_message(api, first, name):
    Meddler.meanwhile.append(lambda: api.delete(name))
    with pytest.raises(WastebenchError, match="has just been deleted"):
        api.train(name, model="spies:Meddler")


def test_a_result_is_reused_only_under_the_same_code(api, source, name, monkeypatch):
    calls, judge = [], DoubtfulLabel.score
    monkeypatch.setattr(DoubtfulLabel, "score", lambda *given: calls.append(1) or judge(*given))
    api.run(source, name=name)
    assert api.run(source, name=name).train.reused
    assert len(calls) == 1
    job = api.run(source, name=name, force=True)
    assert (job.run, job.train.reused, len(calls)) == ("probe-2", False, 2)

    monkeypatch.setattr(task, "training_digest", lambda: "edited")
    monkeypatch.setattr(scores, "audit_digest", lambda: "edited")
    job = api.run(source, name=name, run="mine")
    assert (job.train.reused, len(calls)) == (False, 3)
    assert not api.train(name, run="mine", force=True).reused
    assert api.describe_dataset(name).runs == ["probe", "probe-2", "mine"]


def test_a_digest_follows_the_source_and_the_libraries(tmp_path, monkeypatch):
    import wastebench
    from wastebench.datasets import provenance

    monkeypatch.setattr(wastebench, "__path__", [str(tmp_path), *wastebench.__path__])
    write(tmp_path / "trial/__init__.py", "")
    digests = set()
    for text, release in [("a = 1", "1"), ("a = 1", "1"), ("a = 2", "1"), ("a = 2", "2")]:
        write(tmp_path / "trial/inner/model.py", text)
        monkeypatch.setattr(provenance, "version", lambda _, release=release: release)
        digests.add(provenance.code_digest.__wrapped__("trial", libraries=("torch",)))
    assert len(digests) == 3


def test_a_report_claims_no_more_than_the_record_shows(api, source, name):
    def method(**options):
        api.train(name, **options)
        return api.report(name).markdown.read_text(encoding="utf-8")

    claim = "Test items chose no setting"
    api.ingest(source, name=name)
    api.tune(name, trials=3)
    assert claim in method()
    assert claim not in method(settings={"ridge": 3})
    api.split(name, seed=1)
    text = method()
    assert claim not in text and "A tuning of this dataset may have seen" in text


def test_only_runs_that_differ_in_their_seed_alone_are_pooled(api, first, name):
    for seed, options in [(1, {}), (2, {"folds": 3})]:
        api.split(name, seed=seed, **options)
        api.train(name, model=COIN, seed=seed, run=f"seed{seed}")
    pooled = {one.run: one.over_seeds and one.over_seeds.count for one in api.compare(name).runs}
    assert pooled == {"Coin": 2, "seed1": 2, "seed2": None}


def test_a_field_that_a_user_copied_or_made_is_kept(api, first, name, tmp_path):
    dataset = fo.load_dataset(name, reload=True)
    dataset.clone_sample_field("pred_coin", "pred_backup")
    dataset.set_values("site", ["mine"] * len(dataset))
    dataset.set_values("heat_coin", [1.5] * len(dataset))
    with pytest.raises(WastebenchError, match="'heat_coin', which holds data of your own"):
        api.explain(name, [stored(name).loc[held_out(name)[0], "id"]])
    api.train(name, model="spies:MeanColour")
    api.delete(name, run="Coin")
    draw_into(tmp_path / "listed", "glass", [90])
    listed = write(tmp_path / "listed/l.csv", "path,label,site\nglass/glass90.jpg,glass,theirs\n")
    assert api.ingest(listed, name=name, add=True).fields == ["given_site"]
    dataset.reload()
    assert dataset.count("pred_backup") == first.count
    assert (dataset.distinct("site"), dataset.distinct("heat_coin")) == (["mine"], [1.5])


@pytest.mark.parametrize("is_opened_first", [True, False])
def test_a_clone_works_on_after_the_original_is_deleted(api, source, name, is_opened_first):
    shutil.move(source / "glass/glass1.jpg", source / "glass/glass1.png")  # It gets a display copy.
    first = api.run(source, name=name, model="spies:MeanColour").evaluation
    edit(name, "metal/metal1.jpg", tags=["keep"])
    clone = fo.load_dataset(name).clone(f"{name}-clone", persistent=True)
    if is_opened_first:
        api.review(clone.name, ["metal/metal2.jpg"], "keep")
        assert len(api.review(name, list=True).decisions) == 1
    api.delete(name)
    assert api.evaluate(clone.name).confusion == first.confusion
    assert api.predict(clone.name, source / "glass/glass2.jpg")[0].label
    assert len(api.review(clone.name, list=True).decisions) == 1 + is_opened_first
    assert all(map(os.path.exists, clone.values("filepath")))
