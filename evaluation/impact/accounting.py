"""From who was sent where, to mass, greenhouse gas, energy and hazardous content."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from wastebench.datasets.taxonomy.bins import NO_BIN, PRESET, Bins, in_bin_order
from wastebench.datasets.taxonomy.names import bin_named, fold, in_natural_order
from wastebench.evaluation.impact.factors import Factors, Item

_DRAWS = 1000
_MEASURES = {"greenhouse gas": ("kg_co2e_per_kg", "kg CO2e"), "energy": ("mj_per_kg", "MJ")}


@dataclass(frozen=True)
class Amount:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Stream:
    name: str
    items: int
    kg: Amount
    """Of the items that the model sent here, and that have a mass."""
    misplaced_kg: Amount
    """The part of that which belongs in another stream."""


@dataclass(frozen=True)
class Saving:
    what: str
    unit: str
    sorted_by_model: Amount
    sorted_perfectly: Amount
    lost: Amount


@dataclass(frozen=True)
class ClassImpact:
    name: str
    bin: str | None
    items: float
    recovered: float
    """The share that reaches its own treatment."""
    item: Item | None
    per_kg: dict[str, float | None]
    """What a recovered kilogram saves of each measure. None is not modelled."""


@dataclass(frozen=True)
class Impact:
    dataset: str
    run: str
    count: int
    on_new_photos: bool
    baseline: str
    kitchen: str
    streams: list[Stream]
    savings: list[Saving]
    classes: list[ClassImpact]
    not_modelled: dict[str, list[str]]
    """For mass and for each measure, the classes that the totals leave out."""
    treatments: dict[str, str | None]
    """Of each bin that an item belongs in. None if it is not known."""
    hazardous_bins: list[str] | None
    """None if the user has not said which of their own bins are."""
    own_bins: bool
    untested_answers: list[str]
    """Given to new photos and to no test item, and so taken to be right."""
    unfamiliar: int = field(default=0, kw_only=True)
    """New photos unlike all that the run learnt from. `count` and the totals leave them out."""
    site_test_items: int = field(default=0, kw_only=True)
    """How many of the site's own test items gave the error rates for new photos."""


@dataclass(frozen=True)
class Sorting:
    """How a plant would act on a run's answers."""

    bins: Mapping[str, str | None]
    """Of the true classes, and of the answers that are classes."""
    by_class: bool
    """Whether the answers are classes, and not bins."""
    factors: Factors
    baseline: str
    kitchen: str
    plant: Bins = PRESET

    def sent_to(self, answer: str) -> str | None:
        return self.bins[answer] if self.by_class else answer

    def treatment(self, bin: str | None) -> str | None:
        """As the user has said, or else as the bin's name says."""
        usual = {"recyclable": "recycling", "kitchen": self.kitchen, "other": self.baseline}
        return self.plant.treatment(bin) or usual.get(bin_named(bin or "") or "")

    def is_hazardous(self, label: str) -> bool:
        return self.plant.is_hazardous(self.bins[label])

    def is_recovered(self, label: str, answer: str) -> bool:
        """Whether an item reaches its own treatment.

        The preset's recyclables have a line for each material, which rejects any other. The user's
        own bins are the lines themselves.
        """
        if self.bins[label] is None or self.bins[label] != self.sent_to(answer):
            return False
        has_lines = self.bins[label] == "recyclable" and not self.plant.are_own
        if not (has_lines and self.by_class) or label == answer:
            return True
        own, line = self.factors.item(label), self.factors.item(answer)
        return bool(own and line and own.material and fold(own.material) == fold(line.material))

    def saved_per_kg(self, label: str, figure: str) -> float | None:
        item, treatment = self.factors.item(label), self.treatment(self.bins[label])
        if not (item and treatment):
            return None
        if treatment == self.baseline:
            return 0
        usual, better = (
            getattr(self.factors.factor(item.material, one), figure, None)
            for one in (self.baseline, treatment)
        )
        return None if usual is None or better is None else float(usual - better)


