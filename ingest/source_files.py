"""A source as its readers see it."""

from wastebench.ingest.files import File, Files
from wastebench.ingest.image_index import ImageIndex


class SourceFiles:
    def __init__(self, files: Files, label_field: str | None, only: File | None) -> None:
        self.files = files
        self.images = ImageIndex(files.images)
        self.label_field = label_field
        self.only = only

    def annotations(self, *suffixes: str) -> list[File]:
        """The files to read labels from: those with these endings, or the one that was given."""
        found = self.files.ending_in(*suffixes)
        return [self.only] if self.only in found and self.only else found
