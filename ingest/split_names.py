"""The part of a split that a folder's or a file's name stands for."""

import re

from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.files import File

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trainval", "训练", "训练集"), TRAIN),
    **dict.fromkeys(
        ("val", "valid", "validation", "validate", "dev", "eval", "验证", "验证集"), VAL
    ),
    **dict.fromkeys(("test", "testing", "测试", "测试集"), TEST),
}


def split_named(name: str) -> str | None:
    """The part that a whole name stands for, as in "valid" or "test_set"."""
    return _SPLIT_NAMES.get(re.sub(r"[ _-]*(set|data|images|\d{4})$", "", fold(name)))


def split_in_folders(file: File) -> str | None:
    return next(filter(None, map(split_named, reversed(file.name.parts[:-1]))), None)


def split_in_name(file: File) -> str | None:
    """The part that a list is for, as in "instances_val2017.json" or "train/labels.csv"."""
    words = re.findall(r"[^\W\d_]+", fold(file.name.stem))
    parts = {_SPLIT_NAMES[word] for word in words if word in _SPLIT_NAMES}
    return parts.pop() if len(parts) == 1 else split_in_folders(file)
