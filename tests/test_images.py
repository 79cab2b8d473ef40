import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from helpers import drawing, encoded, write
from wastebench import WastebenchError
from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.images import UnreadableImage, decode
from wastebench.datasets.pixels import Pixels

RED = Image.new("RGB", (40, 30), (255, 0, 0))


def pixels(content):
    return np.asarray(decode(content, side=196).image).astype(int)


def is_red(array):
    return np.abs(array - (255, 0, 0)).max() < 8


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_formats_are_read_by_content(format):
    assert is_red(pixels(encoded(RED, format)))


def test_cmyk_trailing_bytes_and_mpo():
    blue = Image.new("RGB", RED.size, "blue")
    assert is_red(pixels(encoded(RED.convert("CMYK"))))
    assert is_red(pixels(encoded(RED) + b"trailing" * 50))
    assert is_red(pixels(encoded(RED, "MPO", save_all=True, append_images=[blue])))


def test_animation_gives_its_first_frame():
    later = [Image.new("RGB", RED.size, "blue")]
    assert is_red(pixels(encoded(RED, "GIF", save_all=True, append_images=later)))


def test_transparency_lies_on_white():
    hidden = Image.new("RGBA", (8, 8), (0, 255, 0, 0))
    palette = Image.new("P", (8, 8), 0)
    palette.putpalette([0, 255, 0])
    for content in (encoded(hidden, "PNG"), encoded(palette, "PNG", transparency=0)):
        assert (pixels(content) == 255).all()


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_sixteen_bit_ramp_stays_a_ramp(format):
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (4, 1))
    assert pixels(encoded(Image.fromarray(ramp), format))[0, :, 0].tolist() == list(range(256))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_exif_orientation_is_applied_once(format):
    upright = Image.new("RGB", (900, 1200), "blue")
    upright.paste("red", (0, 0, 900, 300))
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = decode(encoded(upright.rotate(90, expand=True), format, exif=exif), side=196)
    assert photo.size == (900, 1200)
    assert photo.image.height > photo.image.width
    assert is_red(np.asarray(photo.image)[:20].astype(int))


def test_camera_and_day_come_from_exif():
    exif = Image.Exif()
    exif.update({0x010F: "Acme", 0x0110: "Belt 2\0", 0x0132: "2026:05:01 10:00:00"})
    photo = decode(encoded(RED, exif=exif), side=196)
    assert (photo.camera, photo.day) == ("Acme Belt 2", "2026-05-01")


def test_damaged_exif_does_not_cost_the_photo():
    assert is_red(pixels(encoded(RED, exif=b"Exif\0\0not a tiff header")))


@pytest.mark.parametrize(("kind", "value"), [(2, b"72 dpi\0\0"), (10, struct.pack("<ii", -1, 0))])
def test_a_photo_is_turned_whatever_its_other_tags_hold(kind, value):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution = struct.pack("<HHII", 0x011A, kind, 8 if kind == 2 else 1, 38)
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + orientation + resolution + bytes(4) + value
    photo = decode(encoded(RED, exif=exif), side=196)
    assert photo.size == photo.image.size == (30, 40)


def test_an_invalid_exif_header_beside_a_jfif_density():
    assert is_red(pixels(encoded(RED, dpi=(72, 72), exif=b"Exif\0\0not a tiff header")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_every_turn_is_pillows_own(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(drawing("glass", 1).resize((40, 30)), format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    photo = decode(content, side=None)
    assert (photo.size, photo.image.tobytes()) == (expected.size, expected.tobytes())


def test_sixteen_bit_greys_share_one_scale():
    frames = [Image.fromarray(np.full((4, 4), grey, np.uint16)) for grey in (1, 255, 25_700)]
    assert [pixels(encoded(frame, "PNG")).max() for frame in frames] == [0, 1, 100]


def test_a_file_that_windows_holds_open_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], Path.replace

    def replace_when_free(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_when_free)
    with replacing(write(tmp_path / "entry", "old")) as draft:
        draft.write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_unreadable_files_say_why():
    whole = encoded(drawing("glass", 1))
    for content, reason in [
        (whole[: len(whole) * 6 // 10], "cut off"),
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"plain words", "not in a known image format"),
    ]:
        with pytest.raises(UnreadableImage, match=reason):
            decode(content, side=196)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [18_000, 100_000])
def test_pixel_limit_is_judged_from_the_header(side):
    png = bytearray(encoded(RED, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(UnreadableImage, match="300 megapixels"):
        decode(bytes(png), side=196)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 200), st.binary(max_size=8))
def test_damage_gives_a_picture_or_a_reason(format, at, noise):
    content = bytearray(encoded(RED, format))
    content[at : at + len(noise)] = noise
    try:
        assert decode(bytes(content), side=196).image.mode == "RGB"
    except UnreadableImage as error:
        assert str(error).startswith(("it ", "the "))


def test_cached_pixels_outlive_the_file_and_damage_is_repaired(tmp_path):
    path = write(tmp_path / "a.jpg", encoded(drawing("metal", 77)))
    ref = Pixels().admit(path)
    first = Pixels().load(ref)
    (cached,) = cache_folder("pixels").rglob(ref.content_hash)
    cached.write_bytes(b"\0" * cached.stat().st_size)
    assert np.array_equal(Pixels().load(ref), first)

    path.write_bytes(encoded(RED))
    assert np.array_equal(Pixels().load(ref), first)
    cached.unlink()
    with pytest.raises(WastebenchError, match="has changed"):
        Pixels().load(ref)
