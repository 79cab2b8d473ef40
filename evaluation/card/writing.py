"""A dataset card as a page, and as the README.md that Hugging Face reads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wastebench.datasets.exporting.folders import MANIFEST
from wastebench.datasets.splits.plan import TRAIN, VAL
from wastebench.evaluation.card.facts import CardFacts
from wastebench.evaluation.card.sections import UNKNOWN, headlines, lead, samples, sections
from wastebench.evaluation.report.document import Document, Section, Text
from wastebench.evaluation.report.files import Destination
from wastebench.evaluation.report.markup import as_html, as_markdown

README = "README.md"
_HUB_LICENCE = re.compile(
    r"mit|apache-2\.0|bsd-[23]-clause|cc0-1\.0|cc-by(-sa)?-(3|4)\.0|cc-by-nc(-sa|-nd)?-(3|4)\.0|"
    r"cc-by-nd-4\.0|odbl|odc-by|pddl|cdla-permissive-[12]\.0|cdla-sharing-1\.0|unlicense"
)
_HUB_SIZES = {1_000: "n<1K", 10_000: "1K<n<10K", 100_000: "10K<n<100K", 10**6: "100K<n<1M"}


class CardDestination(Destination):
    """The Markdown has the name under which Hugging Face looks for it."""

    @property
    def pages(self) -> list[Path]:
        return [page.with_name(README) if page.suffix == ".md" else page for page in super().pages]


def card_document(card: CardFacts, items: pd.DataFrame) -> Document:
    """The photos are in the HTML alone, so that the Markdown can be published without them."""
    metadata = {
        "pretty_name": card.dataset,
        "license": _hub_licence([one.licence for one in card.sources if one.items]),
        "task_categories": ["image-classification"],
        "size_categories": [size for top, size in _HUB_SIZES.items() if card.items < top][:1],
        "tags": ["waste", "wastebench"],
    }
    photos = Section("samples", "Sample photos", list(samples(card, items)))
    return Document(
        "Dataset card",
        card.dataset,
        list(lead(card)),
        [*sections(card), photos],
        headlines(card),
        metadata,
    )


def write_card_beside_folders(
    card: CardFacts, items: pd.DataFrame, folder: Path, *, by_bin: bool
) -> None:
    """The card of a folder export also says how to load it, to people and to Hugging Face."""
    document, parts = card_document(card, items), list(card.split.counts) if card.split else []
    files = [
        {"split": "validation" if part == VAL else part, "path": f"{part}/**"} for part in parts
    ] or [{"split": TRAIN, "path": "*/**"}]
    layout = "/".join([*["PART"] * bool(parts), "BIN" if by_bin else "CLASS", "photo"])
    about = Text(
        f"The photos are in {layout}, upright and with no GPS position. Hugging Face's datasets, "
        f"torchvision's ImageFolder and timm load them as they are. {MANIFEST} has each one's "
        "SHA-256 checksum, source, label, group and part. To make another split, keep each group "
        "in one part."
    )
    document = replace(
        document,
        sections=[Section("files", "Files", [about]), *document.sections],
        metadata={
            **document.metadata,
            "configs": [{"config_name": "default", "data_files": files}],
        },
    )
    (folder / "card.html").write_text(as_html(document), "utf-8", newline="")
    (folder / README).write_text(as_markdown(document, "") + "\n", "utf-8", newline="")


def _hub_licence(licences: Sequence[str | None]) -> str | list[str]:
    """The Hub takes only the identifiers on its list. One unknown source makes the whole so."""
    if not (licences and all(licences)):
        return UNKNOWN
    names = (re.sub(r"\s+", "-", str(one).lower()) for one in licences)
    known = sorted({name if _HUB_LICENCE.fullmatch(name) else "other" for name in names})
    return known[0] if len(known) == 1 else known
