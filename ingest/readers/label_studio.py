"""Label Studio's exports: JSON, JSON-MIN and CSV."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.errors import listing as listed
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import read_sheets
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES
from wastebench.ingest.files import File
from wastebench.ingest.image_index import UPLOAD_PREFIX
from wastebench.ingest.listing import BadRecord, Box, Entry, Listing
from wastebench.ingest.registry import register
from wastebench.ingest.shapes import Annotated, add_annotated, around_ellipse, rectangle, turned
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders, split_named
from wastebench.ingest.tables import (
    LABEL_TITLES,
    as_cell,
    csv_records,
    is_image_name,
    plain_title,
)

Value = dict[str, Any]
"""What one control recorded: some choices, or one region."""
Answer = dict[str, list[Value]]
"""One person's annotation of a task, by the name of the control."""

_FLAT_KEYS = {"annotationid", "annotator"}
_BOOKKEEPING = {*_FLAT_KEYS, "id", "createdat", "updatedat", "leadtime", "agreement", "history"}
_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points", "rle")


@dataclass
class _Task:
    file: File
    data: dict[str, Any]
    answers: list[Answer]
    """The oldest first."""


@register("label-studio", "a Label Studio export")
def read_label_studio(source: SourceFiles, listing: Listing) -> None:
    tasks = [*_full_tasks(source, listing), *_flat_tasks(source, listing)]
    if not tasks:
        return
    # An upload's name loses its spaces and signs.
    by_upload_name = {_as_uploaded(image.name.name): image for image in source.files.images}
    by_image: dict[File, _Task] = {}
    for task in tasks:
        if image := _take_image(task, source, by_upload_name, listing):
            by_image.setdefault(image, replace(task, answers=[])).answers += task.answers
    control = _tag_control(list(by_image.values()), source.label_field)
    photos = []
    for image, task in by_image.items():
        with listing.reading(task.file, f"the task for {image.name.name}", image):
            photos.append(_annotated(image, task, control, source.label_field, listing))
    add_annotated(listing, photos, use_tags=control is not None and control == source.label_field)


def _full_tasks(source: SourceFiles, listing: Listing) -> Iterator[_Task]:
    for key in ("annotations", "completions"):  # The second is its name before version 1.
        for file, content in source.json_with({"data", key}, listing):
            for number, task in enumerate(_listed(content), start=1):
                with listing.reading(file, f"task {number}"):
                    answers = list(map(_answer, _standing(task.get(key) or [])))
                    yield _Task(file, dict(task["data"]), answers)


