"""Trouble with a dataset as a whole."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from wastebench.datasets.curation.findings import findings
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.items import counts
from wastebench.datasets.taxonomy.names import in_natural_order

_IMBALANCE = 4
_TINY_CLASS_GROUPS = 10
_NEARLY_ALL = 0.9
_OVERLAPS_NAMED = 4
_ORIGINS = {"source": "the source {}", "camera": "the camera {}", "size": "pictures of {} pixels"}


def dataset_warnings(items: pd.DataFrame, overlaps: Sequence[tuple[str, str, float]]) -> list[str]:
    used = items[~items["excluded"]]
    sizes = counts(used["label"])
    warnings = list(islice(_giveaways(used.dropna(subset="label")), 1))
    if sizes and max(sizes.values()) >= _IMBALANCE * min(sizes.values()):
        (most, largest), *_, (least, smallest) = sizes.items()
        warnings.append(
            f"The classes are imbalanced: {most} has {counted(largest, 'item')} and {least} has "
            f"{smallest:,}, so read the macro F1 beside the accuracy."
        )
    objects = used.dropna(subset="shot_group").groupby("label")["shot_group"].nunique()
    if tiny := in_natural_order(objects.index[objects < _TINY_CLASS_GROUPS]):
        warnings.append(
            f"Fewer than {_TINY_CLASS_GROUPS} distinct objects, too few to learn and test, "
            f"in {listing(tiny)}."
        )
    warnings += [one for kind in findings().values() for one in kind.questions(items).values()]
    present = [one for one in overlaps if one[0] in sizes and one[1] in sizes]
    if present:
        (first, second, share), *rest = sorted(present, key=lambda one: -one[2])
        others = listing((f"{a} and {b} ({part:.0%})" for a, b, part in rest), _OVERLAPS_NAMED)
        warnings.append(
            f"{first} and {second} overlap: a model mistakes {share:.0%} of their items for the "
            "other." + f" So do {others}." * bool(rest)
        )
    return warnings


def run_warnings(
    items: pd.DataFrame,
    overlaps: Sequence[tuple[str, str, float]],
    level: str,
    classes: Sequence[str] | None,
) -> list[str]:
    """The warnings that bear on a run: on its own `classes` if it chose some, or on the bins."""
    if level == "major":
        bins = items.dropna(subset="label").groupby("label")["major"].first()
        suggested = items["suggested_label"].map(bins)
        # A doubt between two classes of one bin does not matter to it.
        items = items.assign(label=items["major"], suggested_label=suggested)
        is_harmless = suggested == items["label"]
        items["issues"] = [
            [] if it else own for own, it in zip(items["issues"], is_harmless, strict=True)
        ]
        overlaps = []
    return dataset_warnings(items[items["label"].isin(classes)] if classes else items, overlaps)


def _giveaways(items: pd.DataFrame) -> Iterator[str]:
    """Origins that some classes nearly all have, and the others nearly all lack."""
    # Sources that were merged into one folder still differ in their cameras or their sizes.
    sizes = items["width"].astype(str) + "×" + items["height"].astype(str)
    items = items.assign(size=sizes.where(items["box"].isna()))
    for column, wording in _ORIGINS.items():
        for value in items[column].value_counts().index[:20][::-1]:
            has_it = items[column] == value
            is_own = has_it.groupby(items["label"]).transform("mean") >= _NEARLY_ALL
            is_sizeable = min(is_own.sum(), (~is_own).sum()) >= _TINY_CLASS_GROUPS
            if is_sizeable and has_it[~is_own].mean() <= 1 - _NEARLY_ALL:
                yield (
                    f"The source gives the class away: {has_it[is_own].mean():.0%} of the items of "
                    f"{listing(in_natural_order(items['label'][is_own]), 6)} come from "
                    f"{wording.format(value)}, and {has_it[~is_own].mean():.0%} of the others. A "
                    "model can score well by telling the sources apart, so add photos of each "
                    "class from each source."
                )
