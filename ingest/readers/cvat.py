"""CVAT's own XML, in the form that it calls "CVAT for images"."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from wastebench.datasets.text import to_number
from wastebench.ingest.files import File
from wastebench.ingest.listing import BadRecord, Box, Entry, Listing, Point
from wastebench.ingest.registry import register
from wastebench.ingest.shapes import Annotated, add_annotated, around_ellipse, rectangle, turned
from wastebench.ingest.source_files import SourceFiles, parse_xml
from wastebench.ingest.split_names import split_in_name, split_in_words

_TAGS = ("tag", "tags")


@register("cvat", "CVAT's annotations")
def read_cvat(source: SourceFiles, listing: Listing) -> None:
    photos = []
    for file in source.annotations(".xml"):
        with listing.reading(file):
            if "<annotations" in (text := source.text(file)):
                photos += _photos(parse_xml(text, file.path), file, source, listing)
    add_annotated(listing, photos, use_tags=source.label_field in _TAGS)


def _photos(root: Element, file: File, source: SourceFiles, listing: Listing) -> list[Annotated]:
    if root.find("track") is not None:
        raise BadRecord('it is "CVAT for video"; export the task as "CVAT for images"')
    photos = []
    for element in root.findall("image[@name]"):
        listing.used.add(file)
        name = element.attrib["name"]
        subset = element.get("subset") or root.findtext("meta/*/subset") or ""
        # A project's export has a folder of images for each subset.
        image = source.images.named(f"images/{subset}/{name}".replace("//", "/"), file)
        if (image := image or source.images.named(name, file)) is None:
            listing.unmatched.append(name)
            continue
        one = Annotated(Entry(image, given_split=split_in_words(subset) or split_in_name(file)))
        frame = (to_number(element.get("width")), to_number(element.get("height")))
        for shape in element:
            with listing.reading(file, f"a {shape.tag} on {name}", image):
                _add_shape(one, shape, frame, source.label_field)
        photos.append(one)
    return photos


def _add_shape(one: Annotated, shape: Element, frame: Point, label_field: str | None) -> None:
    fields: dict[str, Any] = {
        attribute.attrib["name"]: text
        for attribute in shape.findall("attribute")
        if (text := (attribute.text or "").strip())
    }
    label = shape.attrib["label"].strip()
    if label_field and label_field not in (*_TAGS, "label"):
        if label_field not in fields:
            raise BadRecord(f"it has no attribute '{label_field}'")
        label, fields["object"] = fields.pop(label_field), label
    if shape.tag == "tag":
        one.tags.append(label)
        one.photo.fields.update(fields)
    else:
        fields |= {"occluded": True} if shape.get("occluded") == "1" else {}
        box = Box.around(_outline(shape), frame)
        one.shapes.append(replace(one.photo, label=label or None, box=box, fields=fields))


def _outline(shape: Element) -> list[Point]:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name].replace(",", ".")) for name in names]

    degrees = to_number(shape.get("rotation") or "0")
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        corners = rectangle(left, top, right, bottom)
        return (
            turned(corners, degrees, ((left + right) / 2, (top + bottom) / 2))
            if degrees
            else corners
        )
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return around_ellipse((x, y), (across, down), degrees)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return rectangle(left, top, left + width, top + height)
    if shape.tag == "polygon":
        pairs = (pair.split(",") for pair in shape.attrib["points"].split(";") if pair.strip())
        return [(float(x), float(y)) for x, y in pairs]
    raise BadRecord("only boxes, polygons, ellipses and masks have an area to cut out")
