"""The classes of TrashNet and the two Huawei Cloud contests. The English names are ours."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wastebench.datasets.taxonomy.names import bin_named, fold

DATASETS = ("trashnet", "huawei-2019", "huawei-2020")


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
    """The bin of a class whose source states none."""
    return _bins_by_name().get(fold(label)) or bin_named(label)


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
