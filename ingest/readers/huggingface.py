"""Hugging Face datasets: shards that hold the images, or a metadata file beside the photos."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import Row, UnreadableText, parse_json, read_sheets
from wastebench.ingest.embedded import embedded_images, records, schema_of
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.tables import (
    LABEL_TITLES,
    PATH_TITLES,
    add_rows,
    as_sheet,
    csv_records,
    parquet_records,
    plain_title,
)

Record = dict[str, Any]
Names = dict[str, dict[str, str]]
"""For each ClassLabel column, the name of each number."""

_STRUCTURE = ("feature", "features", "dtype", "sequence", "list", "struct", "class_label")
_CARD = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)


@register("huggingface", "a Hugging Face dataset")
def read_huggingface(source: SourceFiles, listing: Listing) -> None:
    for file in source.annotations(".parquet", ".arrow", ".jsonl", ".csv"):
        suffix = file.name.suffix.lower()
        with listing.reading(file):
            schema = schema_of(file) if suffix in (".parquet", ".arrow") else None
            features = schema.metadata.get(b"huggingface") if schema and schema.metadata else None
            names = dict(_class_names(json.loads(features or "{}")))
            is_metadata = fold(file.name.stem) == "metadata" or (source.only and suffix == ".jsonl")
            if schema and (column := _image_column(schema)):
                rows = list(_shard_rows(file, schema, column, source, listing))
            else:
                rows = _metadata_rows(file, source, listing) if is_metadata or names else []
            if rows:
                _add(rows, _card_names(file, source, listing) | names, file, source, listing)


def _image_column(schema: Any) -> str | None:
    """The column of photos. Another column of images, such as the masks, is left out."""
    found = [
        it.name
        for it in schema
        if re.match(r"struct<[^<]*\bbytes: (large_)?binary", str(it.type))
        or (str(it.type).endswith("binary") and re.search("im(a?ge?)|photo|pixel", fold(it.name)))
    ]
    photos = [name for name in found if not re.search("mask|label|annot|seg|audio", fold(name))]
    return min(photos, key=lambda name: plain_title(name) not in PATH_TITLES, default=None)


def _shard_rows(
    file: File, schema: Any, column: str, source: SourceFiles, listing: Listing
) -> Iterator[tuple[File, Record]]:
    images, has_path = embedded_images(file, column), "path: " in str(schema.field(column).type)
    wanted = [it.name for it in schema if "binary" not in str(it.type)]
    wanted += [f"{column}.path"] * has_path
    for number, record in enumerate(records(file, wanted) if wanted else [{}] * len(images)):
        path = (record.pop(column, None) or {}).get("path")
        if image := images.get(number) or (path and source.images.named(path, file)):
            yield image, record | {"original_name": path}
        else:
            listing.unmatched.append(path or f"row {number} of {file.name}")


def _metadata_rows(file: File, source: SourceFiles, listing: Listing) -> list[tuple[File, Record]]:
    found = _metadata(file, source, listing)
    keys = {key for record in found for key in record if plain_title(key).endswith("filename")}
    if not (keys := keys or {key for record in found for key in record if key.endswith("path")}):
        return []
    # Beside file_name or image_file_name there may be a mask_file_name.
    key = min(keys, key=lambda it: (plain_title(it) != "filename", "mask" in it, it))
    rows = []
    for number, record in enumerate(found, start=1):
        with listing.reading(file, f"record {number}"):
            name = str(record.pop(key))
            if image := source.images.named(name, file):
                rows.append((image, record))
            elif name:
                listing.unmatched.append(name)
    listing.used.add(file)
    return rows


def _metadata(file: File, source: SourceFiles, listing: Listing) -> list[Record]:
    suffix, found = file.name.suffix.lower(), []
    if suffix == ".parquet":
        return parquet_records(file.path)
    if suffix == ".jsonl":
        text = source.text(file)
        if text.lstrip().startswith("["):
            return [dict(record) for record in parse_json(text, file.path)]
        for number, line in enumerate(io.StringIO(text, newline=None), start=1):
            with listing.reading(file, f"line {number}"):
                found += [dict(json.loads(line))] if line.strip() else []
    elif suffix == ".csv":
        for sheet in read_sheets(file.path, _is_header):
            found += csv_records(sheet, file, listing)
    return found


def _is_header(row: Row) -> bool:
    return len(row) > 1 and any(plain_title(cell).endswith("filename") for cell in row)


def _add(
    rows: Iterable[tuple[File, Record]],
    names: Names,
    file: File,
    source: SourceFiles,
    listing: Listing,
) -> None:
    photos, items = [], []
    for image, record in rows:
        with listing.reading(file, f"the row for {image.name.name}", image):
            named = [_named(item, names) for item in _objects(record)]
            photos += [image] * len(named)
            items += named
            if not named:
                listing.refused[image] = "it has no boxes"
    if not items:
        return
    sheet = as_sheet(items)
    header = sheet.rows[0]
    # A ClassLabel is the label whatever it is called, but not ahead of one that is called so.
    classes = [title for title in header if title in names]
    if classes and not source.label_field:
        label = min(
            classes, key=lambda title: (plain_title(title) not in LABEL_TITLES, "fine" not in title)
        )
        header[:] = [
            "label" if it == label else f"{it}_text" if it == "label" else it for it in header
        ]
    add_rows(sheet, photos, file, source, listing)


def _objects(record: Record) -> list[Record]:
    """A record for each box, if a column such as `objects` has boxes; else the record itself."""
    for key, value in record.items():
        if isinstance(value, dict) and "bbox" in value:
            boxes = [
                dict(zip(value, box, strict=True)) for box in zip(*value.values(), strict=True)
            ]
        elif isinstance(value, list) and (key == "objects" or _has_boxes(value)):
            boxes = value
        else:
            continue
        rest = {title: it for title, it in record.items() if title != key}
        # The photo's own label, if it has one, is not its objects'.
        rest = {f"photo_{it}" if plain_title(it) in LABEL_TITLES else it: rest[it] for it in rest}
        return [
            rest | {_singular(it): box[it] for it in box if it != "segmentation"} for box in boxes
        ]
    return [record]


def _has_boxes(values: list) -> bool:
    return bool(values) and isinstance(values[0], dict) and "bbox" in values[0]


def _singular(title: str) -> str:
    return "category" if title == "categories" else title


def _named(record: Record, names: Names) -> Record:
    """The record with class names in place of their numbers. The number -1 means no label."""

    def name(value: Any, known: dict[str, str]) -> Any:
        if isinstance(value, list):
            return [name(one, known) for one in value]
        if value is None or str(value) in ("-1", ""):
            return None
        if known and str(value).isdecimal() and str(value) not in known:
            raise BadRecord(f"no class has the number {value}")
        return known.get(str(value), value)

    return record | {
        title: name(value, names.get(title, {}))
        for title, value in record.items()
        if title in names or title in LABEL_TITLES
    }


def _card_names(file: File, source: SourceFiles, listing: Listing) -> Names:
    """The class names in the nearest dataset card or dataset_info.json."""
    import yaml

    names: Names = {}
    cards = [it for it in source.ending_in(".md", ".json") if it.name.parent in file.name.parents]
    for card in sorted(cards, key=lambda it: len(it.name.parts)):
        with suppress(UnreadableText, yaml.YAMLError, ValueError):
            if fold(card.name.name) == "readme.md" and (top := _CARD.match(source.text(card))):
                names |= _class_names(yaml.load(top[1], yaml.BaseLoader))
            elif card.name.stem in ("dataset_info", "dataset_infos"):
                names |= _class_names(json.loads(source.text(card)))
                listing.used.add(card)
            elif card.name.stem in ("state", "dataset_dict"):
                listing.used.add(card)
    return names


def _class_names(node: Any, column: str = "") -> Iterator[tuple[str, dict[str, str]]]:
    """Every ClassLabel in a description of features, as JSON or as a card's YAML spells it."""
    if isinstance(node, list):
        for part in node:
            yield from _class_names(part, column)
    elif isinstance(node, dict):
        if isinstance(names := node.get("names"), list | dict) and "_type" not in names:
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            yield _singular(column), {str(number): name for number, name in numbered}
        column = node["name"] if isinstance(node.get("name"), str) else column
        for key, part in node.items():
            yield from _class_names(part, column if key in _STRUCTURE else key)
