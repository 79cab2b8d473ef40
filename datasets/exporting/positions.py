"""Taking the place where a photo was shot out of its file, without touching its pixels.

Every image format holds EXIF as a TIFF structure and XMP as text, so those are sought in the bytes,
wherever the format puts them. That finds those of thumbnails and further frames too. They are
overwritten and not cut out, so that the offsets in the file stay right.
"""

import re
import struct
import zlib
from contextlib import suppress

from wastebench.datasets.exporting.lossless import as_png
from wastebench.datasets.exporting.tiff import TIFF_HEADERS, Tiff
from wastebench.datasets.images import UnreadableImage, decode

_JPEG_EXIF = re.compile(rb"\xff\xe1(..)Exif\0\0", re.DOTALL)
_JPEG_LONG_XMP = re.compile(rb"\xff\xe1(..)http://ns.adobe.com/xmp/extension/\0.{40}", re.DOTALL)
_PNG = b"\x89PNG\r\n\x1a\n"

# Editors also note in XMP where a file lay on the disk.
_PRIVATE = rb"(?i:gps|latitude|longitude|altitude|filepath)"
_PRIVATE_NAME = rb"(?!xmlns:)[\w.-]{1,40}:\w{0,40}?" + _PRIVATE + rb"\w*"
_XMP_PROPERTY = re.compile(
    rb"<(%s)(?:\s[^<>]*?)?(?:/>|>.*?</\1\s*>)|\s%s\s*=\s*(?:\"[^\"]*\"|'[^']*')"
    % (_PRIVATE_NAME, _PRIVATE_NAME),
    re.DOTALL,
)
_VIDEO_POSITION = re.compile(rb"\xa9xyz.{4}([+-]\d[\d.+-]+/)", re.DOTALL)
_PACKED_XMP = re.compile(rb"application/rdf\+xml\0(deflate|compress|br)")
_CHECKED_SIDE = 64


def without_position(content: bytes) -> bytes:
    """An image file that holds no GPS position, and decodes to the same upright pixels.

    A file that had none is unchanged. One whose metadata cannot safely be overwritten becomes a
    PNG with no metadata.
    """
    data = bytearray(content)
    if content.startswith(_PNG):
        _clear_png(data)
    else:
        _clear_long_xmp(data)
        _clear(data)
    is_packed = content[4:8] == b"ftyp" and _PACKED_XMP.search(content)
    with suppress(UnreadableImage):  # A file that is damaged has no pixels to keep.
        if is_packed or (data != content and _pixels(content) != _pixels_or_none(bytes(data))):
            return as_png(decode(content, side=None).image)
    return bytes(data)


def _pixels(content: bytes) -> tuple[tuple[int, int], bytes]:
    photo = decode(content, side=_CHECKED_SIDE)
    return photo.size, photo.image.tobytes()


def _pixels_or_none(content: bytes) -> tuple[tuple[int, int], bytes] | None:
    with suppress(UnreadableImage):
        return _pixels(content)
    return None


def _clear(data: bytearray) -> None:
    found = bytes(data)
    # An offset in a JPEG's damaged EXIF must not reach the picture's own segments.
    ends = {it.end(): it.start(1) + int.from_bytes(it[1]) for it in _JPEG_EXIF.finditer(found)}
    for header in TIFF_HEADERS:
        for start in (it.start() for it in re.finditer(re.escape(header), found)):
            Tiff(memoryview(data)[start : ends.get(start)]).clear_position()
    for packet in re.finditer(rb"<rdf:RDF[^\0]*", found):
        for one in _XMP_PROPERTY.finditer(found, *packet.span()):
            data[slice(*one.span())] = b" " * len(one[0])
    for one in _VIDEO_POSITION.finditer(found):  # A phone's motion photo ends with a clip.
        data[slice(*one.span(1))] = bytes(len(one[1]))


def _clear_long_xmp(data: bytearray) -> None:
    """A JPEG cuts long XMP into segments, at any place in the text."""
    segments = _JPEG_LONG_XMP.finditer(bytes(data))
    pieces = [slice(it.end(), it.start(1) + int.from_bytes(it[1])) for it in segments]
    joined = bytearray().join(data[piece] for piece in pieces)
    _clear(joined)
    for piece in pieces:
        size = len(data[piece])
        data[piece], joined = joined[:size], joined[size:]


def _clear_png(data: bytearray) -> None:
    """A PNG's chunks have checksums, and their text may be packed, so they are written anew."""
    content, at, chunks = bytes(data), len(_PNG), [_PNG]
    while at + 12 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        chunk, body = content[at : at + size + 12], content[at + 8 : at + 8 + size]
        if (cleared := _cleared_chunk(kind, body)) != kind + body:
            chunk = struct.pack(">I", len(cleared) - 4) + cleared + zlib.crc32(cleared).to_bytes(4)
        chunks.append(chunk)
        at += size + 12
    data[:] = b"".join(chunks) + content[at:]


def _cleared_chunk(kind: bytes, body: bytes) -> bytes:
    """A chunk's kind and body."""
    if kind.lower() in (b"exif", b"txmp"):
        _clear(cleared := bytearray(body))
        return kind + cleared
    if kind not in (b"tEXt", b"zTXt", b"iTXt"):
        return kind + body
    key, _, text = body.partition(b"\0")
    try:
        if kind == b"iTXt":
            is_packed, text = text[0], text[2:].split(b"\0", 2)[2]
        else:
            is_packed, text = kind == b"zTXt", text[kind == b"zTXt" :]
        text = zlib.decompressobj().decompress(text, 1 << 26) if is_packed else text
        # ImageMagick writes each EXIF tag as text, and whole blocks in hexadecimal.
        is_block = key.startswith(b"Raw profile type")
        *lines, digits = text.split(b"\n", 3) if is_block else [b""]
        text = bytes.fromhex(digits.decode()) if is_block else text
    except (IndexError, ValueError, zlib.error):
        return kind + body
    if re.search(_PRIVATE, key):
        return b"tEXtComment\0"
    _clear(cleared := bytearray(text))
    if cleared == text:
        return kind + body
    if is_block:
        return b"tEXt" + key + b"\0" + b"\n".join([*lines, cleared.hex().encode(), b""])
    return b"iTXt" + key + b"\0" * 5 + cleared
