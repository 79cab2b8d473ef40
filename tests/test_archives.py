import io
import shutil
import tarfile
import zipfile

import pytest
from PIL import Image

from helpers import encoded, read, write_images
from wastebench import WastebenchError
from wastebench.datasets.home import data_folder
from wastebench.ingest import archives

PHOTO = encoded(Image.new("RGB", (8, 8)))
CHINESE = ["厨余垃圾/苹果/一.jpg", "可回收物/玻璃瓶/二.jpg"]
EXPECTED = [(CHINESE[0], "苹果", None), (CHINESE[1], "玻璃瓶", None)]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "bztar"])
def test_an_archive_reads_as_its_folder(tmp_path, kind):
    folder = write_images(tmp_path / "in", *CHINESE)
    assert read(shutil.make_archive(tmp_path / "packed", kind, folder)) == read(folder) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("gbk", ["苹果", "玻璃瓶"]),
        ("gbk", ["廚餘", "寶特瓶"]),
        ("utf-8", ["苹果", "玻璃瓶"]),
        ("utf-8", ["métal", "Restmüll"]),
        ("cp850", ["Restmüll", "métal", "papelão"]),
        *(("cp850", ["glass", name]) for name in ("Restmüll", "métal", "papelão")),
    ],
)
def test_zip_names_that_do_not_say_their_encoding(tmp_path, encoding, classes):
    raw = [f"{name}/1.jpg".encode(encoding) for name in classes]
    stand_ins = [bytes([65 + at]) * len(name) for at, name in enumerate(raw)]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in stand_ins:
            archive.writestr(name.decode(), PHOTO)
    packed = content.getvalue()
    for stand_in, name in zip(stand_ins, raw, strict=True):
        packed = packed.replace(stand_in, name)
    (tmp_path / "a.zip").write_bytes(packed)
    assert {label for _, label, _ in read(tmp_path / "a.zip")} == set(classes)


def test_gbk_names_in_a_tar(tmp_path):
    write_images(tmp_path / "in", *CHINESE)
    with tarfile.open(
        tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding="gbk"
    ) as archive:
        for name in CHINESE:
            archive.add(tmp_path / "in" / name, name)
    assert read(tmp_path / "a.tar") == EXPECTED


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("../a.jpg", ""),
        ("/a.jpg", ""),
        ("a\\..\\..\\a.jpg", ""),
        ("a/D:x.jpg", ""),
        ("a.jpg", "../../b.jpg"),
    ],
)
def test_entries_that_point_outside_are_refused(tmp_path, name, link):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(member, io.BytesIO())
    with pytest.raises(WastebenchError, match="points outside"):
        read(tmp_path / "a.tar")


@pytest.mark.parametrize("kind", ["zip", "xztar"])
def test_an_archive_that_unpacks_past_the_limit_leaves_nothing(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    monkeypatch.setenv("WASTEBENCH_HOME", str(tmp_path / "home"))
    (write_images(tmp_path / "in", "a/1.jpg") / "zeros.jpg").write_bytes(bytes(8 << 20))
    with pytest.raises(WastebenchError, match="past the limit of 100 times"):
        read(shutil.make_archive(tmp_path / "bomb", kind, tmp_path / "in"))
    assert list(data_folder("archives").iterdir()) == []


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar", "bztar", "tar"])
def test_a_cut_off_archive_is_refused(tmp_path, kind):
    folder = write_images(tmp_path / "in", *(f"a/{n}.jpg" for n in range(30)))
    packed = tmp_path / shutil.make_archive(tmp_path / "cut", kind, folder)
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size // 2 + 7])
    with pytest.raises(WastebenchError, match="cannot be unpacked"):
        read(packed)