def _standing(annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that were not skipped, oldest first. One marked as ground truth stands alone."""
    done = [it for it in annotations if not it.get("was_cancelled") and not it.get("skipped")]
    done.sort(key=lambda it: str(it.get("updated_at") or it.get("created_at") or ""))
    return [it for it in done if it.get("ground_truth")] or done


def _answer(annotation: dict[str, Any]) -> Answer:
    answer: Answer = {}
    for result in annotation.get("result") or []:
        if "value" in result:  # A relation between two regions has none.
            sides = {side: result.get(side) for side in ("original_width", "original_height")}
            answer.setdefault(str(result["from_name"]), []).append(result["value"] | sides)
    return answer


def _flat_tasks(source: SourceFiles, listing: Listing) -> Iterator[_Task]:
    """JSON-MIN and CSV have a record for each annotation, with the task's data mixed in."""
    by_file = dict(source.json_with({"annotation_id", "annotator"}, listing))
    for file in source.annotations(".csv", ".tsv", *WORKBOOK_SUFFIXES):
        with listing.reading(file):
            for sheet in read_sheets(file.path, lambda row: {*map(plain_title, row)} >= _FLAT_KEYS):
                by_file[file] = csv_records(sheet, file, listing)
    for file, records in by_file.items():
        for number, record in enumerate(records, start=1):
            with listing.reading(file, f"record {number}"):
                yield _flat_task(file, record)


def _flat_task(file: File, record: dict[str, Any]) -> _Task:
    data, answer = {}, {}
    for key, cell in record.items():
        value = _parsed(cell)
        if plain_title(key) in _BOOKKEEPING or value in ("", None):
            continue
        if isinstance(value, str) and (is_image_name(_path(value)) or fold(key) == "split"):
            data[key] = value
        elif isinstance(value, str | list | dict):
            # A lone choice is written as plain text, which the task's own data cannot be told from.
            answer[key] = [
                it if isinstance(it, dict) else {"choices": [it]} for it in _listed(value)
            ]
        else:
            data[key] = value
    return _Task(file, data, [answer])


def _parsed(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(cell)
    return cell


def _path(address: str) -> str:
    """The path in an address such as /data/local-files/?d=a/b.jpg or https://host/b.jpg?key=1."""
    return unquote(address.rpartition("?d=")[2].partition("?")[0])


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", fold(name).replace(" ", "_"))


def _take_image(
    task: _Task, source: SourceFiles, by_upload_name: dict[str, File], listing: Listing
) -> File | None:
    paths = {key: _path(str(value)) for key, value in task.data.items()}
    keys = [key for key, path in paths.items() if is_image_name(path)]
    for key in keys:
        name = PurePosixPath(UPLOAD_PREFIX.sub("", paths[key].rpartition("/")[2]))
        image = source.images.named(paths[key], task.file)
        if not image and not source.images.with_stem(name.stem):
            image = by_upload_name.get(_as_uploaded(name.name))
        if image:
            del task.data[key]
            listing.used.add(task.file)
            return image
    if keys:
        listing.used.add(task.file)
        listing.unmatched.append(paths[keys[0]])
    return None


def _tag_control(tasks: list[_Task], asked: str | None) -> str | None:
    """The control whose choices label whole photos."""
    values = [
        (control, value)
        for task in tasks
        for answer in task.answers
        for control, some in answer.items()
        for value in some
    ]
    controls = sorted({control for control, it in values if not _is_region(it) and _labels(it)})
    drawn = sorted({control for control, value in values if _is_region(value)})
    if asked in controls:
        return asked
    usual = [it for it in controls if plain_title(it) in (*LABEL_TITLES, "choice", "choices")]
    if asked in (None, *drawn) and (drawn or len(usual or controls) < 2):
        return next(iter(usual or controls), None)
    raise WastebenchError(
        f"Say with --label-field which of {tasks[0].file.name}'s controls holds the labels: "
        f"{listed([*controls, *drawn])}."
    )


def _annotated(
    image: File, task: _Task, control: str | None, asked: str | None, listing: Listing
) -> Annotated:
    fields = {key: text for key, value in task.data.items() if (text := as_cell(value))}
    stated = [split_named(fields.pop(key)) for key in list(fields) if fold(key) == "split"]
    part = next(iter(stated), None) or split_in_folders(image)
    one = Annotated(Entry(image, given_split=part, fields=fields))
    for answer in task.answers:
        for name, values in answer.items():
            whole = [value for value in values if not _is_region(value)]
            if name == control:
                one.tags += [label for value in whole for label in _labels(value)]
            elif said := [it for value in whole for it in _labels(value) or value.get("text", [])]:
                fields[name] = ", ".join(map(str, said))
    # Two people's boxes of one object would be two items, so the latest drawing stands.
    drawings = [it for it in task.answers if any(_is_region(v) for vs in it.values() for v in vs)]
    for number, region in enumerate(_regions(drawings[-1]) if drawings else [], start=1):
        with listing.reading(task.file, f"region {number} on {image.name.name}", image):
            one.shapes.append(_shape(one.photo, region, asked))
    return one


def _is_region(value: Value) -> bool:
    return any(key in value for key in ("x", "points", "rle"))


def _labels(value: Value) -> list[str]:
    """The labels or choices in a value. A taxonomy gives paths, which end in the label."""
    keys = [key for key in value if key.endswith("labels") or key in ("choices", "taxonomy")]
    return [
        as_cell(it[-1] if isinstance(it, list) and it else it)
        for key in keys
        for it in _listed(value[key])
    ]


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [] if value is None else [value]


def _regions(answer: Answer) -> list[dict[str, Value]]:
    """Each region's values, by control. Every control that describes it repeats its geometry."""
    regions: dict[str, dict[str, Value]] = {}
    for control, values in answer.items():
        for value in filter(_is_region, values):
            regions.setdefault(str([value.get(key) for key in _GEOMETRY]), {})[control] = value
    return list(regions.values())


def _shape(photo: Entry, region: dict[str, Value], asked: str | None) -> Entry:
    said = {control: labels for control, value in region.items() if (labels := _labels(value))}
    main = min(said, key=lambda it: (it != asked, "choices" in region[it]), default="")
    labels = said.pop(main, [])
    fields = {control: ", ".join(some) for control, some in said.items()}
    return replace(photo, box=_box(next(iter(region.values()))), fields=fields).labelled(labels)


def _box(value: Value) -> Box:
    """Positions are percentages of the photo's sides, but turns happen in pixels."""
    frame = (float(value.get("original_width") or 0), float(value.get("original_height") or 0))
    across, down = (side / 100 if all(frame) else 0.01 for side in frame)
    degrees = float(value.get("rotation") or 0)
    if "rle" in value:
        raise BadRecord("brush strokes are not read; export the project as COCO")
    if "points" in value:
        points = [(float(x) * across, float(y) * down) for x, y in value["points"]]
    elif "radiusX" in value:
        centre = (float(value["x"]) * across, float(value["y"]) * down)
        radii = (float(value["radiusX"]) * across, float(value["radiusY"]) * down)
        points = around_ellipse(centre, radii, degrees)
    elif "height" in value:
        left, top = float(value["x"]) * across, float(value["y"]) * down
        right, bottom = left + float(value["width"]) * across, top + float(value["height"]) * down
        points = turned(rectangle(left, top, right, bottom), degrees, (left, top))
    else:
        raise BadRecord("a key point has no area")
    return Box.around(points, frame, relative=not all(frame))
