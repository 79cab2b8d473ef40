"""What a dataset card says, counted from the item table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from wastebench.datasets.curation.findings import findings
from wastebench.datasets.curation.overview import dataset_warnings
from wastebench.datasets.exporting.paths import PathHider
from wastebench.datasets.items import counts, readable
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.splits.summary import summarise
from wastebench.datasets.taxonomy.bins import NO_BIN, in_bin_order
from wastebench.datasets.taxonomy.names import in_natural_order

UNLABELLED, NO_PART = "unlabelled", "no part yet"


@dataclass(frozen=True)
class Credit:
    """Whom a source is owed to. What nobody has stated is None."""

    source: str
    authors: str | None = None
    licence: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class SourceFacts(Credit):
    found: int = 0
    items: int = 0
    """Those in the final set: labelled, and not set aside."""


@dataclass(frozen=True)
class ClassFacts:
    bin: str | None
    name: str
    found: int
    items: int
    parts: dict[str, int]
    sources: dict[str, int]


@dataclass(frozen=True)
class Sizes:
    """The least, the median and the most, among a source's items in the final set."""

    source: str
    width: tuple[int, int, int]
    height: tuple[int, int, int]
    file_bytes: int
    """Of their photos together."""


@dataclass(frozen=True)
class Overlap:
    """What two sources had in common before cleaning."""

    first: str
    second: str
    pictures: int
    conflicting: int
    """Those of the pictures whose copies differ in their labels."""
    groups: int
    """Groups of copies and repeated shots with items of both."""


@dataclass(frozen=True)
class SplitFacts:
    description: str
    is_stratified: bool
    counts: dict[str, int]
    groups: int
    largest_group: int
    groups_across_parts: int
    notes: list[str]


@dataclass(frozen=True)
class CardFacts:
    dataset: str
    found: int
    items: int
    boxes: int
    """The items in the final set that are boxes cut from a photo."""
    classes: list[ClassFacts]
    """In the order of their bins."""
    sources: list[SourceFacts]
    left_out: dict[str, dict[str, int]]
    """For each `excluded_reason`, and "unlabelled", the items of each source."""
    relabelled: int
    unreviewed: dict[str, int]
    """The items in the final set with a finding that nobody has decided on."""
    unaudited: int
    sizes: list[Sizes]
    overlaps: list[Overlap]
    split: SplitFacts | None
    warnings: list[str]

    @property
    def unlicensed(self) -> list[str]:
        """The sources of the final set whose licence is unknown."""
        return [one.source for one in self.sources if one.items and not one.licence]


def final_set(items: pd.DataFrame) -> pd.DataFrame:
    return items[~items["excluded"] & items["label"].notna()]


def card_facts(
    dataset: str,
    items: pd.DataFrame,
    credits: Sequence[Credit],
    plan: SplitPlan | None,
    class_overlaps: Sequence[tuple[str, str, float]] = (),
) -> CardFacts:
    final = final_set(items)
    found, kept = counts(items["source"]), counts(final["source"])
    left_out = items.drop(final.index)
    reasons = left_out["excluded_reason"].fillna(UNLABELLED)
    ranks = {name: at for at, name in enumerate(findings())}
    flagged = counts(final["issues"].explode())
    return CardFacts(
        dataset=dataset,
        found=len(items),
        items=len(final),
        boxes=int(final["box"].notna().sum()),
        classes=_classes(items, plan),
        sources=[
            SourceFacts(**vars(one), found=found.get(one.source, 0), items=kept.get(one.source, 0))
            for one in credits
        ],
        left_out={
            why: counts(left_out["source"][reasons == why])
            for why in sorted(set(reasons), key=lambda why: (ranks.get(why, len(ranks)), why))
        },
        relabelled=int((final["label"] != final["original_label"].fillna(final["label"])).sum()),
        unreviewed={
            name: flagged[name]
            for name, kind in findings().items()
            if name in flagged and kind.needs_review and kind.fields
        },
        unaudited=int(final["shot_group"].isna().sum()),
        sizes=[_sizes(name, final[final["source"] == name]) for name in _among(credits, kept)],
        overlaps=_overlaps(readable(items), _among(credits, found)),
        split=_split(dataset, items, plan),
        warnings=dataset_warnings(items, class_overlaps),
    )


def _among(credits: Sequence[Credit], present: Mapping[str, int]) -> list[str]:
    return [one.source for one in credits if one.source in present]


def _classes(items: pd.DataFrame, plan: SplitPlan | None) -> list[ClassFacts]:
    table = items[["label", "major", "source", "excluded", "split"]]
    by_name = {}
    for name, own in table.groupby("label"):
        final, bin = own[~own["excluded"]], own["major"].iloc[0]
        parts = counts(final["split"].fillna(NO_PART)) if plan else {}
        bin = None if pd.isna(bin) else bin
        by_name[name] = ClassFacts(bin, name, len(own), len(final), parts, counts(final["source"]))
    classes = [by_name[name] for name in in_natural_order(by_name) if by_name[name].items]
    bins = in_bin_order(one.bin or NO_BIN for one in classes)
    return sorted(classes, key=lambda one: bins.index(one.bin or NO_BIN))


def _sizes(source: str, items: pd.DataFrame) -> Sizes:
    def spread(column: str) -> tuple[int, int, int]:
        values = items[column].astype(float)
        return int(values.min()), round(values.median()), int(values.max())

    total = int(items.drop_duplicates("path")["file_size"].astype(float).sum())
    return Sizes(source, spread("width"), spread("height"), total)


def _overlaps(items: pd.DataFrame, sources: Sequence[str]) -> list[Overlap]:
    own = dict(list(items[["source", "copy_group", "shot_group", "label"]].groupby("source")))
    overlaps = []
    for first, second in combinations([name for name in sources if name in own], 2):
        pictures, groups = (
            set(own[first][column].dropna()) & set(own[second][column].dropna())
            for column in ("copy_group", "shot_group")
        )
        if groups or pictures:
            both = pd.concat([own[first], own[second]])
            labels = both[both["copy_group"].isin(pictures)].groupby("copy_group")["label"]
            conflicting = int((labels.nunique() > 1).sum())
            overlaps.append(Overlap(first, second, len(pictures), conflicting, len(groups)))
    return overlaps


def _split(dataset: str, items: pd.DataFrame, plan: SplitPlan | None) -> SplitFacts | None:
    placed = items[items["split"].notna()]
    if plan is None or placed.empty:
        return None
    made, groups = summarise(dataset, plan, items, []), placed.groupby("split_group")["split"]
    return SplitFacts(
        # The value that is held out may be a folder's path.
        description=PathHider()(made.description),
        is_stratified=plan.is_dealt and not plan.hold_out_field,
        counts=made.counts,
        groups=made.groups,
        largest_group=int(groups.size().max()),
        groups_across_parts=int((groups.nunique() > 1).sum()),
        notes=made.notes,
    )
