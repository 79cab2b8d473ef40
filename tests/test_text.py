import pytest
from hypothesis import given
from hypothesis import strategies as st

from wastebench.datasets.text import decode_text


@given(st.text(min_size=1).filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_always_reads_as_utf8(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in ("métal", "Restmüll", "papelão", "“can”")),
        *(("gbk", name) for name in ("烟蒂", "牙签", "塑料瓶")),
        *((encoding, "métal 苹果") for encoding in ("utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_one_short_name_amid_markup(encoding, name):
    text = f"<?xml version='1.0' encoding='utf-8'?><annotation><name>{name}</name></annotation>"
    assert decode_text(text.encode(encoding)) == text
