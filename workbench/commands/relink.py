"""relink: find a source's photos again after they have moved."""

from dataclasses import dataclass
from pathlib import Path

from wastebench.command import command
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store.dataset import Store
from wastebench.datasets.store.derived import settle
from wastebench.datasets.store.state import Source
from wastebench.ingest.relink import find_photos, repointed
from wastebench.ingest.sources import identify, locate


@dataclass(frozen=True)
class Relinked:
    dataset: str
    source: str
    relinked: int
    """Photos that were found again."""
    not_found: list[str]


@command
def relink(name: str, folder: str | Path) -> Relinked:
    """Point a source's items at the same photos, known by their content, in another place.

    Args:
        name: The dataset.
        folder: Where the photos are now.

    Returns:
        How many were found, and which were not.
    """
    place = locate(folder)
    root = place if place.is_dir() else place.parent
    store = Store.find(name) or Store.open(name)
    with store.editing():
        items, moved = store.items(), store.moved_sources()
        found = find_photos(items, root)
        if not found:
            raise WastebenchError(
                f"None of the photos of '{name}' are in {folder}. Give the folder they moved to."
            )
        sources = [source for source in store.state.sources if source.name in found]
        source = max(sources, key=lambda it: (it in moved, len(found[it.name])))
        own = items[items["source"] == source.name]
        _move(source, identify(folder)[1], root)
        store.write(items, hit := repointed(own, found[source.name]), with_state=True)
        settle(store)
    lost = own.drop(hit.index)
    not_found = sorted(set(lost["name"][~lost["missing"]]))
    return Relinked(name, source.name, len(found[source.name]), not_found)


def _move(source: Source, origin: str, root: Path) -> None:
    beside = root / Path(source.origin).name
    if "images" in source.options:
        source.options["images"] = origin
    elif Path(source.origin).parent == Path(source.photos) and beside.is_file():
        source.origin = str(beside)  # A label list that moved with its photos.
    else:
        source.origin = origin
    source.photos = str(root)
