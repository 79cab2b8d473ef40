"""The classes of TrashNet and the two Huawei Cloud contests. The English names are ours."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wastebench.datasets.taxonomy.names import bin_named, fold, words_of

DATASETS = ("trashnet", "huawei-2019", "huawei-2020")
_WASTE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """aluminium aluminum bag battery batteries biodegradable biological bottle can cardboard
        carton ceramic clothes clothing compost cup electronic electronics ewaste foam foil glass
        hdpe inorganic jar ldpe lid metal newspaper organic paper pet plastic polystyrene pvc
        recyclable rubber shoe steel straw styrofoam tetrapak textile tin trash vegetation wood
        wrapper 塑料 玻璃 金属 纸 电池 瓶 罐""",
    )
)


@dataclass(frozen=True)
class PublishedClass:
    id: str
    english: str
    chinese: str
    bin: str


@cache
def published_classes(dataset: str) -> list[PublishedClass]:
    with Path(__file__).with_name(f"{dataset}.csv").open(encoding="utf-8", newline="") as table:
        return [PublishedClass(**row) for row in csv.DictReader(table)]


@cache
def _bins_by_name() -> dict[str, str]:
    return {
        fold(name): known.bin
        for dataset in DATASETS
        for known in published_classes(dataset)
        for name in (known.english, known.chinese)
    }


def usual_bin(label: str) -> str | None:
    """The bin of a class in the preset."""
    return _bins_by_name().get(fold(label)) or bin_named(label)


def are_waste_classes(names: Collection[str]) -> bool:
    """Whether at least half of the names are, or hold, a usual word for a kind of waste."""

    def is_waste(name: str) -> bool:
        words = {*words_of(name), *(word.removesuffix("s") for word in words_of(name))}
        is_chinese = any(not word.isascii() and word in name for word in _WASTE_WORDS)
        return is_chinese or bool(words & _WASTE_WORDS or usual_bin(name.replace("_", " ")))

    return bool(names) and 2 * sum(map(is_waste, names)) >= len(names)


@cache
def misread_names() -> dict[str, str]:
    """Names so short that their GBK bytes are valid UTF-8 too, by what they then read as."""
    names = {known.chinese for dataset in DATASETS for known in published_classes(dataset)}
    readings = {name.encode("gbk").decode(errors="replace"): name for name in names}
    return {reading: name for reading, name in readings.items() if "\ufffd" not in reading}


def english_name(label: str) -> str:
    """The English for a published class's Chinese name, or else `label` itself."""
    known = (row for dataset in DATASETS for row in published_classes(dataset))
    return next((row.english for row in known if row.chinese == label), label)
