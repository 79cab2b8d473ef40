"""Fonts for figures that carry their own, so that they look the same on every machine."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from wastebench.datasets.process import errors_only

# It comes with matplotlib, goes with a paper's Times, and has narrow digits.
SERIF = "STIXGeneral"
_PREFERRED = (
    SERIF,
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "SimHei",
)
# These have a box or a bitmap for a character, and no outline of it.
_UNUSABLE = ("Last Resort", "LastResort", "Emoji")


class Lettering:
    """The installed fonts that between them have the characters of some texts.

    Attributes:
        families: Their names, in the order in which to try them.
        missing: The characters that no font has.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self.families: list[str] = []
        self.missing = set("".join(texts)) | set("0123456789")
        self._widths: dict[str, float] = {}
        for family, font in _installed():
            if found := {one for one in self.missing if font.get_char_index(ord(one))}:
                font.set_size(72, 72)
                for one in found:
                    self._widths[one] = font.load_char(ord(one)).linearHoriAdvance / 65536 / 72
                self.families.append(family)
                self.missing -= found
            if not self.missing:
                break

    def width(self, text: str) -> float:
        """In multiples of the font's size."""
        return sum(self._widths.get(one, 1) for one in text)


def _installed() -> Iterator[tuple[str, Any]]:
    from matplotlib import font_manager

    manager, tried = font_manager.fontManager, set[str]()

    def untried() -> Iterator[tuple[str, Any]]:
        names = {entry.name for entry in manager.ttflist} - tried
        tried.update(names)
        for name in [*filter(names.__contains__, _PREFERRED), *sorted(names - {*_PREFERRED})]:
            if not any(word in name for word in _UNUSABLE):
                with errors_only(font_manager.__name__):
                    path = manager.findfont(font_manager.FontProperties(family=[name]))
                yield name, font_manager.get_font(path)

    yield from untried()
    # Matplotlib lists the fonts once, and so misses those that were installed since.
    for path in {*font_manager.findSystemFonts()} - {entry.fname for entry in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    yield from untried()
