"""What is handed to others holds no GPS position and no absolute path."""

import io
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin, TiffImagePlugin

from helpers import drawing, encoded
from wastebench.datasets.exporting.paths import PathHider
from wastebench.datasets.exporting.positions import without_position
from wastebench.datasets.images import UnreadableImage, decode

PHOTO = drawing("glass", 1).resize((48, 32))
PLACE = "Secret Valley"
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r" xmlns:exif="e" xmlns:gps="g">'
    b'<rdf:Description xmlns:tiff="t" xmlns:dc="d" xmlns:dji="j" tiff:Orientation="6" '
    b'exif:GPSLatitude=\'48,51.7391N\' dji:GpsLongtitude="2.7391" gps:kind="x"><dc:rights>Ours'
    b"</dc:rights><exif:GPSLongitude>2,17.7391E</exif:GPSLongitude></rdf:Description></rdf:RDF>"
    b"</x:xmpmeta>"
)


def geotag(endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x0112: 6, 0x010F: "Maker", 0xA431: "after the pointer"})
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 29.0), 28: PLACE.encode()}
    exif[0x8769] = {0x927C: f"notes on {PLACE}".encode(), 0x9003: "2026:05:01 10:00:00"}
    return exif


def check(content):
    assert PLACE.encode() in content or b"7391" in content
    cleared = without_position(content)
    before, after = decode(content, side=None), decode(cleared, side=None)
    assert (after.size, after.image.tobytes()) == (before.size, before.image.tobytes())
    assert (after.orientation, after.camera) == (before.orientation, before.camera)
    assert PLACE.encode() not in cleared and b"7391" not in cleared
    assert cleared[:4] == content[:4] and without_position(cleared) == cleared
    assert 0x8825 not in Image.open(io.BytesIO(cleared)).getexif()
    return cleared


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "PNG"])
def test_exif_and_xmp_lose_their_position_and_keep_the_rest(format, endian):
    cleared = check(encoded(PHOTO, format, exif=geotag(endian).tobytes(), xmp=XMP))
    assert b"after the pointer" in cleared
    assert format == "PNG" or (b"Ours" in cleared and b'xmlns:gps="g"' in cleared)


def test_a_turn_that_only_xmp_states_is_kept():
    assert decode(check(encoded(PHOTO, xmp=XMP)), side=None).size == (32, 48)


@pytest.mark.parametrize("big", [False, True])
def test_every_page_of_a_tiff(big):
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({0x0112: 6, 700: XMP, 0x8825: {1: "N", 28: PLACE.encode()}})
    pages = {} if big else {"save_all": True, "append_images": [PHOTO]}
    check(encoded(PHOTO, "TIFF", tiffinfo=tags, big_tiff=big, **pages))


def test_the_further_pictures_and_the_clip_of_a_phones_photo():
    one = encoded(PHOTO, exif=geotag())
    check(one + one + b"\0\0\0\x22\xa9xyz\0\x12\x15\xc7+48.7391+002.7391/")


def test_xmp_that_a_jpeg_cuts_in_the_middle_of_a_position():
    def segment(text):
        body = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + bytes(8) + text
        return b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body

    plain, cut = encoded(PHOTO), XMP.index(b"48,51")
    check(plain[:2] + segment(XMP[:cut]) + segment(XMP[cut:]) + plain[2:])


def test_the_blocks_of_heic_jpeg_2000_and_gif():
    def box(kind, body):
        return struct.pack(">I4s", len(body) + 8, kind) + body

    exif = geotag().tobytes()[6:]
    heic = Path(__file__).with_name("red.heic").read_bytes()
    check(heic + box(b"mdat", bytes(4) + exif + XMP))
    check(encoded(PHOTO, "JPEG2000") + box(b"uuid", b"JpgTiffExif->JP2" + exif) + box(b"xml ", XMP))
    ramp = bytes([1, *range(255, -1, -1), 0])
    check(encoded(PHOTO, "GIF")[:-1] + b"!\xff\x0bXMP DataXMP" + XMP + ramp + b";")


def test_the_packed_and_hexadecimal_text_of_a_png():
    exif, texts = geotag().tobytes(), PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
    texts.add_text("Raw profile type exif", f"\nexif\n{len(exif)}\n{exif.hex()}\n", zip=True)
    texts.add_text("exif:GPSLatitude", "48/1, 7391/100")
    cleared = Image.open(io.BytesIO(check(encoded(PHOTO, "PNG", pnginfo=texts))))
    assert "Ours" in cleared.text["XML:com.adobe.xmp"] and cleared.getexif()[0x010F] == "Maker"
    assert not any(told in str(cleared.text) for told in ("7391", PLACE.encode().hex()))


@given(st.lists(st.tuples(st.integers(30, 260), st.integers(0, 255)), max_size=6))
def test_damaged_exif_never_costs_a_pixel(damage):
    content = bytearray(encoded(PHOTO, exif=geotag()))
    for at, value in damage:
        content[at] = value
    cleared = without_position(bytes(content))
    try:
        before = decode(bytes(content), side=None).image
    except UnreadableImage:
        return
    assert decode(cleared, side=None).image.tobytes() == before.tobytes()


def test_a_cut_off_photo_loses_its_position_and_one_without_any_is_unchanged():
    assert PLACE.encode() not in without_position(encoded(PHOTO, exif=geotag())[:-200])
    for format in ("JPEG", "PNG", "TIFF", "BMP"):
        assert without_position(content := encoded(PHOTO, format)) == content


def test_paths_are_hidden_and_other_text_is_not():
    hide = PathHider({"/home/me/a.jpg": "photos/a.jpg"})
    assert hide("/home/me/a.jpg") == "photos/a.jpg"
    assert [hide(f"/mnt/{site}/cam 1") for site in "aba"] == ["cam 1", "2/cam 1", "cam 1"]
    assert hide(r"C:\Users\me\b.png") == "b.png"
    assert hide('{"is": "/home/me/a.jpg"} or file:///x/y.csv') == '{"is": "photos/a.jpg"} or y.csv'
    for text in ("/m/01g317", "https://a.org/home/b.jpg", "paper / card", "70/15/15", "a/b.jpg"):
        assert hide(text) == text
