"""What every way of making a run shares: its items, its record, and writing it back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wastebench.datasets import originals, picks
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.items import counts, plain
from wastebench.datasets.pixels import ImageRef, image_refs, rescued
from wastebench.datasets.records import (
    Record,
    learnt_from,
    record_fingerprint,
    site_mask,
    vocabulary,
)
from wastebench.datasets.runs import IMPORTED, TESTED, Run
from wastebench.datasets.splits.plan import TRAIN, SplitPlan
from wastebench.datasets.store import predictions
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.names import free_name
from wastebench.datasets.store.picks import picked_pictures
from wastebench.models.contract import Examples
from wastebench.models.provenance import training_digest
from wastebench.models.saving import WEIGHTS_FILE, load_familiarity
from wastebench.models.training import tested_items
from wastebench.runs.choice import MAX_NAME_LENGTH
from wastebench.runs.results import publish
from wastebench.runs.suggestions import update_suggestions
from wastebench.splits import ensure_split

_LIBRARIES = ("wastebench", "fiftyone", "torch", "timm", "numpy", "scipy", "pillow")
_MAKING = (
    *("model", "description", "settings", "level", "classes", "subset", "seed", "split"),
    *("fingerprint", "versions", "code", "detail"),
)


@dataclass(frozen=True)
class Task:
    """The items that a run is about, in an order that does not depend on the database."""

    store: Store
    plan: SplitPlan
    rows: pd.DataFrame
    """Its record's rows, but for their roles. Each also has its `image`."""
    level: str
    classes: list[str]
    subset: bool
    originals: pd.DataFrame
    lost: int
    """Original test items whose pictures are nowhere to be had."""

    @classmethod
    def of(cls, store: Store, level: str, classes: Sequence[str] | None) -> "Task":
        """Makes the default split if there is none."""
        with store.editing():
            ensure_split(store)
            items, plan, deal = store.items(), store.state.split, store.state.deal
            seen = originals.updated(predictions.read_originals(store), items, deal)
        assert plan is not None
        placed = items[items["split"].notna()]
        names = vocabulary(placed, level, classes)
        rows = seen
        if level == "major":
            labels = ("label", "given", "original")
            rows = seen.assign(**{one: seen[one].map(store.bins(seen[one])) for one in labels})
        is_placed = rows["state"].isna() & rows["item"].isin(placed.index)
        used = rows[is_placed & rows["label"].isin(names)].assign(in_use=True)
        used["image"] = image_refs(used["path"].tolist(), used["content_hash"].tolist())

        # Test items that people took out are predicted too, for the figure on the original ones.
        out = originals.taken_out(rows, used, plan)
        out = out[~out["picture"].isin(picked_pictures(store, TRAIN))]
        out = out.assign(label=out["original"], in_use=False)[out["original"].isin(names)]
        rows = pd.concat([used, out])
        out = rows[tested_items(rows["part"].to_numpy(str), rows["in_use"].to_numpy(bool))]
        out = out[~out["in_use"].astype(bool)]
        images = list(map(rescued, image_refs(out["path"], out["content_hash"])))
        out = out.assign(image=pd.Series(images, out.index, object)).dropna(subset="image")
        rows = pd.concat([used, out]).astype({"in_use": bool}).sort_values(["content_hash", "name"])
        rows["on_site"] = rows["item"].isin(items.index[picks.on_site(items)])
        rows = rows.drop(columns=["deal", "state", "tested"]).reset_index(drop=True)
        return cls(store, plan, rows, level, names, classes is not None, seen, images.count(None))

    @cached_property
    def examples(self) -> Examples:
        images: list[ImageRef] = self.rows["image"].tolist()
        labels = pd.Index(self.classes).get_indexer(self.rows["label"])
        return Examples(images, labels, self.rows["group"].to_numpy(str), site_mask(self.rows))

    @property
    def parts(self) -> np.ndarray:
        return np.asarray(self.rows["part"].to_numpy(str))

    @property
    def learnable(self) -> np.ndarray:
        return np.asarray(self.rows["in_use"].to_numpy())

    @cached_property
    def fingerprint(self) -> str:
        return record_fingerprint(self.rows)

    def run(self, name: str | None, **model: Any) -> Run:
        """A run as it will be, but for its key and its time, and its name if that is left open."""
        placed = counts(self.rows["part"][self.learnable])
        return Run(
            name=name or "",
            key="",
            level=self.level,
            classes=self.classes,
            subset=self.subset,
            split=self.plan,
            counts={part: placed[part] for part in self.plan.parts if part in placed},
            fingerprint=self.fingerprint,
            versions={library: version(library) for library in _LIBRARIES},
            code=training_digest(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seconds=0,
            **model,
        )

    def finish(
        self,
        run: Run,
        stem: str,
        probabilities: np.ndarray,
        roles: np.ndarray,
        save: Callable[[Run, Path], None] | None = None,
        *,
        force: bool = False,
    ) -> Run:
        """Name the run after `stem` if it has no name, store its files, and then list it.

        An earlier run of the same making and the same answers stands for it, so that a command
        which was killed just after the listing can be repeated. With `force`, a new one is made.
        """
        store = self.store
        roles_column = pd.Series(roles, dtype=object)
        record = Record(self.rows.drop(columns="image").assign(role=roles_column), probabilities)
        with store.editing():
            if not force and (same := reuse(store, run, lambda one: _has(store, one, record))):
                return same
            for earlier in [one for one in store.state.runs if force and one.name == run.name]:
                refuse_taken(store, run)
                predictions.unlist_run(store, earlier)
            predictions.sweep_unlisted(store)
            taken = {earlier.name for earlier in store.state.runs}
            name = free_name(run.name or stem[: MAX_NAME_LENGTH - 4], taken)
            tested = record.rows[roles == TESTED]
            run = replace(
                run,
                name=name,
                key=predictions.new_key(store, name),
                follows_edits=originals.edited_tests(self.originals),
                unscored_originals=self.lost + int((~self.learnable & (roles != TESTED)).sum()),
                tuned_on=int(tested["picture"].isin(predictions.tuned_on(store)).sum()),
            )
            if save:
                folder = predictions.model_folder(store, run)
                save(run, folder)
                load_familiarity(folder, lambda: self.examples.where(learnt_from(run, record.rows)))
            predictions.save_record(store, run, record)
            self.note_tested(roles == TESTED)
            store.state.runs.append(run)
            store.save_state()
            publish(store, run)
            update_suggestions(store)
        return run

    def note_tested(self, chosen: np.ndarray) -> None:
        """Remember that a score on these rows has been shown."""
        is_new = self.originals["item"].isin(self.rows["item"][chosen])
        now_tested = self.originals["tested"] | is_new
        predictions.save_originals(self.store, self.originals.assign(tested=now_tested))


def reuse(store: Store, wanted: Run, will_do: Callable[[Run], bool]) -> Run | None:
    """An earlier run that is made as `wanted` is and `will_do`, now the latest."""
    with store.editing():
        runs = store.state.runs
        for run in reversed(runs):
            weights = predictions.model_folder(store, run) / WEIGHTS_FILE
            has_model = run.model == IMPORTED or weights.exists()
            if _is_made_alike(wanted, run) and has_model and will_do(run):
                runs.append(runs.pop(runs.index(run)))
                store.save_state()
                publish(store, run)
                update_suggestions(store)
                return run
    return None


def refuse_taken(store: Store, wanted: Run) -> None:
    name = wanted.name
    if any(run.name == name and not _is_made_alike(wanted, run) for run in store.state.runs):
        raise WastebenchError(
            f"There is already a different run '{name}'. Choose another --run, or remove it with "
            f"`wastebench delete {store.name} --run {name}`."
        )


def _has(store: Store, run: Run, record: Record) -> bool:
    stored = predictions.read_record(store, run)
    return plain(stored.rows["role"]) == plain(record.rows["role"]) and np.allclose(
        stored.probabilities, record.probabilities, rtol=0, atol=1e-9, equal_nan=True
    )


def _is_made_alike(wanted: Run, run: Run) -> bool:
    is_named_alike = wanted.name in ("", run.name)
    return is_named_alike and all(getattr(wanted, one) == getattr(run, one) for one in _MAKING)
