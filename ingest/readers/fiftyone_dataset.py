"""A dataset that is already in FiftyOne, or one that FiftyOne exported. It is only read."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.ingest.classes import name_classes
from wastebench.ingest.files import File, Files
from wastebench.ingest.listing import Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_named


def read_stored(name: str, label_field: str | None) -> tuple[Files, Listing]:
    fo = _connected()
    if not fo.dataset_exists(name):
        known = listed(fo.list_datasets()) or "none"
        raise WastebenchError(f"FiftyOne has no dataset '{name}'; it has {known}.")
    dataset = fo.load_dataset(name, reload=True)
    paths = [Path(path) for path in dict.fromkeys(dataset.values("filepath"))]
    root = Path(os.path.commonpath([path.parent for path in paths] or [Path("/")]))
    files = Files(
        root, [File(path, PurePosixPath(*path.relative_to(root).parts)) for path in paths]
    )
    listing = Listing("fiftyone", "a FiftyOne dataset")
    _read(dataset, files, label_field, listing)
    name_classes(files, listing)
    return files, listing


@register("fiftyone", "a FiftyOne dataset")
def read_exported(source: SourceFiles, listing: Listing) -> None:
    found = {file.name: file for file in source.annotations(".json")}
    for name, file in found.items():
        if name.name == "samples.json" and name.with_name("metadata.json") in found:
            fo = _connected()
            dataset = fo.Dataset()
            try:
                dataset.add_dir(str(file.path.parent), fo.types.FiftyOneDataset, progress=False)
                _read(dataset, source.files, source.label_field, listing)
            except (ValueError, KeyError) as error:
                raise WastebenchError(
                    f"FiftyOne cannot import {file.path.parent} ({error}). Export it again."
                ) from error
            finally:
                dataset.delete()
            listing.used |= {file, found[name.with_name("metadata.json")]}


def _connected() -> Any:
    import fiftyone

    from wastebench.datasets.store.server import connect

    connect()
    return fiftyone


def _read(dataset: Any, files: Files, label_field: str | None, listing: Listing) -> None:
    import fiftyone as fo

    if dataset.media_type not in ("image", None):
        raise WastebenchError(
            f"That dataset holds {dataset.media_type} samples; give one of images."
        )
    field = _label_field(dataset, label_field)
    listing.description += f", labelled by {field}" if field else ""
    images = {str(image.path): image for image in files.images}
    plain = (fo.StringField, fo.IntField, fo.FloatField, fo.BooleanField)
    extras = [name for name in dataset.get_field_schema(plain) if name not in ("filepath", field)]
    rows = zip(*dataset.values(["filepath", "tags", *extras]), _labels(dataset, field), strict=True)
    for path, tags, *values, labels in rows:
        if path not in images:
            listing.unmatched.append(path)
            continue
        fields = {
            name: value for name, value in zip(extras, values, strict=True) if value is not None
        }
        parts = map(split_named, [str(fields.pop("split", "")), *(tags or [])])
        part = next(filter(None, parts), None)
        listing.entries += [Entry(images[path], label, part, box, fields) for label, box in labels]


def _label_field(dataset: Any, asked: str | None) -> str | None:
    import fiftyone as fo

    kinds = (fo.Classification, fo.Detections)
    fields = list(dataset.get_field_schema(embedded_doc_type=kinds))
    if asked in [*fields, *dataset.get_field_schema(ftype=fo.StringField)]:
        return asked
    if asked is None and ("ground_truth" in fields or len(fields) < 2):
        return "ground_truth" if "ground_truth" in fields else next(iter(fields), None)
    raise WastebenchError(
        f"Say with --label-field which field holds the labels: {listed(fields) or 'it has none'}."
    )


def _labels(dataset: Any, field: str | None) -> list[list[tuple[str | None, Box | None]]]:
    """Each sample's labels, with their boxes if they have them."""
    if field is None:
        return [[(None, None)]] * len(dataset)
    kind = getattr(dataset.get_field(field), "document_type", None)
    if not kind or kind.__name__ != "Detections":
        return [[(label, None)] for label in dataset.values(f"{field}.label" if kind else field)]
    labels, boxes = dataset.values(
        [f"{field}.detections.label", f"{field}.detections.bounding_box"]
    )
    return [
        [
            (label, Box((x, y, x + width, y + height), relative=True))
            for label, bounds in zip(names or [], places or [], strict=True)
            for x, y, width, height in [bounds or (0, 0, 0, 0)]
        ]
        for names, places in zip(labels, boxes, strict=True)
    ]
