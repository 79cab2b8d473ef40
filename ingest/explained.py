"""The rule that a reading must explain the source's files, and what to say when it does not."""

from wastebench.datasets.errors import WastebenchError, counted
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold, words_of
from wastebench.datasets.taxonomy.published import are_waste_classes
from wastebench.ingest.files import MISNAMED, File
from wastebench.ingest.listing import Listing
from wastebench.ingest.registry import all_readers
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.unread import is_named_as_labels, photos_meant, text_of, unread_files

SUBSTANTIAL_SHARE = 0.2
_SUBSTANTIAL_COUNT = 1000
"""Enough whatever the source's size, since only the start of a huge file is searched."""
_GLANCE = 100_000
_MOST_GLANCES = 50


def check_explained(
    source: SourceFiles, chosen: Listing, readings: list[Listing], of_annotations: bool
) -> None:
    """Stop if files that `chosen` leaves unread seem to hold labels that it lacks.

    `readings` are what every reader of annotations made of the source.
    """
    photos = source.files.images
    labelled = {entry.image for entry in chosen.entries if entry.label and of_annotations}
    open_photos = [photo for photo in photos if photo not in labelled]
    # What the chosen reader understood and found damaged is already set aside with its reason.
    known = chosen.refused if of_annotations else {}
    unread = [file for file in unread_files(source, chosen) if file not in known]
    enough = min(SUBSTANTIAL_SHARE * len(photos), _SUBSTANTIAL_COUNT)
    reasons = {file: why for it in (chosen, *readings) for file, why in it.refused.items()}
    lost = [it for it in readings if not it.entries and (it.unmatched or _lacks_images(it))]
    if len(open_photos) > enough and unread:
        meant = photos_meant(unread, open_photos)
        count = len(set().union(*meant.values()))
        if count > enough and (count > 1 or not are_waste_classes(chosen.classes)):
            if understood := [it for it in lost if it.used >= meant.keys()]:
                raise nothing_found(source, understood)
            share = f"name or pair with {count:,} of the {counted(len(photos), 'photo')}"
            raise _unread(source, sorted(meant, key=lambda it: -len(meant[it])), share, reasons)
    if of_annotations or are_waste_classes(chosen.classes):
        return

    # Nothing shows that these folders are classes, so weaker signs of other labels count too.
    if len(chosen.classes) < 2 and len(source.files.masks) > enough:
        raise WastebenchError(
            f"The only labels in {source.files.title} are masks, such as "
            f"{source.files.masks[0].name}, and wastebench reads no classes from masks. Export "
            "the labels as COCO, or ingest the photos unlabelled with --format flat."
        )
    failures = sum(len(it.unmatched) + len(it.refused) for it in lost)
    if lost and (len(chosen.classes) < 2 or 2 * failures > len(photos)):
        raise nothing_found(source, lost)
    likeliest = sorted(unread, key=is_named_as_labels, reverse=True)[:_MOST_GLANCES]
    if suspects := [it for it in likeliest if _is_suspect(it, chosen.classes, it in reasons)]:
        raise _unread(source, suspects, "may hold the labels", reasons)
    chosen.refused |= {file: reasons[file] for file in unread if file in reasons}


def _is_suspect(file: File, classes: set[str], is_damaged: bool) -> bool:
    """Whether a file that names no photo could still label them, as by their order."""
    text, is_data = text_of(file)[:_GLANCE], file.name.suffix.lower() != ".txt"
    # A file that lists the folders' names bears them out.
    named = sum(fold(name) in text for name in classes)
    if len(classes) > 1 and 2 * named > len(classes) and not is_damaged:
        return False
    # One folder that is not named after any waste is more likely a wrapper than a class.
    if (len(classes) == 1 and is_data) or (len(classes) < 2 and is_damaged):
        return True
    waste = [word for word in set(words_of(text)) if is_data and are_waste_classes([word])]
    return is_named_as_labels(file) or len(waste) > 1


def _unread(
    source: SourceFiles, files: list[File], sign: str, reasons: dict[File, str]
) -> WastebenchError:
    if files[0].path.is_file() and not files[0].path.stat().st_size:
        reasons = {files[0]: "it is empty"}
    damaged = next((file for file in files if file in reasons), None)
    cause = f" ({damaged.name}: {reasons[damaged]})" if damaged else ""
    return WastebenchError(
        f"{source.files.title} has files that {sign}, and were not read: "
        f"{listed((file.name for file in files), 3)}{cause}. "
        f"{'Repair them, or save' if damaged else 'Save'} the labels in a format that wastebench "
        "reads, such as a CSV file with the columns path and label. If they are not labels, use "
        "--format folders to take the folders' names as classes, or --format flat for none."
    )


def _lacks_images(listing: Listing) -> bool:
    return any("image matches" in why for why in listing.refused.values())


def nothing_found(source: SourceFiles, readings: list[Listing]) -> WastebenchError:
    """The error for a source in which `readings` found no item."""
    files = source.files
    if files.misnamed and not files.images:
        return WastebenchError(f"{files.misnamed[0].name} cannot be read: {MISNAMED}.")
    if lost := [it for it in readings if it.unmatched or _lacks_images(it)]:
        names = listed(sorted({file.name for it in lost for file in (*it.used, *it.refused)}), 3)
        return WastebenchError(
            f"The annotations in {files.title} ({names}) match no single image there. "
            "Say where the photos are with --images, or use --format folders to ignore them."
        )
    causes = [record for it in readings for record in it.bad_records]
    causes += [f"{file.name}: {why}" for it in readings for file, why in it.refused.items()]
    if not causes and not source.only and not files.images:
        others = [file.name for file in unread_files(source, Listing("", ""))]
        return WastebenchError(
            f"There are no images in {files.title}"
            + (f", and nothing that wastebench reads in {listed(others, 3)}" if others else "")
            + ". Give a folder that has one folder of photos for each class."
        )
    how = f"as {source.format}" if source.format else "in any known format"
    return WastebenchError(
        f"No labels in {source.only.path if source.only else files.title} can be read {how}"
        f"{f' ({causes[0]})' if causes else ''}. "
        f"Repair them, or choose a --format: {listed(all_readers(), 30)}."
    )
