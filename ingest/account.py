"""Where every file of a source went."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wastebench.ingest.files import MISNAMED, Files
from wastebench.ingest.listing import Listing


@dataclass(frozen=True)
class Account:
    """Each of the `total` files is ingested, read as annotations, ignored, or set aside."""

    total: int
    ingested: int
    annotations: int = 0
    ignored: int = 0
    set_aside: dict[str, str] = field(default_factory=dict)
    """Each such file's name, and the reason."""
    not_found: list[str] = field(default_factory=list)
    """Images that the annotations name and the source lacks, or has more than once."""
    bad_records: list[str] = field(default_factory=list)
    """Rows, lines and shapes that were set aside while the rest of their file was read."""


def account_for(files: Files, listing: Listing, unreadable: Mapping[str, str]) -> Account:
    """`unreadable` gives the reason for each path that could not be decoded."""
    listed = listing.images
    others = {*files.others, *files.litter, *files.masks, *files.misnamed}
    # Images that came out of other files count too.
    images = dict.fromkeys(files.images)
    images |= dict.fromkeys(
        [*sorted(listed - images.keys()), *sorted(listing.refused.keys() - others)]
    )
    reasons = {
        image: unreadable.get(str(image.path))
        if image in listed
        else listing.refused.get(image, "no annotation names it")
        for image in images
    }
    set_aside = {image: reason for image, reason in reasons.items() if reason}
    refused = {
        file: why
        for file, why in listing.refused.items()
        if file not in listing.used and file not in images
    }
    refused |= dict.fromkeys(files.misnamed, MISNAMED)
    return Account(
        total=len(images) + len(others),
        ingested=len(images) - len(set_aside),
        annotations=len(others & listing.used),
        ignored=len(others - listing.used - refused.keys()),
        set_aside={str(file.name): reason for file, reason in (refused | set_aside).items()},
        not_found=list(dict.fromkeys(listing.unmatched)),
        bad_records=listing.bad_records,
    )
