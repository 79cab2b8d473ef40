"""The part of a split that a folder's or a file's name stands for."""

import re
from functools import lru_cache

from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.taxonomy.names import fold, words_of
from wastebench.ingest.files import File

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trainval", "训练", "训练集"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "验证", "验证集"), VAL),
    **dict.fromkeys(("eval", "evaluation"), VAL),
    **dict.fromkeys(("test", "testing", "holdout", "测试", "测试集"), TEST),
}


@lru_cache(4096)
def split_named(name: str) -> str | None:
    """The part that a whole name stands for, as in "valid" or "test_set"."""
    return _SPLIT_NAMES.get(re.sub(r"[ _-]*(set|data|images|\d{4})$", "", fold(name)))


@lru_cache(4096)
def split_in_words(name: str) -> str | None:
    """The part that a name mentions, as in "seg_train" or "instances_val2017"."""
    words = [*words_of(name), *re.findall("训练|验证|测试", name)]
    parts = set(filter(None, map(split_named, words)))
    return TRAIN if parts == {TRAIN, VAL} else parts.pop() if len(parts) == 1 else None


def split_in_folders(file: File) -> str | None:
    return next(filter(None, map(split_named, reversed(file.name.parts[:-1]))), None)


def split_in_name(file: File) -> str | None:
    """The part that a list is for, as in "instances_val2017.json" or "train/labels.csv"."""
    return split_in_words(file.name.stem) or split_in_folders(file)
