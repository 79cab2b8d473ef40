"""Images whose folders name their classes, and images with no labels yet."""

from wastebench.datasets.splits.plan import TRAIN
from wastebench.datasets.taxonomy.names import bin_named
from wastebench.datasets.taxonomy.rules import Rule, code_key
from wastebench.ingest.classes import find_label_file
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_named

Folders = tuple[str, ...]
"""The folders above an image, from the source's top down."""


@register("folders", "class folders", of_annotations=False)
def read_folders(source: SourceFiles, listing: Listing) -> None:
    files = source.files
    above = [image.name.parts[:-1] for image in files.images]
    splits, inner = _take_splits(_look_through_wrappers({folders: folders for folders in above}))
    inner = _look_through_wrappers(inner)
    listing.rules = find_label_file(files, listing, {path[0] for path in inner.values() if path})
    classes = _classes(inner, listing.rules)
    for image, folders in zip(files.images, above, strict=True):
        bin, label = classes[folders]
        listing.entries.append(Entry(image, label, splits.get(folders), bin=bin))
    if not any(inner.values()):
        listing.description = "unlabelled images"


@register("flat", "unlabelled images", of_annotations=False)
def read_flat(source: SourceFiles, listing: Listing) -> None:
    listing.entries = [Entry(image) for image in source.files.images]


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
    for depth in (0, 1, 2):
        named = {
            key: split_named(folders[depth])
            for key, folders in inner.items()
            if len(folders) > depth
        }
        parts = {key: part for key, part in named.items() if part}
        distinct = set(parts.values())
        if len(distinct) > 1 and (TRAIN in distinct or len(parts) == len(named)):
            return parts, {
                key: folders[:depth] + folders[depth + 1 :] if key in parts else folders
                for key, folders in inner.items()
            }
    return {}, inner


def _classes(
    inner: dict[Folders, Folders], rules: dict[str, Rule]
) -> dict[Folders, tuple[str | None, str | None]]:
    """The bin, if one is stated, and the class of each folder. Deeper ones only sort photos."""

    def bin_of(top: str) -> str | None:
        rule = rules.get(code_key(top))
        return bin_named(rule.new or top if rule else top)

    are_bins = all(bin_of(folders[0]) for folders in inner.values() if folders)

    def identify(folders: Folders) -> tuple[str | None, str | None]:
        if are_bins and len(folders) > 1:
            two_level_code = f"{folders[0]}_{folders[1]}"
            return bin_of(folders[0]), two_level_code if two_level_code in rules else folders[1]
        return None, folders[0] if folders else None

    return {key: identify(folders) for key, folders in inner.items()}