def assess(
    dataset: str, run: str, tested: pd.DataFrame, sorting: Sorting, new: Mapping[str, int] | None
) -> Impact:
    """`tested` has each test item's `label`, `predicted` and `group`.

    `new` counts the answers for unlabelled photos, whose true classes are taken to be those of
    test items with the same answer.
    """
    cells, counts = _flows(tested, new)
    labels, rng = cells["label"].to_numpy(), np.random.default_rng(1)
    names = in_natural_order(labels)
    items = {name: sorting.factors.item(name) for name in names}
    recovered = np.array([sorting.is_recovered(*pair) for pair in cells.to_numpy()], bool)
    true_bin = np.array([sorting.bins[label] or NO_BIN for label in labels])
    sent_to = np.array([sorting.sent_to(answer) or NO_BIN for answer in cells["predicted"]])
    treatments = {
        bin: sorting.treatment(bin) for bin in in_bin_order(true_bin.tolist()) if bin != NO_BIN
    }

    def drawn(spans: Mapping[str, tuple[float, float]]) -> np.ndarray:
        """Each cell's total, first at the middle of every range and then for each draw."""
        shares = {name: np.append(0.5, rng.random(_DRAWS)) for name in spans}
        each = {name: low + shares[name] * (high - low) for name, (low, high) in spans.items()}
        by_cell = [each.get(label, np.zeros(_DRAWS + 1)) for label in labels]
        return counts * np.transpose(by_cell)

    def saving(what: str, unit: str, totals: np.ndarray) -> Saving:
        return Saving(what, unit, *(_amount(totals * part) for part in (recovered, 1, ~recovered)))

    kg = drawn({name: item.grams for name, item in items.items() if item}) / 1000
    streams = [
        Stream(
            bin,
            round(counts[0, here].sum()),
            _amount(kg * here),
            _amount(kg * (here & (true_bin != bin))),
        )
        for bin in in_bin_order(sent_to.tolist())
        if (here := sent_to == bin).any()
    ]
    per_kg = {
        name: {what: sorting.saved_per_kg(name, figure) for what, (figure, _) in _MEASURES.items()}
        for name in names
    }
    treated = [name for name in names if sorting.treatment(sorting.bins[name]) != sorting.baseline]
    savings = [
        saving(f"{what} saved", unit, kg * [per_kg[label][what] or 0 for label in labels])
        for what, (_, unit) in _MEASURES.items()
        if any(per_kg[name][what] is not None for name in treated)
    ]
    hazards = {name: item for name, item in items.items() if item and sorting.is_hazardous(name)}
    if hazards:
        savings.append(
            saving("hazardous items diverted", "kg", kg * np.isin(labels, list(hazards)))
        )
    for substance in sorted({item.substance for item in hazards.values()} - {""}):
        holding = {
            name: one.milligrams for name, one in hazards.items() if one.substance == substance
        }
        savings.append(saving(f"{substance} diverted", "g", drawn(holding) / 1000))

    sizes = {name: float(counts[0, labels == name].sum()) for name in names}
    classes = [
        ClassImpact(
            name,
            sorting.bins[name],
            size,
            float(counts[0, (labels == name) & recovered].sum() / size),
            items[name],
            per_kg[name],
        )
        for name, size in sizes.items()
    ]
    gaps = {"mass": [name for name in names if items[name] is None]}
    gaps |= {what: [name for name in names if per_kg[name][what] is None] for what in _MEASURES}
    gaps["hazardous content"] = [
        name
        for name in names
        if sorting.is_hazardous(name) and not getattr(items[name], "substance", "")
    ]
    count, not_modelled = (
        round(counts[0].sum()),
        {what: some for what, some in gaps.items() if some},
    )
    return Impact(
        dataset,
        run,
        count,
        new is not None,
        sorting.baseline,
        sorting.kitchen,
        streams,
        savings,
        classes,
        not_modelled,
        treatments,
        sorting.plant.hazardous,
        sorting.plant.are_own,
        in_natural_order(set(new or ()) - set(tested["predicted"])),
    )


def _flows(tested: pd.DataFrame, new: Mapping[str, int] | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The pairs of true class and answer, and their counts: first as seen, then for each draw.

    The draws are a Bayesian bootstrap over the test groups. Totals that are known stay fixed.
    """
    rows = tested[["label", "predicted", "group"]]
    if new is not None and not new:
        return rows[["label", "predicted"]][:0], np.empty((_DRAWS + 1, 0))
    if new is not None:
        unseen = [answer for answer in new if answer not in set(rows["predicted"])]
        assumed = pd.DataFrame({"label": unseen, "predicted": unseen, "group": unseen})
        rows = pd.concat([rows[rows["predicted"].isin(list(new))], assumed])
    pairs = rows.groupby(["label", "predicted"])
    cells, group = (
        pairs.size().index.to_frame(index=False),
        rows.groupby("group").ngroup().to_numpy(),
    )
    members = sparse.csr_array((np.ones(len(rows)), (pairs.ngroup().to_numpy(), group)))
    rng = np.random.default_rng(0)
    counts = np.array(
        [
            members.sum(axis=1),
            *(members @ rng.exponential(size=members.shape[1]) for _ in range(_DRAWS)),
        ]
    )
    column = cells["label" if new is None else "predicted"]
    for name, total in (rows["label"].value_counts() if new is None else new).items():
        own = (column == name).to_numpy()
        counts[:, own] *= total / counts[:, own].sum(axis=1, keepdims=True)
    return cells, counts


def _amount(by_cell: np.ndarray) -> Amount:
    totals = by_cell.sum(axis=1)
    low, high = np.quantile(totals[1:], [0.025, 0.975])
    return Amount(float(totals[0]), float(low), float(high))
