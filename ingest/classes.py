"""From the names that a source uses to its classes and bins."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold, split_joined
from wastebench.datasets.taxonomy.published import misread_names
from wastebench.datasets.taxonomy.rules import Rule, code_key, index
from wastebench.datasets.taxonomy.tables import read_table
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Listing

_LABEL_FILE = re.compile("label|class|rule|categor|names|dict|map|index|类|标签")
_MAX_LABEL_FILE_BYTES = 200_000


def find_label_file(files: Files, codes: set[str], listing: Listing) -> dict[str, Rule]:
    """The rules of the source's label file that explains most of `codes`, if one does."""
    keys = set(map(code_key, codes))
    tables: dict[File, dict[str, Rule]] = {}
    for file in files.ending_in(".txt", ".json", ".csv", ".tsv", ".names"):
        is_likely = _LABEL_FILE.search(fold(file.name.name)) and file not in listing.used
        if is_likely and file.path.is_file() and file.path.stat().st_size < _MAX_LABEL_FILE_BYTES:
            try:
                tables[file] = index(read_table(file.path))
            except UnreadableText as error:
                listing.refused[file] = error.reason
    explained = {file: len(keys & table.keys()) for file, table in tables.items()}
    best = max(explained, key=lambda file: explained[file], default=None)
    if best is None or not explained[best] or 2 * explained[best] < len(keys):
        return {}
    if unknown := sorted(key for key in keys - tables[best].keys() if key.isdecimal()):
        # Most often the file counts from 0 and the labels from 1, which would misname them all.
        raise WastebenchError(
            f"{best.path} names no class {listed(unknown)}, so its numbers cannot be trusted. "
            "Write each class's number and name on a line of that file."
        )
    listing.used.add(best)
    listing.description += f", with the classes in {best.name.name}"
    return tables[best]


def name_classes(listing: Listing, rules: dict[str, Rule], bins: Sequence[str | None] = ()) -> None:
    """Give the entries their final labels, and the listing its bins.

    `bins` may state one for each entry. All spellings of a class become one label, and one name
    under two bins becomes two.
    """
    given = list(
        zip(
            bins or [None] * len(listing.entries),
            (entry.label for entry in listing.entries),
            strict=True,
        )
    )
    uses = Counter((bin, label) for bin, label in given if label)
    joined = {label: split_joined(label) for _, label in uses}
    # Most names must be joined, or a class such as "food_can" would lose its first half.
    are_joined = 2 * sum(bin is not None for bin, _ in joined.values()) > len(joined)

    classes: dict[tuple[str | None, str | None], tuple[str | None, str]] = {}
    for (bin, label), _ in uses.most_common():
        meant = misread_names().get(label, label)
        rule = rules.get(code_key(meant))
        stated, name = joined[label] if are_joined else (None, meant)
        if rule is not None:
            stated, name = rule.bin or stated, rule.new or name
        classes[bin, label] = bin or stated, unicodedata.normalize("NFC", name).strip()

    spelling = {fold(name): name for _, name in reversed(classes.values())}
    bin_counts = Counter(
        name for _, name in {(bin, fold(name)) for bin, name in classes.values() if bin}
    )
    labels = {
        key: spelling[fold(name)] + (f" ({bin})" if bin and bin_counts[fold(name)] > 1 else "")
        for key, (bin, name) in classes.items()
    }
    listing.entries = [
        replace(entry, label=labels.get(key))
        for entry, key in zip(listing.entries, given, strict=True)
    ]
    listing.bins = {labels[key]: bin for key, (bin, _) in classes.items() if bin}


def name_classes_from(files: Files, listing: Listing, fallback: Sequence[Rule] = ()) -> None:
    """`name_classes`, with the source's own label file, or else the `fallback` rules."""
    codes = {entry.label for entry in listing.entries if entry.label}
    name_classes(listing, index(list(fallback)) | find_label_file(files, codes, listing))
