"""From the names that a source uses to its classes and bins."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.bins import one_spelling
from wastebench.datasets.taxonomy.names import fold, split_joined
from wastebench.datasets.taxonomy.published import misread_names
from wastebench.datasets.taxonomy.rules import Rule, code_key, index
from wastebench.datasets.taxonomy.tables import read_table
from wastebench.datasets.text import UnreadableText
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Listing

_LABEL_FILE = re.compile("label|class|rule|categor|names|dict|map|index|类|标签")
_MAX_LABEL_FILE_BYTES = 200_000
# Another script, read as Western European, gives runs of signs and accents that no word has.
_GARBLED = re.compile(r".*(?<![A-Za-z])[\xa1-\xff\u0152-\u0192\u2018-\u203a]{3}.*")


def find_label_file(files: Files, listing: Listing, codes: Iterable[str] = ()) -> dict[str, Rule]:
    """The rules of the source's label file that explains most `codes`, or else most labels."""
    keys = set(map(code_key, codes or listing.classes))
    tables: dict[File, dict[str, Rule]] = {}
    for file in files.ending_in(
        ".txt", ".json", ".csv", ".tsv", ".names", ".labels", *WORKBOOK_SUFFIXES
    ):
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


def name_classes(files: Files, listing: Listing) -> None:
    """Give the entries their final labels, and the listing its bins.

    All spellings of a class become one label, and one name under two bins becomes two.
    """
    rules = listing.rules or find_label_file(files, listing)
    uses = Counter((entry.bin, entry.label) for entry in listing.entries if entry.label)
    if garbled := [label for _, label in uses if _GARBLED.fullmatch(label)]:
        raise WastebenchError(
            f"The class '{garbled[0]}' is garbled, because its file is in an encoding that "
            "wastebench does not read. Save the file as UTF-8."
        )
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
        name = unicodedata.normalize("NFC", name).strip()
        # In a list of bins alone, each is a class, and goes by the name that a label file gives it.
        classes[bin, label] = (stated or name if bin == label else bin or stated), name

    spelling = {fold(name): name for _, name in reversed(classes.values())}
    bins = one_spelling([bin for bin, _ in classes.values() if bin])
    binned = {(bins[bin], fold(name)) for bin, name in classes.values() if bin}
    bin_counts = Counter(name for _, name in binned)
    labels = {
        key: spelling[fold(name)]
        + (f" ({bins[bin]})" if bin and bin_counts[fold(name)] > 1 else "")
        for key, (bin, name) in classes.items()
    }
    listing.entries = [replace(it, label=labels.get((it.bin, it.label))) for it in listing.entries]
    listing.bins = {labels[key]: bin for key, (bin, _) in classes.items() if bin}
