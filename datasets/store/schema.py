"""How the item table's columns lie in a FiftyOne sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import fiftyone as fo

from wastebench.datasets.curation.findings import finding_fields
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.store import mongo


@dataclass(frozen=True)
class Column:
    field: str
    kind: type
    section: str
    """The group of the App's sidebar that shows it."""
    editable: bool = False
    """The others are derived or bookkeeping, so FiftyOne refuses an edit that would not last."""
    element: type | None = None

    @property
    def is_read_only(self) -> bool:
        # The App opens with an error if a label field is read-only.
        return not (self.editable or self.kind is fo.Classification)


_KINDS = {bool: fo.BooleanField, int: fo.IntField, float: fo.FloatField, str: fo.StringField}


def _of_finding(name: str, kind: type) -> Column:
    if kind is list:
        return Column(name, fo.ListField, "scores", element=fo.StringField)
    return Column(name, _KINDS[kind], "findings" if kind is str else "scores")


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
    **{name: _of_finding(name, kind) for name, kind in finding_fields().items()},
    "padding": Column("padding", fo.FloatField, "scores"),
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
    "picture": Column("wastebench_picture", fo.StringField, "origin"),
    "given_group": Column("wastebench_given_group", fo.StringField, "origin"),
    "cleaned_as": Column("wastebench_cleaned_as", fo.StringField, "origin"),
    "log": Column("wastebench_log", fo.ListField, "origin", element=fo.StringField),
}
_STANDARD_PATHS = {
    "display_path": "filepath",
    "tags": "tags",
    "width": "metadata.width",
    "height": "metadata.height",
    "file_size": "metadata.size_bytes",
}
ALL_COLUMNS = [*COLUMNS, *_STANDARD_PATHS]
EDITABLE = {"tags", "log", *(name for name, column in COLUMNS.items() if column.editable)}


_OWNER = "wastebench"


def our_fields(dataset: fo.Dataset) -> set[str]:
    """The fields that wastebench claimed. A copy of one, under another name, is the user's."""
    fields = dataset.get_field_schema().items()
    return {name for name, field in fields if (field.info or {}).get(_OWNER) == name}


def mark_as_ours(dataset: fo.Dataset, name: str) -> None:
    if field := dataset.get_field(name):
        field.info = {_OWNER: name}
        field.save()


def claim(dataset: fo.Dataset, fields: Mapping[str, fo.Field]) -> None:
    """Declare the fields that are not there yet. A user's own field is never taken over."""
    present = fields.keys() & dataset.get_field_schema().keys()
    if theirs := sorted(present - our_fields(dataset)):
        raise WastebenchError(
            f"wastebench needs the field '{theirs[0]}', which holds data of your own. Rename yours "
            "with FiftyOne's `rename_sample_field`."
        )
    if new := {name: field for name, field in fields.items() if name not in present}:
        for name, field in new.items():
            field.info = {_OWNER: name}
        mongo.declare(dataset, new)


def absent_columns(dataset: fo.Dataset) -> list[Column]:
    """Those with no field, or whose name belongs to a field that people can edit."""
    fields = dataset.get_field_schema()
    return [
        column
        for column in COLUMNS.values()
        if column.field not in fields
        or (
            column.is_read_only
            and not (fields[column.field].read_only or fields[column.field].info)
        )
    ]


def declare_columns(dataset: fo.Dataset) -> None:
    def field(column: Column) -> fo.Field:
        if column.kind is fo.Classification:
            return fo.EmbeddedDocumentField(column.kind)
        element = {"field": column.element()} if column.element else {}
        return column.kind(**element, read_only=column.is_read_only)

    claim(dataset, {column.field: field(column) for column in absent_columns(dataset)})


def set_up(dataset: fo.Dataset) -> None:
    """Give a new dataset its fields, and its look in the App."""
    declare_columns(dataset)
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


def is_reserved(dataset: fo.Dataset, name: str) -> bool:
    """Whether a source's extra column needs another name."""
    taken = {*ALL_COLUMNS, "added_at", "edited_at", *(column.field for column in COLUMNS.values())}
    return (
        name in taken | (dataset.get_field_schema().keys() - our_fields(dataset))
        or name.startswith(("pred_", "role_", "eval_", "heat_", "confidence_"))
        or hasattr(fo.Sample, name)
    )


def declare_extra_field(dataset: fo.Dataset, name: str, values: list[Any]) -> type:
    """Make a field for a source's extra column unless it has one, and give the field's type."""
    if name not in COLUMNS:
        given = next((type(value) for value in values if value is not None), str)
        claim(dataset, {name: _KINDS.get(given, fo.StringField)()})
    declared = type(dataset.get_field(name))
    return next((plain for plain, field in _KINDS.items() if field is declared), object)


def groupable_fields(dataset: fo.Dataset) -> list[str]:
    """The fields that items can be grouped by."""
    kinds = (fo.StringField, fo.IntField, fo.FloatField, fo.BooleanField)
    fields = dataset.get_field_schema(ftype=(*kinds, fo.DateField, fo.DateTimeField))
    derived = {"filepath", "created_at", "last_modified_at", *(c.field for c in COLUMNS.values())}
    own = [
        name for name in fields if name not in derived and not name.startswith(("role_", "eval_"))
    ]
    return ["folder", "source", "day", "camera", *sorted(own)]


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
            updates[COLUMNS[column].field] = (
                None if value is None else mongo.classification(label=value)
            )
        else:
            updates[read_path(column)] = value
    return updates
