"""Random lives of a dataset on a real store. `--lives 30` is the thorough run."""

import itertools
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import fiftyone as fo
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from helpers import MATERIALS, draw_into, edit, resave, stored, write
from wastebench import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import current_items
from wastebench.datasets.store.predictions import find_run
from wastebench.evaluation.changes import LEFT_OUT
from wastebench.evaluation.formats import percent
from wastebench.evaluation.scoring import score
from wastebench.runs.results import reconciled

ANY = st.integers(0, 999)
SPLITS = [{"seed": 1}, {"seed": 2}, {"ratio": "6:4"}, {"folds": 3}, {"ratio": "5:2:3"}]
_numbers = itertools.count()


@dataclass(eq=False)
class Photo:
    """A file, and what the person has decided on it: a label and a verdict after each decision."""

    decided: list = field(default_factory=lambda: [{"label": None, "verdict": None}])


class Life(RuleBasedStateMachine):
    api = None

    def __init__(self):
        super().__init__()
        self.name, self.root = f"life{next(_numbers)}", Path(tempfile.mkdtemp()).resolve()
        self.source, self.seeds = self.root / "photos", itertools.count(6)
        for material in MATERIALS:
            draw_into(self.source, material, range(6))
        self.photos = {self.key(path): Photo() for path in sorted(self.source.glob("*/*"))}
        self.log, self.runs, self.is_reshuffled = [], {}, False
        self.has_site = False
        self.api.ingest(self.source, name=self.name)
        self.before = stored(self.name)
        self.train()

    def teardown(self):
        self.api.delete(self.name)
        shutil.rmtree(self.root)

    def key(self, path):
        return path.relative_to(self.source).as_posix()

    def choose(self, number, among=None):
        among = sorted(self.photos if among is None else among)
        return among[number % len(among)]

    def everything(self):
        rows = stored(self.name)
        return rows[~rows["missing"]]

    def present(self):
        return self.everything().query("source == 'photos'")

    def folder(self, number):
        return self.source / self.choose(number, {file.split("/")[0] for file in self.photos})

    def new_photo(self, folder):
        seed = next(self.seeds)
        draw_into(self.root, material := MATERIALS[seed % 3], [seed], folder="new")
        return (self.root / f"new/{material}{seed}.jpg").rename(folder / f"{material}{seed}.jpg")

    def forget(self, photo):
        self.log = [one for one in self.log if one is not photo]
        del photo.decided[1:]

    def following_classes(self, act):
        """A chosen label may go wherever the source's photos of its class have gone."""
        before = self.everything().set_index("id")["original_label"]
        act()
        after = self.everything().set_index("id")["original_label"].reindex(before.index)
        for step in (step for photo in self.photos.values() for step in photo.decided):
            for label in list(step["label"] or ()):
                went = set(after[before == label].dropna())
                if label not in went:
                    is_clear = len(went) == 1 and (before == label).sum() > 2
                    step["label"] = (step["label"] - {label} if is_clear else step["label"]) | went

    @rule()
    def ingest(self):
        self.following_classes(lambda: self.api.ingest(self.source, name=self.name))

    @rule(where=ANY, count=st.integers(1, 4))
    def add(self, where, count):
        for _ in range(count):
            self.photos[self.key(self.new_photo(self.folder(where)))] = Photo()
        self.ingest()

    @rule(which=ANY, where=ANY)
    def add_a_copy(self, which, where):
        copy = self.folder(where) / f"copy{next(self.seeds)}.jpg"
        self.photos[self.key(shutil.copy(self.source / self.choose(which), copy))] = Photo()
        self.ingest()

    @rule(which=ANY, only_case=st.booleans())
    def rename_a_folder(self, which, only_case):
        old = self.folder(which).name
        new = old.swapcase() if only_case else f"kind{next(self.seeds)}"
        (self.source / old).rename(self.source / new)
        self.photos = {
            file.replace(f"{old}/", f"{new}/") if file.startswith(f"{old}/") else file: photo
            for file, photo in self.photos.items()
        }
        self.ingest()

    @rule(which=ANY, where=ANY)
    def move(self, which, where):
        file = self.choose(which)
        moved = (self.source / file).rename(self.folder(where) / file.split("/")[1])
        self.photos[self.key(moved)] = self.photos.pop(file)
        self.ingest()

    @rule(which=ANY)
    def save_again(self, which):
        resave(self.source / self.choose(which))
        self.ingest()

    @rule(which=ANY)
    def replace(self, which):
        self.new_photo(self.root).replace(self.source / self.choose(which))
        self.forget(self.photos[self.choose(which)])
        self.ingest()

    @precondition(lambda self: len(self.photos) > 12)
    @rule(which=ANY)
    def delete_a_file(self, which):
        file = self.choose(which)
        # Its decisions wait for it, and stay in the log.
        (self.source / file).unlink()
        del self.photos[file]
        self.ingest()

    @rule(which=ANY, is_ingested_again=st.booleans())
    def delete_a_sample(self, which, is_ingested_again):
        file = self.choose(which)
        fo.load_dataset(self.name).delete_samples(self.present().loc[file, "id"])
        self.forget(self.photos[file])
        if not is_ingested_again and len(self.photos) > 12:
            (self.source / file).unlink()
            del self.photos[file]
        self.ingest()

    @rule(
        which=ANY,
        how=st.sampled_from(["keep", "set-aside", "relabel"]),
        to=ANY,
        in_app=st.booleans(),
    )
    def review(self, which, how, to, in_app):
        rows, file = self.present(), self.choose(which)
        photo, row = self.photos[file], rows.loc[file]
        label = self.choose(
            to, {*rows["label"], "wood"} - {row["label"], row["original_label"]} or ["oak"]
        )
        step = photo.decided[-1] | ({"label": {label}} if how == "relabel" else {"verdict": how})
        if step == photo.decided[-1]:
            return
        if in_app:
            change = {"label": label} if how == "relabel" else {"tags": [*row["tags"], how]}
            edit(self.name, row["id"], **change)
        else:
            try:
                self.api.review(
                    self.name, [row["id"]], how, label=label if how == "relabel" else None
                )
            except WastebenchError as error:
                assert "cannot all be kept" in str(error)
                return
        photo.decided.append(step)
        self.log.append(photo)

    @precondition(lambda self: self.log)
    @rule()
    def undo(self):
        self.api.review(self.name, undo=1)
        self.log.pop().decided.pop()

    @rule(first=ANY, second=ANY, how=st.sampled_from(["merge", "swap", "rename"]))
    def taxonomy(self, first, second, how):
        classes = set(self.present()["original_label"])
        one = self.choose(first, classes)
        other = self.choose(second, classes - {one} or ["rest"])
        rows = {
            "merge": f"{one},{other}" if len(classes) > 2 else f"{one},{one}s",
            "swap": f"{one},{other}\n{other},{one}",
            "rename": f"{one},class{next(self.seeds)}",
        }
        table = write(self.root / "to.csv", f"from,to\n{rows[how]}\n")
        try:
            self.following_classes(lambda: self.api.taxonomy(self.name, table))
        except WastebenchError as error:
            assert how == "merge" and "several bins" in str(error)

    @rule(first=ANY, hazardous=st.booleans())
    def give_a_bin(self, first, hazardous):
        label = self.choose(first, set(self.present()["label"]))
        rows = f"from,bin,hazardous\n{label},bin {first % 3},{hazardous}\n"
        try:
            self.api.taxonomy(self.name, write(self.root / "bins.csv", rows))
        except WastebenchError as error:
            assert "several bins" in str(error)
            return
        assert set(self.present().query("label == @label")["major"]) == {f"bin {first % 3}"}

    @precondition(lambda self: not self.has_site)
    @rule(which=ANY, is_labelled=st.booleans())
    def add_a_source(self, which, is_labelled):
        """The same one each time, with a further copy of one of the first source's photos."""
        site, seed = self.root / "site", next(self.seeds)
        draw_into(site, "glass", range(900, 903))
        draw_into(site, "metal", range(900, 903))
        shutil.copy(self.source / self.choose(which), site / f"glass/twin{seed}.jpg")
        format = "folders" if is_labelled else "flat"
        self.following_classes(
            lambda: self.api.ingest(site, name=self.name, add=True, format=format)
        )
        self.has_site = True
        rows = self.everything()
        assert rows["suggested_label"][rows["label"].isna()].notna().all()

    @precondition(lambda self: self.has_site)
    @rule()
    def remove_a_source(self):
        self.following_classes(lambda: self.api.delete(self.name, source="site"))
        self.has_site = False
        assert set(stored(self.name)["source"]) == {"photos"}

    @precondition(lambda self: self.has_site)
    @rule()
    def leave_and_return(self):
        def act():
            self.api.delete(self.name, source="photos")
            self.api.ingest(self.source, name=self.name, add=True)
            self.api.clean(self.name)

        # The decisions on a file that had gone wait on, outside the dataset.
        self.log = [photo for photo in self.log if photo in self.photos.values()]
        self.api.clean(self.name)
        self.no_group_spans_parts_and_no_old_item_moves()
        self.following_classes(act)

    @rule(options=st.sampled_from(SPLITS))
    def split(self, options):
        with suppress(WastebenchError):  # Too few groups may be left.
            self.api.split(self.name, **options)
            self.is_reshuffled = True

    @rule()
    def train(self):
        self.api.clean(self.name)
        try:
            run = self.api.train(self.name, model="spies:Coin").run
        except WastebenchError as error:
            assert "two classes" in str(error) or "no items to test" in str(error)
            return
        rows = self.everything().dropna(subset="split")
        if run not in self.runs:
            self.runs[run] = self.api.evaluate(self.name, run=run), rows.set_index("id")
        # Each run is checked at every step, so only the first and the latest are kept.
        for old in list(self.runs)[1:-1]:
            self.api.delete(self.name, run=old)
            del self.runs[old]

    @invariant()
    def no_decision_is_lost(self):
        rows = self.present()
        assert sorted(rows.index) == sorted(self.photos)
        for file, photo in self.photos.items():
            row, step = rows.loc[file], photo.decided[-1]
            assert row["label"] in (step["label"] or {row["original_label"]}), file
            assert {"keep", "set-aside"} & set(row["tags"]) == {step["verdict"]} - {None}, file
            assert row["excluded"] or step["verdict"] != "set-aside"
        listed = self.api.review(self.name, list=True).decisions
        assert sum(not one.lapsed for one in listed) == len(self.log)

    @invariant()
    def no_group_spans_parts_and_no_old_item_moves(self):
        rows = self.everything()
        for column in ("split_group", "shot_group", "copy_group", "content_hash"):
            assert rows.groupby(column)["split"].nunique().le(1).all()
        now, then = rows.set_index("id"), self.before.set_index("id").reindex(rows["id"])
        if not self.is_reshuffled:
            is_old = (now["picture"] == then["picture"]) & then["split_group"].notna()
            linked = now["split_group"][~is_old & now["split_group"].notna()]
            was_placed = is_old & then["split"].notna() & ~now["split_group"].isin(linked)
            is_in_use = now["excluded_reason"].isna()
            assert now["split"][was_placed & is_in_use].equals(
                then["split"][was_placed & is_in_use]
            )
        self.before, self.is_reshuffled = rows, False

    @invariant()
    def every_run_keeps_its_figure_and_counts_each_change(self):
        store = Store.open(self.name)
        items = current_items(store)
        for run, (first, placed) in self.runs.items():
            found = reconciled(store, find_run(store, run), items)
            scored = found.items[found.items["shown_as"] == "test"]
            for _, item in scored.iterrows():
                learnt = placed[placed["split"] != item["part"]]
                assert item["picture"] not in set(learnt["picture"])
                assert item["content_hash"] not in set(learnt["content_hash"])
            try:
                later = score(self.name, found, {})
            except WastebenchError as error:
                assert scored.empty and percent(first.accuracy) in str(error)
                continue
            assert later.as_trained == first.as_trained
            left_out = sum(later.changes.get(why, 0) for why in LEFT_OUT)
            assert later.count + left_out - later.changes.get("brought_back", 0) == first.count
            assert later.correct == (scored["label"] == scored["predicted"]).sum()
            if not (later.renamed or later.changes):
                assert later.confusion == first.confusion
            if later.changes.keys() - {"resaved", "repeats_training"}:
                assert later.on_original_labels


def test_figures_places_and_decisions_outlast_any_life(api, request):
    Life.api, lives = api, request.config.option.lives
    run_state_machine_as_test(
        Life,
        settings=settings(
            max_examples=lives,
            stateful_step_count=30 if lives > 2 else 12,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
