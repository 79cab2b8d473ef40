"""Photos whose names say that they were made from one original, or cut from one clip."""

import re
from collections import Counter
from dataclasses import replace

from wastebench.datasets.taxonomy.names import fold
from wastebench.ingest.files import File
from wastebench.ingest.listing import Entry, Listing

_ROBOFLOW = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|webp|heic|avif|tiff?))?\.rf\.[0-9a-z]{16,}.*")
_EDIT = "aug|augmented|[hv]?flip|flipped|mirror|mirrored|rot|rotate|rotated|blur|bright|noise|crop"
_EDITS = re.compile(rf"^(?:(?:{_EDIT})[_-]?\d*[_-])+|(?:[ _-](?:{_EDIT})(?:[_-]?\d+)?)+$")
_FRAME = re.compile(r"(.*?)[ _.-]*(?:(?<![a-z])frame|[_.](?:mp4|mov|avi|mkv))[ _-]*(\d+)")


def name_groups(listing: Listing) -> None:
    """Give each entry that has no group the one that its photo's name implies, if any."""
    photos = {entry.image: entry for entry in listing.entries}
    stems = {image: fold(image.name.stem) for image in photos}
    originals = {image: _ROBOFLOW.sub(r"\1", stem) for image, stem in stems.items()}
    groups = _edited_copies(photos, stems)
    for image, original in originals.items():
        if original != stems[image]:
            # Different uploads may have one name. Roboflow keeps an upload's copies in one folder,
            # so across folders and labels it is for the audit to compare the pictures.
            label = "" if photos[image].box else photos[image].label or ""
            groups[image] = f"{image.name.parent / original} {label}".strip()
    groups |= _clips(photos, originals, listing)
    sizes = Counter(groups.values())
    listing.entries = [
        replace(entry, group=group) if group and sizes[group] > 1 and not entry.group else entry
        for entry in listing.entries
        for group in [groups.get(entry.image)]
    ]


def _edited_copies(photos: dict[File, Entry], stems: dict[File, str]) -> dict[File, str]:
    """Names such as "can7_flip" count only where can7 is there too, with the same label."""
    bases = {image: (_EDITS.sub("", stem), photos[image].label) for image, stem in stems.items()}
    edited = {base for image, base in bases.items() if base[0] != stems[image]}
    unedited = Counter(base for image, base in bases.items() if base[0] == stems[image])
    return {
        # Where several originals have the name, each goes with the copies in its own folder.
        image: f"{image.name.parent / stem if unedited[stem, label] > 1 else stem} {label or ''}"
        for image, (stem, label) in bases.items()
        if (stem, label) in edited and unedited[stem, label]
    }


def _clips(photos: dict[File, Entry], stems: dict[File, str], listing: Listing) -> dict[File, str]:
    frames = {image: found for image, stem in stems.items() if (found := _FRAME.fullmatch(stem))}
    folders: dict[tuple[str, ...], set[object]] = {}
    for image, found in frames.items():
        folders.setdefault(found.groups(), set()).add(image.name.parent)
    # A frame number that two folders have shows that each counts its own clips.
    reused = {clip for (clip, _), places in folders.items() if len(places) > 1} | {""}
    clips = {}
    for image, found in frames.items():
        clip = str(image.name.parent / found[1]) if found[1] in reused else found[1]
        # A belt's video shows other objects as it goes on, so its authors may split it in time.
        clips[image] = f"clip {clip} {(photos[image].box and photos[image].given_split) or ''}"

    count = len(set(clips.values()))
    classes = {entry.label for entry in photos.values() if not entry.box}
    if 2 * len(clips) > len(photos) and count <= max(2, len(classes)):
        listing.notes.append(
            "The photos are frames of too few clips to keep whole clips for testing. Frames that "
            "look alike are grouped, but test figures will flatter: film more clips."
        )
        return {}
    return {image: clip.strip() for image, clip in clips.items()}
