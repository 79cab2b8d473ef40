"""Keeping the places of files on this machine out of what is handed to others."""

import re
from collections.abc import Mapping
from pathlib import Path

_ROOT = r"(?:file://)?(?:/|[A-Za-z]:[\\/]|\\\\)"
_WHOLE = re.compile(rf"{_ROOT}[^\n\"]+")
_WITHIN = re.compile(rf"(?<![^\s\"'=:(\[,;]){_ROOT}[^\s\"',;()/][^\s\"',;()]*(?<!\\)")
_USUAL_ROOTS = {"home", "Users", "Volumes", "mnt", "media", "data", "content", "kaggle"}


class PathHider:
    """Replaces absolute paths in text. Different paths stay different, so groups by one hold.

    Args:
        places: What some paths become. Any other is cut down to its last name.
    """

    def __init__(self, places: Mapping[str, str] | None = None) -> None:
        self._places = dict(places or {})
        self._taken: dict[str, int] = {}

    def __call__(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        if text in self._places or (_WHOLE.fullmatch(text) and not _WITHIN.search(text, 3)):
            return self._place(text)
        return _WITHIN.sub(lambda found: self._place(found[0]), text)

    def _place(self, path: str) -> str:
        if path not in self._places:
            name = re.split(r"[\\/]", path.rstrip("\\/"))[-1]
            count = self._taken[name] = self._taken.get(name, 0) + 1
            short = name if count == 1 else f"{count}/{name}"
            self._places[path] = short if _is_path(path) else path
        return self._places[path]


def _is_path(text: str) -> bool:
    """A class may be named "/m/01g317", which leads nowhere and has no file's ending."""
    if not text.startswith("/"):
        return True
    top, _, rest = text.strip("/").partition("/")
    is_known = top in _USUAL_ROOTS or top in (one.name for one in Path("/").iterdir())
    return bool(rest and (is_known or re.search(r"\.\w{2,7}$", rest)))
