"""How the item table's columns lie in a FiftyOne sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import fiftyone as fo
from bson import ObjectId


@dataclass(frozen=True)
class Column:
    field: str
    kind: type
    section: str
    """The group of the App's sidebar that shows it."""
    editable: bool = False
    """The others are derived or bookkeeping, so FiftyOne refuses an edit that would not last."""
    element: type | None = None


COLUMNS = {
    "label": Column("ground_truth", fo.Classification, "labels", editable=True),
    "major": Column("major", fo.Classification, "labels"),
    "original_label": Column("original_label", fo.StringField, "origin"),
    "source_label": Column("source_label", fo.StringField, "origin"),
    "issues": Column("issues", fo.ListField, "findings", element=fo.StringField),
    "reasons": Column("reasons", fo.ListField, "findings", element=fo.StringField),
    "excluded": Column("excluded", fo.BooleanField, "findings", editable=True),
    "excluded_reason": Column("excluded_reason", fo.StringField, "findings"),
    "unreadable": Column("unreadable", fo.StringField, "origin"),
    "missing": Column("missing", fo.BooleanField, "origin"),
    "copy_group": Column("copy_group", fo.StringField, "findings"),
    "label_score": Column("label_score", fo.FloatField, "scores"),
    "suggested_label": Column("suggested_label", fo.StringField, "findings"),
    "suggestion_confidence": Column("suggestion_confidence", fo.FloatField, "scores"),
    "off_topic_score": Column("off_topic_score", fo.FloatField, "scores"),
    "off_topic_kind": Column("off_topic_kind", fo.StringField, "scores"),
    "unfamiliarity": Column("unfamiliarity", fo.FloatField, "scores"),
    "quality_score": Column("quality_score", fo.FloatField, "scores"),
    "padding": Column("padding", fo.FloatField, "scores"),
    "flaws": Column("flaws", fo.ListField, "scores", element=fo.StringField),
    "split": Column("split", fo.StringField, "splits", editable=True),
    "split_group": Column("split_group", fo.StringField, "splits"),
    "shot_group": Column("shot_group", fo.StringField, "splits"),
    "given_split": Column("given_split", fo.StringField, "splits"),
    "last_split": Column("last_split", fo.StringField, "splits"),
    "source": Column("source", fo.StringField, "origin"),
    "name": Column("name", fo.StringField, "origin"),
    "folder": Column("folder", fo.StringField, "origin", editable=True),
    "day": Column("day", fo.StringField, "origin", editable=True),
    "camera": Column("camera", fo.StringField, "origin", editable=True),
    "path": Column("source_path", fo.StringField, "origin"),
    "box": Column("box", fo.ListField, "origin", element=fo.IntField),
    "box_clipped": Column("box_clipped", fo.BooleanField, "origin"),
    "annotated_box": Column("annotated_box", fo.StringField, "origin"),
    "context_path": Column("whole_photo", fo.StringField, "origin"),
    "orientation": Column("orientation", fo.IntField, "origin"),
    "photo_hash": Column("photo_hash", fo.StringField, "origin"),
    "content_hash": Column("content_hash", fo.StringField, "origin"),
    "modified_ns": Column("modified_ns", fo.IntField, "origin"),
}
_STANDARD_PATHS = {
    "display_path": "filepath",
    "tags": "tags",
    "width": "metadata.width",
    "height": "metadata.height",
    "file_size": "metadata.size_bytes",
}
ALL_COLUMNS = [*COLUMNS, *_STANDARD_PATHS]
EDITABLE = {"tags", *(name for name, column in COLUMNS.items() if column.editable)}


def declare_fields(dataset: fo.Dataset) -> None:
    def field(column: Column) -> fo.Field:
        read_only = not column.editable
        if column.kind is fo.Classification:
            # The App opens with an error if a label field is read-only.
            return fo.EmbeddedDocumentField(column.kind)
        element = {"field": column.element()} if column.element else {}
        return column.kind(**element, read_only=read_only)

    # In one step: `add_sample_field` reloads the whole schema for each field.
    fields = {column.field: field(column) for column in COLUMNS.values()}
    dataset._sample_doc_cls.merge_field_schema(fields)
    dataset.reload()
    # A box shows as its crop in the grid, and in its whole photo when it is opened.
    dataset.app_config.media_fields = ["filepath", COLUMNS["context_path"].field]
    dataset.app_config.modal_media_field = COLUMNS["context_path"].field
    dataset.app_config.media_fallback = True
    sections: dict[str, list[str]] = {}
    for column in COLUMNS.values():
        sections.setdefault(column.section, []).append(column.field)
    dataset.app_config.sidebar_groups = [
        fo.SidebarGroupDocument(name="tags", paths=[]),
        fo.SidebarGroupDocument(name="metadata", paths=[], expanded=False),
        *(
            fo.SidebarGroupDocument(name=name, paths=paths, expanded=name in ("labels", "findings"))
            for name, paths in sections.items()
        ),
    ]


def is_reserved(name: str) -> bool:
    """Whether a source's extra column needs another name."""
    fields = {column.field for column in COLUMNS.values()}
    return (
        name
        in {*ALL_COLUMNS, *fields, "id", "filepath", "metadata", "created_at", "last_modified_at"}
        or name.startswith(("pred_", "role_", "eval_", "heat_", "confidence_"))
        or hasattr(fo.Sample, name)
    )


def declare_extra_field(dataset: fo.Dataset, name: str, values: list[Any]) -> type:
    """Make a field for a source's extra column unless it has one, and give the field's type."""
    kinds = {bool: fo.BooleanField, int: fo.IntField, float: fo.FloatField, str: fo.StringField}
    if not dataset.has_sample_field(name):
        given = next((type(value) for value in values if value is not None), str)
        dataset.add_sample_field(name, kinds.get(given, fo.StringField))
    declared = type(dataset.get_field(name))
    return next((plain for plain, field in kinds.items() if field is declared), object)


@cache
def read_path(column: str) -> str:
    """Where a column's value is. Any other name is taken as a field of the user's own."""
    if column not in COLUMNS:
        return _STANDARD_PATHS.get(column, column)
    known = COLUMNS[column]
    return f"{known.field}.label" if known.kind is fo.Classification else known.field


def to_updates(cells: Mapping[str, Any], known: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Some of an item's cells, as the paths and values to set in its document.

    A label that is `known` to be there is changed in place, and so keeps its own tags.
    """
    updates = {}
    for column, value in cells.items():
        is_label = column in COLUMNS and COLUMNS[column].kind is fo.Classification
        if is_label and (value is None or not known or known.get(column) is None):
            updates[COLUMNS[column].field] = None if value is None else classification(label=value)
        else:
            updates[read_path(column)] = value
    return updates


def classification(**attributes: Any) -> dict[str, Any]:
    return {"_id": ObjectId(), "_cls": "Classification", "tags": [], **attributes}
