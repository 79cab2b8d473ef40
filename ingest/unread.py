"""Whether the files that a reading leaves unread could be the labels."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from wastebench.datasets.images import IMAGE_SUFFIXES
from wastebench.datasets.taxonomy.names import fold, words_of
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES, read_workbook
from wastebench.ingest.files import File
from wastebench.ingest.listing import Listing
from wastebench.ingest.source_files import SourceFiles

_NEVER_LABELS = re.compile(
    r"(readme|licen[cs]e|copying|citation|changelog|requirements|checksums?|(md5|sha\d+)sums?)\b.*|"
    # Documents, code and models.
    r".*\.(md|rst|pdf|docx?|pptx?|html?|css|js|py|ipynb|sh|bat|log|md5|sha\d*|"
    r"pt|pth|onnx|safetensors|ckpt|weights|cache|"
    # What cameras and photo editors keep beside a photo.
    r"xmp|aae|thm|dng|cr2|cr3|nef|arw|orf|raf|rw2|mov|mp4|avi|mkv|wav|psd)"
)
_LABEL_WORD = re.compile(
    "anno(t|tation)?s?|label(s|led|ed)?|instances|gt|truth|groundtruth|targets"
)
_ENDINGS = "|".join(suffix[1:] for suffix in IMAGE_SUFFIXES)
_IMAGE_NAME = re.compile(rf"(?<!\w)(\w++)\W?\.(?:{_ENDINGS})")
# A stem such as "7" or "glass" turns up in any table, so only a more telling one counts alone.
_TELLING_STEM = re.compile(r"(?=.*\d)(?=.*[^\W\d]).{5,}|0\d{3,}|\d{6,}")
_MOST_BYTES = 32 << 20
_SHAPES = 10


def unread_files(source: SourceFiles, listing: Listing) -> list[File]:
    """The files that `listing` did not use, and whose kind could hold labels."""
    unused = (file for file in source.files.others if file not in listing.used)
    return [file for file in unused if not _NEVER_LABELS.fullmatch(fold(file.name.name))]


def photos_meant(files: Iterable[File], photos: Iterable[File]) -> dict[File, set[File]]:
    """Those of `files` that pair with some of `photos` or name some, whatever their format."""
    by_stem: dict[str, list[File]] = {}
    by_last_word: dict[str, list[File]] = {}
    for photo in photos:
        stem = fold(photo.name.stem)
        by_stem.setdefault(stem, []).append(photo)
        for word in re.findall(r"\w+", stem)[-1:]:
            by_last_word.setdefault(word, []).append(photo)

    def paired(file: File) -> list[File]:
        """As with 1.txt, 1.jpg.json, 1_boxes.dat or gt_1.txt."""
        stem = fold(file.name.stem)
        forms = (stem, re.sub(r"[._-][^._-]*$", "", stem), re.sub(r"^[a-z]+[_-]", "", stem))
        rivals = next(filter(None, map(by_stem.get, forms)), [])
        near = [photo for photo in rivals if photo.name.parent.name == file.name.parent.name]
        return near or rivals[:1]

    # Binary formats put nothing between one name and the next, so names are sought by their shape.
    telling = set(filter(_TELLING_STEM.fullmatch, by_stem))
    shapes = Counter(re.sub(r"\d", r"\\d", re.escape(stem)) for stem in telling)
    usual = sorted((shape for shape, _ in shapes.most_common(_SHAPES)), key=len, reverse=True)
    stem_patterns = [r"[\w-]+", *(["|".join(usual)] if usual else [])]

    def named(file: File) -> list[File]:
        text = text_of(file)
        stems = {it for pattern in stem_patterns for it in re.findall(pattern, text)}
        found = [photo for stem in stems & telling for photo in by_stem[stem]]
        # One mention of 1.jpg does not name the 1.jpg of every class.
        for word, mentions in Counter(_IMAGE_NAME.findall(text)).items():
            found += by_last_word.get(word, [])[:mentions]
        return found

    return {file: set(found) for file in files if (found := paired(file) or named(file))}


def is_named_as_labels(file: File) -> bool:
    words = words_of(" ".join([*file.name.parts[-2:-1], file.name.stem]))
    return any(_LABEL_WORD.fullmatch(word) or word.endswith("labels") for word in words)


def text_of(file: File) -> str:
    """The legible text in a file of any kind, folded, as far as a quick look goes."""
    with suppress(OSError, ValueError):
        if file.name.suffix.lower() in WORKBOOK_SUFFIXES:
            sheets = read_workbook(file.path).values()
            return fold("\n".join("\t".join(row) for rows in sheets for row in rows))
        with file.path.open("rb") as content:
            # Without its zero bytes, a name in UTF-16 or in a NumPy array is plain too.
            return content.read(_MOST_BYTES).replace(b"\0", b"").decode(errors="replace").lower()
    return ""
