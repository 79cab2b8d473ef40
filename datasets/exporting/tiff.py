"""Editing EXIF in place. Pillow would write it anew, which fails on odd tags and moves offsets."""

from collections.abc import Iterator
from typing import Literal

_GPS, _DETAILS, _MAKER_NOTE, _SUB_IMAGES = 0x8825, 0x8769, 0x927C, 0x014A
_TYPE_SIZES = dict(enumerate((0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8)))
_MOST_TAGS = 1000
TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0\x08\0\0\0", b"MM\0+\0\x08\0\0")


class Tiff:
    """What may be a TIFF structure: directories of tags, which point to values and to others."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._order: Literal["little", "big"] = "little" if data[:2] == b"II" else "big"
        is_big_tiff = self._number(2, 2) == ord("+")
        self._word, self._count_size = (8, 8) if is_big_tiff else (4, 2)
        self._entry_size = 4 + 2 * self._word

    def clear_position(self) -> None:
        """Remove each GPS directory. A camera's own notes may repeat it, so they go with it."""
        waiting, seen, notes, had_position = [self._number(self._word, self._word)], {0}, [], False
        while waiting:
            if (directory := waiting.pop()) in seen:
                continue
            seen.add(directory)
            entries = self._entries(directory)
            waiting += [self._number(entries.stop, self._word)] if entries else []
            for entry in reversed(entries):
                tag = self._number(entry, 2)
                if tag == _GPS and self._empty(next(self._pointers(entry), 0)):
                    self._unlist(directory, entry)
                    had_position = True
                elif tag in (_DETAILS, _SUB_IMAGES):
                    waiting += self._pointers(entry)
                elif tag == _MAKER_NOTE and (note := self._value(entry)).nbytes > self._word:
                    notes.append(note)
        for note in notes if had_position else ():
            note[:] = bytes(len(note))

    def _empty(self, directory: int) -> bool:
        entries = self._entries(directory)
        # Tag 0 is the version, which is all that a camera writes when it has no position.
        if not any(self._number(entry, 2) for entry in entries):
            return False
        for part in [*map(self._value, entries), self._data[directory : entries.stop]]:
            part[:] = bytes(len(part))
        return True

    def _unlist(self, directory: int, entry: int) -> None:
        """The later tags move up, and so does the link to the next directory."""
        entries = self._entries(directory)
        rest = self._data[entry : entries.stop + self._word]
        rest[:] = bytes(rest[self._entry_size :]) + bytes(self._entry_size)
        count = (len(entries) - 1).to_bytes(self._count_size, self._order)
        self._data[directory : entries.start] = count

    def _entries(self, directory: int) -> range:
        """Where a directory's tags are, as far as the data goes."""
        first = directory + self._count_size
        stated = min(self._number(directory, self._count_size), _MOST_TAGS) if directory else 0
        count = min(stated, (len(self._data) - first) // self._entry_size)
        return range(first, first + count * self._entry_size, self._entry_size)

    def _value(self, entry: int) -> memoryview:
        size = _TYPE_SIZES.get(self._number(entry + 2, 2), 0) * self._number(entry + 4, self._word)
        at = entry + 4 + self._word
        start = at if size <= self._word else self._number(at, self._word)
        return self._data[start : start + size]

    def _pointers(self, entry: int) -> Iterator[int]:
        value, size = self._value(entry), _TYPE_SIZES.get(self._number(entry + 2, 2)) or 1
        for at in range(0, len(value), size)[:_MOST_TAGS]:
            yield int.from_bytes(value[at : at + size], self._order)

    def _number(self, at: int, size: int) -> int:
        return int.from_bytes(self._data[at : at + size], self._order)
