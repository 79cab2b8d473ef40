"""A dataset card's words and tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import pandas as pd

from wastebench.datasets.curation.findings import findings, reason_title
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.taxonomy.bins import NO_BIN
from wastebench.evaluation.card.facts import NO_PART, UNLABELLED, CardFacts, ClassFacts, final_set
from wastebench.evaluation.formats import percent
from wastebench.evaluation.report.document import (
    Block,
    Facts,
    Headline,
    Picture,
    Section,
    Strips,
    Table,
    Text,
)
from wastebench.evaluation.report.thumbnails import thumbnails

UNKNOWN = "unknown"
_PHOTOS_OF_A_CLASS, _MOST_PHOTOS = 6, 420


def headlines(card: CardFacts) -> list[Headline]:
    bins = {one.bin for one in card.classes if one.bin}
    classes, sources = len(card.classes), len(card.sources)
    return [
        Headline(f"{card.items:,}", "items", f"of {card.found:,} found", name="items"),
        Headline(
            f"{classes:,}",
            "class" if classes == 1 else "classes",
            f"in {counted(len(bins), 'bin')}",
        ),
        Headline(
            f"{sources:,}",
            "source" if sources == 1 else "sources",
            listing((one.source for one in card.sources), 5),
        ),
    ]


def lead(card: CardFacts) -> Iterator[Block]:
    boxes = f" {counted(card.boxes, 'item is a box', 'items are boxes')} cut from larger photos."
    yield Text(
        f"Photos of waste, for classification. The final set has the {counted(card.items, 'item')} "
        f"that are labelled and not set aside.{boxes if card.boxes else ''}"
    )
    if unknown := card.unlicensed:
        yield Text(
            f"The licence of {listing(unknown)} is unknown, so nothing here shows that those "
            "photos may be passed on.",
            "note",
        )
    if card.unaudited:
        yield Text(
            f"{counted(card.unaudited, 'item has', 'items have')} not been checked for copies and "
            "repeated shots.",
            "note",
        )


def sections(card: CardFacts) -> list[Section]:
    return [
        Section("sources", "Sources", [source_table(card)]),
        Section("counts", "Counts", list(_counts(card))),
        Section("cleaning", "From the raw sources to the final set", list(_cleaning(card))),
        Section("sizes", "Sizes", [_size_table(card)] if card.sizes else []),
        Section("overlap", "Overlap between sources", list(_overlap(card))),
        Section("split", "The split", list(_split(card))),
        Section("limits", "Known limits", list(_limits(card))),
    ]


def source_table(card: CardFacts) -> Table:
    rows = [
        [
            one.source,
            ", ".join(filter(None, [one.authors, one.link])) or UNKNOWN,
            one.licence or UNKNOWN,
            *_figures(one.found, one.items),
        ]
        for one in card.sources
    ]
    header = ["Source", "Credit", "Licence", "Found", "Final set"]
    return Table("source-list", "Sources", header, rows, left=3)


def bin_table(card: CardFacts) -> Table:
    rows = [[bin, len(own), *_sums(card, own)] for bin, own in _by_bin(card)]
    rows.append(["All", len(card.classes), *_sums(card, card.classes)])
    return Table("bins", "By bin", ["Bin", "Classes", *_count_titles(card)], rows, totals=1)


def samples(card: CardFacts, items: pd.DataFrame) -> Iterator[Strips]:
    """A row of each class. Its sources take turns, and no object is shown twice."""
    final = final_set(items).sort_values("content_hash")
    final = final[final["shot_group"].isna() | ~final.duplicated(["label", "shot_group"])]
    turn = final.groupby(["label", "source"]).cumcount().sort_values(kind="stable")
    each = min(_PHOTOS_OF_A_CLASS, max(1, _MOST_PHOTOS // max(1, len(card.classes))))
    shown = final.loc[turn.index].groupby("label").head(each)
    pictures: dict[str, list[Picture]] = {}
    for label, source, one in zip(shown["label"], shown["source"], thumbnails(shown), strict=True):
        pictures.setdefault(label, []).append(replace(one, title=label, detail=source))
    for bin, own in _by_bin(card):
        yield Strips(bin, "", [pictures[one.name] for one in own])


def _counts(card: CardFacts) -> Iterator[Block]:
    if not card.classes:
        yield Text("No item in use has a label yet.")
        return
    yield bin_table(card)
    rows = [[one.bin or NO_BIN, one.name, *_sums(card, [one])] for one in card.classes]
    rows.append(["All", "", *_sums(card, card.classes)])
    yield Table(
        "classes", "By class", ["Bin", "Class", *_count_titles(card)], rows, left=2, totals=1
    )
    if len(names := [one.source for one in card.sources if one.items]) > 1:
        rows = [
            [bin, *_figures(*(sum(one.sources.get(name, 0) for one in own) for name in names))]
            for bin, own in _by_bin(card)
        ]
        yield Table("bins-by-source", "By bin and source", ["Bin", *names], rows)


def _by_bin(card: CardFacts) -> list[tuple[str, list[ClassFacts]]]:
    return [(bin or NO_BIN, list(own)) for bin, own in groupby(card.classes, lambda it: it.bin)]


def _parts(card: CardFacts) -> list[str]:
    has_unplaced = any(NO_PART in one.parts for one in card.classes)
    return [*(card.split.counts if card.split else ()), *[NO_PART] * has_unplaced]


def _count_titles(card: CardFacts) -> list[str]:
    return ["Found", "Final set", *_parts(card)]


def _sums(card: CardFacts, classes: Sequence[ClassFacts]) -> list[str]:
    parts = sum((Counter(one.parts) for one in classes), Counter[str]())
    found, kept = sum(one.found for one in classes), sum(one.items for one in classes)
    return _figures(found, kept, *(parts[part] for part in _parts(card)))


def _figures(*numbers: int) -> list[str]:
    return [f"{number:,}" for number in numbers]


def _cleaning(card: CardFacts) -> Iterator[Block]:
    def row(title: str, numbers: list[int]) -> list[str]:
        return [title, *_figures(*numbers, *[sum(numbers)] * (len(numbers) > 1))]

    names = [one.source for one in card.sources]
    rows = [row("Found", [one.found for one in card.sources])]
    for why, by_source in card.left_out.items():
        title = "no label" if why == UNLABELLED else reason_title(why)
        rows.append(row(f"Left out: {title}", [by_source.get(name, 0) for name in names]))
    rows.append(row("Final set", [one.items for one in card.sources]))
    note = (
        "Only unreadable files, copies and leaks are set aside automatically. Of a picture's "
        "copies one is kept, unless their labels differ. No model's opinion changes a label or "
        "removes an item."
    )
    header = ["", *names, *["All"] * (len(names) > 1)]
    yield Table("left-out", "From the raw sources to the final set", header, rows, note, totals=1)
    if card.relabelled:
        yield Text(f"Reviewers changed the label of {counted(card.relabelled, 'item')}.")


def _size_table(card: CardFacts) -> Table:
    def spread(sizes: tuple[int, int, int]) -> str:
        least, median, most = sizes
        return f"{median:,}" if least == most else f"{median:,} ({least:,} to {most:,})"

    rows = [
        [one.source, spread(one.width), spread(one.height), f"{one.file_bytes / 1e6:,.1f}"]
        for one in card.sizes
    ]
    note = "Of the final set, in pixels: the median, with the least and the most."
    return Table("size-list", "Sizes", ["Source", "Width", "Height", "Megabytes"], rows, note)


def _overlap(card: CardFacts) -> Iterator[Block]:
    if card.overlaps:
        yield Table(
            "overlaps",
            "Overlap between sources",
            ["Source", "Other source", "Pictures in both", "Labelled differently", "Shared groups"],
            [
                [one.first, one.second, *_figures(one.pictures, one.conflicting, one.groups)]
                for one in card.overlaps
            ],
            "Before cleaning. A picture counts even if it was resized or edited. A group also "
            "holds further shots of one object. Other pairs of sources share nothing.",
            left=2,
        )
    elif len(card.sources) > 1:
        says = "It has not been checked for every item." if card.unaudited else "None was found."
        yield Text(says)


def _split(card: CardFacts) -> Iterator[Block]:
    if (split := card.split) is None:
        yield Text("The dataset has not been split.")
        return
    placed = sum(split.counts.values())
    within = ", within each class" if split.is_stratified else ""
    yield Facts(
        {
            "Method": f"{split.description}{within}",
            "Parts": ", ".join(
                f"{part} {count:,} ({percent(count / placed)})"
                for part, count in split.counts.items()
            ),
            "Groups": f"{split.groups:,}, the largest of {counted(split.largest_group, 'item')}",
            "Groups in more than one part": f"{split.groups_across_parts:,}",
        }
    )
    yield Text(
        "Copies, repeated shots of one object and boxes of one photo form a group, which is placed "
        "whole. The split adds no oversampled or augmented item."
    )
    yield from (Text(note, "note") for note in split.notes)


def _limits(card: CardFacts) -> Iterator[Block]:
    yield from (Text(warning, "note") for warning in card.warnings)
    if card.unreviewed:
        yield Table(
            "unreviewed",
            "Findings that nobody has reviewed",
            ["Finding", "Items"],
            [[findings()[kind].title, f"{count:,}"] for kind, count in card.unreviewed.items()],
            "These are the audit's doubts, and may be unfounded. The items are in the final set.",
        )
