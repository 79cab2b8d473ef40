"""Class names: the preset's four bins, their order, and when two spellings are one name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from wastebench.datasets.errors import WastebenchError, listing

_BIN_NAMES = {
    "kitchen": ("kitchen", "wet", "food", "organic", "厨余", "湿", "餐厨", "易腐"),
    "recyclable": ("recyclable", "recyclables", "recycling", "recycle", "可回收", "可回收物"),
    "hazardous": ("hazardous", "harmful", "有害"),
    "other": ("other", "others", "dry", "residual", "其他", "其它", "干"),
}
PRESET_BINS = tuple(_BIN_NAMES)


def fold(name: str) -> str:
    """The form in which names that differ only in case or Unicode spelling are equal."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def words_of(name: str) -> list[str]:
    """The folded words of a name such as "segTrain_v2", without its digits."""
    return re.findall(r"[^\W\d_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def bin_named(name: str) -> str | None:
    """The preset's bin that `name` stands for, as in "Kitchen waste" or "厨余垃圾"."""
    stem = re.sub(r"[ _-]*(waste|garbage|trash|垃圾)$", "", fold(name))
    return next((bin for bin, names in _BIN_NAMES.items() if stem in names), None)


def split_joined(name: str) -> tuple[str | None, str]:
    """The bin and class in a name such as "kitchen waste_apple"."""
    if not bin_named(name):
        for joint in reversed(list(re.finditer("[_/-]", name))):
            bin, rest = bin_named(name[: joint.start()]), name[joint.end() :].strip()
            if bin and rest:
                return bin, rest
    return None, name


def in_natural_order(names: Iterable[str]) -> list[str]:
    """The distinct names, with 2 before 10."""

    def key(name: str) -> tuple[list[str | int], str]:
        pieces = re.split(r"([0-9]+)", name.casefold())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name

    return sorted(set(names), key=key)


def find_class(typed: str, classes: Sequence[str]) -> str:
    """The class that a user means by `typed`."""
    if typed in classes:
        return typed
    for name in classes:
        if fold(name) == fold(typed):
            return name
    raise WastebenchError(f"There is no class '{typed}'; choose from {listing(classes, 50)}.")


def find_two_classes(typed: str, classes: Sequence[str]) -> tuple[str, str]:
    # A class name may hold a colon itself, so try each one.
    cuts = [(typed[:at], typed[at + 1 :]) for at, mark in enumerate(typed) if mark in ":\uff1a"]
    if not cuts:
        raise WastebenchError(f"--confusion takes two classes, as in glass:paper, not '{typed}'.")
    names = next((cut for cut in cuts if set(cut) <= set(classes)), cuts[0])
    first, second = (find_class(name, classes) for name in names)
    if first == second:
        raise WastebenchError(f"--confusion takes two different classes, not {first} twice.")
    return first, second
