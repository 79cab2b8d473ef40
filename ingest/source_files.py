"""A source as its readers see it."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from wastebench.datasets.text import UnreadableText, parse_json, read_text
from wastebench.ingest.files import File, Files
from wastebench.ingest.image_index import ImageIndex
from wastebench.ingest.layout import Layout, read_layout
from wastebench.ingest.listing import Listing

_KEPT_CHARACTERS = 4096


class SourceFiles:
    """A source's files and the user's options. Every reader tries it, so work is done once.

    Attributes:
        files: Every file in the source.
        images: Finds the image that an annotation means.
        format: The value of `--format`, if it was given.
        label_field: The value of `--label-field`, if it was given.
        only: The annotation file that was given as the source, if one was.
    """

    def __init__(
        self,
        files: Files,
        *,
        format: str | None = None,
        label_field: str | None = None,
        only: File | None = None,
    ) -> None:
        self.files = files
        self.format = format
        self.label_field = label_field
        self.only = only
        self._by_suffix: dict[str, list[File]] = {}
        for file in files.others:
            self._by_suffix.setdefault(file.name.suffix.lower(), []).append(file)
        self._texts: dict[File, str] = {}
        self._json_keys: dict[File, frozenset[str]] = {}

    @cached_property
    def images(self) -> ImageIndex:
        """Finds an image by the name that an annotation gives it."""
        return ImageIndex(self.files.images)

    @cached_property
    def layout(self) -> Layout:
        """What the names of the folders above the images say."""
        above = {image.name.parts[:-1] for image in self.files.images}
        return read_layout(above, is_forced=self.format == "folders")

    def ending_in(self, *suffixes: str) -> list[File]:
        """The files with these endings, which are given in lower case."""
        return [file for suffix in suffixes for file in self._by_suffix.get(suffix, [])]

    def annotations(self, *suffixes: str) -> list[File]:
        """The files to read labels from: those with these endings, or the one that was given."""
        if self.only:
            return [self.only] if self.only.name.suffix.lower() in suffixes else []
        return self.ending_in(*suffixes)

    def text(self, file: File) -> str:
        """A file's text, in whichever encoding it was saved."""
        if file in self._texts:
            return self._texts[file]
        text = read_text(file.path)
        if len(text) <= _KEPT_CHARACTERS:
            self._texts[file] = text
        return text

    def json_with(self, keys: set[str], listing: Listing) -> Iterator[tuple[File, Any]]:
        """Each JSON file whose object, or some object of whose list, has `keys`; and its content.

        A file that is not valid JSON is added to the `listing`'s refused files.
        """
        for file in self.annotations(".json"):
            if not keys <= self._json_keys.get(file, keys):
                continue
            try:
                content = parse_json(self.text(file), file.path)
            except UnreadableText as error:
                listing.refused[file] = error.reason
                continue
            records = content if isinstance(content, list) else [content]
            found = frozenset(key for one in records if isinstance(one, dict) for key in one)
            self._json_keys[file] = found
            if keys <= found:
                yield file, content


def parse_xml(text: str, path: Path) -> ElementTree.Element:
    """The root element, with no namespaces in the tags."""
    if "<!ENTITY" in text:
        raise UnreadableText(path, "it declares XML entities, which are never expanded")
    try:
        # The declared encoding is often wrong or misspelt, so it is dropped.
        root = ElementTree.fromstring(re.sub(r"^\s*<\?xml.*?>", "", text))
    except ElementTree.ParseError as error:
        raise UnreadableText(path, f"it is cut off or not XML ({error})") from error
    if "xmlns" in text:
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root
