"""Images whose folders name their classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from wastebench.datasets.splits.plan import TEST, TRAIN, VAL
from wastebench.datasets.taxonomy import bin_named, fold
from wastebench.ingest.files import Files
from wastebench.ingest.listing import Entry, Listing

_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "训练集"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "验证集"), VAL),
    **dict.fromkeys(("test", "testing", "测试集"), TEST),
}
Folders = tuple[str, ...]
"""The folders above an image, from the source's top down."""


def split_named(name: str) -> str | None:
    return _SPLIT_NAMES.get(re.sub(r"[ _-]*(set|data|images)$", "", fold(name)))


def read_class_folders(files: Files) -> Listing:
    distinct = {name.parts[:-1] for name in files.images}
    inner = _look_through_wrappers({folders: folders for folders in distinct})
    splits, inner = _take_splits(inner)
    classes = _classes(_look_through_wrappers(inner))
    labels = _label_names(classes[name.parts[:-1]] for name in files.images)

    entries = []
    for name in files.images:
        found = classes[name.parts[:-1]]
        entries.append(Entry(name, found and labels[found], splits.get(name.parts[:-1])))
    bins = {label: bin for (bin, _), label in labels.items() if bin}
    layout = "bin and class folders" if bins else "class folders" if labels else "unlabelled images"
    return Listing("folders", layout + (", with a given split" if splits else ""), entries, bins)


def _look_through_wrappers(inner: dict[Folders, Folders]) -> dict[Folders, Folders]:
    """Drop a top folder that is the only one and has more folders in it."""
    while True:
        tops = {folders[0] for folders in inner.values() if folders}
        if len(tops) != 1 or all(len(folders) <= 1 for folders in inner.values()):
            return inner
        below = {folders[1] for folders in inner.values() if len(folders) > 1}
        # A lone bin above its classes is no wrapper.
        if bin_named(*tops) and not any(bin_named(name) or split_named(name) for name in below):
            return inner
        inner = {key: folders[1:] for key, folders in inner.items()}


def _take_splits(
    inner: dict[Folders, Folders],
) -> tuple[dict[Folders, str], dict[Folders, Folders]]:
    """The part that each folder lies in, and the folders without that level."""
    for depth in (0, 1):
        named = {
            key: split_named(folders[depth])
            for key, folders in inner.items()
            if len(folders) > depth
        }
        parts = {key: part for key, part in named.items() if part}
        if TRAIN in parts.values() and len(set(parts.values())) > 1:
            return parts, {
                key: folders[:depth] + folders[depth + 1 :] if key in parts else folders
                for key, folders in inner.items()
            }
    return {}, inner


def _classes(inner: dict[Folders, Folders]) -> dict[Folders, tuple[str | None, str] | None]:
    """The bin, if one is stated, and the class of each folder. Deeper folders only sort photos."""
    tops = {folders[0] for folders in inner.values() if folders}
    are_bins = all(bin_named(top) for top in tops)
    joined = {top: _split_joined(top) for top in tops}
    # Most names must be joined, or a class such as "food_can" would lose its first half.
    are_joined = 2 * sum(bin is not None for bin, _ in joined.values()) > len(tops)

    def identify(folders: Sequence[str]) -> tuple[str | None, str] | None:
        if not folders:
            return None
        if are_bins and len(folders) > 1:
            return bin_named(folders[0]), folders[1]
        return joined[folders[0]] if are_joined else (None, folders[0])

    return {key: identify(folders) for key, folders in inner.items()}


def _split_joined(name: str) -> tuple[str | None, str]:
    """The bin and class in a name such as "kitchen waste_apple"."""
    if not bin_named(name):
        for joint in reversed(list(re.finditer("[_/-]", name))):
            bin, rest = bin_named(name[: joint.start()]), name[joint.end() :].strip()
            if bin and rest:
                return bin, rest
    return None, name


def _label_names(
    classes: Iterable[tuple[str | None, str] | None],
) -> dict[tuple[str | None, str], str]:
    """One label for all spellings of a class, and two labels for one name under two bins."""
    by_use = [found for found, _ in Counter(filter(None, classes)).most_common()]
    spelling = {fold(name): unicodedata.normalize("NFC", name).strip() for _, name in by_use[::-1]}
    bin_counts = Counter(name for _, name in {(bin, fold(name)) for bin, name in by_use})
    return {
        (bin, name): spelling[fold(name)]
        + (f" ({bin})" if bin and bin_counts[fold(name)] > 1 else "")
        for bin, name in by_use
    }
