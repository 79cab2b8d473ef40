"""TrashNet, by Gary Thung and Mindy Yang, fetched by name."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.hub import fetch
from wastebench.ingest.listing import Listing

NAME = "trashnet"
REPOSITORY = "garythung/trashnet"
ORIGIN = f"hf:{REPOSITORY}"
ARCHIVE = "dataset-resized.zip"
CREDIT = {
    "authors": "Gary Thung and Mindy Yang",
    "licence": "MIT",
    "link": "https://github.com/garythung/trashnet",
}
CLASS_COUNTS = {
    "cardboard": 403,
    "glass": 501,
    "metal": 410,
    "paper": 594,
    "plastic": 482,
    "trash": 137,
}


def download() -> Path:
    return fetch(REPOSITORY, ARCHIVE, kind="dataset", what="TrashNet")


def are_its_photos(names: Iterable[str]) -> bool:
    """Whether these are the names of all of TrashNet's photos, and of no others."""
    own = {f"{label}{at + 1}" for label, count in CLASS_COUNTS.items() for at in range(count)}
    return {PurePosixPath(name).stem for name in names} == own


def check_counts(found: Listing) -> None:
    counts = Counter(entry.label or "no class" for entry in found.entries)
    wrong = [
        f"{counts[name]} in {name} instead of {CLASS_COUNTS.get(name, 0)}"
        for name in sorted(counts.keys() | CLASS_COUNTS.keys())
        if counts[name] != CLASS_COUNTS.get(name, 0)
    ]
    if wrong:
        raise WastebenchError(
            f"The downloaded {ARCHIVE} is not the published TrashNet: it has {listing(wrong)}. "
            "Get the photos from the authors, and give their folder."
        )
