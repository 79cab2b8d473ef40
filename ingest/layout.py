"""Which of the folders above a photo name its class, which its part, and which only hold it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wastebench.datasets.splits.plan import HELD_OUT_RANK, TRAIN
from wastebench.datasets.taxonomy.names import bin_named, fold, words_of
from wastebench.datasets.taxonomy.published import are_waste_classes
from wastebench.ingest.split_names import split_in_words, split_named

Folders = tuple[str, ...]
"""The folders above an image, from the source's top down."""
Remaining = dict[Folders, Folders]
"""What is left of each path, once the levels that name no class have been taken out."""

_CONTAINER = re.compile(
    "(jpeg|jpg|png)?(image|img|photo|picture|pic)s?|data(set)?s?|files|media|frames|dcim|uploads?|"
    "raw|rgb|batch|part|shard|chunk|samples?|unlabell?ed|unsorted|pred|predict(ion)?s?|inference|"
    "图片|图像|照片|数据集?"
)
_QUALIFIER = re.compile("all|my|new|original|resized|waste|garbage|jpe?g|png|[a-z]")


@dataclass(frozen=True)
class Layout:
    names: Remaining
    """For each path, the folder that names a class or a bin, and those below it."""
    parts: dict[Folders, str]

    @property
    def classes(self) -> set[str]:
        return {fold(names[0]) for names in self.names.values() if names}


def read_layout(paths: Iterable[Folders], *, is_forced: bool = False) -> Layout:
    """`is_forced` takes the user's word that the folders are classes, whatever they are called."""
    names = {path: _without_repeats(path) for path in paths}
    if not is_forced:
        names = {
            path: tuple(n for n in left if not is_container(n)) for path, left in names.items()
        }
    parts: dict[Folders, str] = {}
    while True:
        before = names
        names = _take_parts(names, parts)
        wrappers = _wrappers(names, is_forced)
        names = {
            path: left[1:] if left and fold(left[0]) in wrappers else left
            for path, left in names.items()
        }
        if names == before:
            break
    # A lone part is only a wrapper.
    found = set(parts.values())
    is_split = found != {TRAIN} and (len(found) > 1 or len(parts) < len(names))
    return Layout(names, parts if is_split else {})


def is_container(name: str) -> bool:
    """Whether a name such as "images", "raw_data" or "batch_2" says only that photos are inside."""
    words = [word for word in words_of(name) if not _QUALIFIER.fullmatch(word)]
    return bool(words) and all(map(_CONTAINER.fullmatch, words))


def _without_repeats(path: Folders) -> Folders:
    """Unpacking often doubles a folder. In 01/01 the two are a bin's code and a class's."""
    return tuple(
        name
        for at, name in enumerate(path)
        if not at or name.isdecimal() or fold(name) != fold(path[at - 1])
    )


def _wrappers(names: Remaining, is_forced: bool) -> set[str]:
    """The top folders that hold class folders, and are not classes themselves."""
    inside: dict[str, set[str]] = {}
    for left in filter(None, names.values()):
        inside.setdefault(fold(left[0]), set()).update(map(fold, left[1:2]))
    if len(inside) == 1:
        ((top, below),) = inside.items()
        # A lone bin above its classes is no wrapper.
        is_bin = bin_named(top) and not any(map(bin_named, below))
        return {top} if below and not is_bin else set()
    mirrors = {
        top
        for top, below in inside.items()
        if not top.isdecimal() and not bin_named(top)
        if len(below & inside.keys()) >= max(2, len(below) / 2)
    }
    if mirrors or is_forced or any(are_waste_classes([top]) for top in inside):
        return mirrors
    # Versions or sites, as in original/glass and resized/glass.
    shared = set.intersection(*inside.values()) if inside else set()
    return set(inside) if len(shared) > 1 and are_waste_classes(shared) else set()


def _take_parts(names: Remaining, parts: dict[Folders, str]) -> Remaining:
    """Take out the highest level that names parts, and note those in `parts`."""
    for depth in range(3):
        level = {path: left[depth] for path, left in names.items() if len(left) > depth}
        found = _parts_among(set(level.values()))
        if not found:
            continue
        hold_folders = any(len(names[path]) > depth + 1 for path in level if level[path] in found)
        # Beside seg_train/ and seg_test/, seg_pred/ is no class either.
        is_whole_level = hold_folders and len(set(found.values())) > 1
        classes = {} if hold_folders else _classes_in(found)
        taken = dict(names)
        for path, name in level.items():
            if name in found:
                rivals = (found[name], parts.get(path, TRAIN))
                parts[path] = max(rivals, key=HELD_OUT_RANK.__getitem__)
            if name in found or is_whole_level:
                kept = (classes[name],) if name in classes else ()
                taken[path] = names[path][:depth] + kept + names[path][depth + 1 :]
        return taken
    return names


def _parts_among(siblings: set[str]) -> dict[str, str]:
    """A name with more to it is a part only among others, since "test tube" may be a class."""
    loose = {name: part for name in siblings if (part := split_in_words(name))}
    if len(set(loose.values())) > 1 and 2 * len(loose) > len(siblings):
        return loose
    return {name: part for name in siblings if (part := split_named(name))}


def _classes_in(parts: dict[str, str]) -> dict[str, str]:
    """The classes in names such as glass_train, glass_test, paper_train and paper_test."""
    rest = {
        name: "_".join(word for word in re.split("[ _-]+", name) if not split_in_words(word))
        for name in parts
    }
    named = {name: left for name, left in rest.items() if len("".join(words_of(left))) > 1}
    named = {name: left for name, left in named.items() if not is_container(left)}
    in_training = {fold(left) for name, left in named.items() if parts[name] == TRAIN}
    return named if len(in_training) > 1 else {}
