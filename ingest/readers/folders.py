"""Images whose folders name their classes, and images with no labels yet."""

from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import bin_named
from wastebench.datasets.taxonomy.rules import Rule, code_key
from wastebench.ingest.classes import find_label_file
from wastebench.ingest.layout import Folders, Remaining
from wastebench.ingest.listing import Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles


@register("folders", "class folders", of_annotations=False)
def read_folders(source: SourceFiles, listing: Listing) -> None:
    names, parts = source.layout.names, source.layout.parts
    if not source.layout.classes:
        listing.description = "unlabelled images"
    listing.rules = find_label_file(source.files, listing, source.layout.classes)
    classes = _classes(names, listing.rules)
    for image in source.files.images:
        folders = image.name.parts[:-1]
        bin, label = classes[folders]
        listing.entries.append(Entry(image, label, parts.get(folders), bin=bin))
    if nameless := sorted({"/".join(path) for path, left in names.items() if path and not left}):
        listing.notes.append(
            f"The photos in {listed(nameless, 3)} have no label, since no folder there names a "
            "class. If one does, use --format folders."
        )


@register("flat", "unlabelled images", of_annotations=False)
def read_flat(source: SourceFiles, listing: Listing) -> None:
    listing.entries = [Entry(image) for image in source.files.images]


def _classes(
    names: Remaining, rules: dict[str, Rule]
) -> dict[Folders, tuple[str | None, str | None]]:
    """The bin, if one is stated, and the class of each folder. Deeper ones only sort photos."""

    def bin_of(top: str) -> str | None:
        rule = rules.get(code_key(top))
        return bin_named(rule.new or top if rule else top)

    are_bins = all(bin_of(folders[0]) for folders in names.values() if folders)

    def identify(folders: Folders) -> tuple[str | None, str | None]:
        if are_bins and len(folders) > 1:
            two_level_code = f"{folders[0]}_{folders[1]}"
            return bin_of(folders[0]), two_level_code if two_level_code in rules else folders[1]
        return None, folders[0] if folders else None

    return {path: identify(folders) for path, folders in names.items()}
