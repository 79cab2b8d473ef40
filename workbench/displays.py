"""What every command's result gets for a notebook: a display, and `to_frame`.

The results are plain dataclasses of the lower layers, which know nothing of notebooks. So they get
both here, as they leave a command, and a new command needs no code for either.
"""

from dataclasses import is_dataclass
from importlib import import_module
from typing import Any, TypeVar, cast

R = TypeVar("R")


def _repr_html_(result: object) -> str | None:
    # It stands above the commands, whose results it knows, and only a notebook needs it.
    return import_module("wastebench.notebook").as_html(result)


def to_frame(result: object, table: str | None = None) -> Any:
    """The main table as a DataFrame, or the one in the field `table`. See `api.to_frame`."""
    return import_module("wastebench.frames").to_frame(result, table)


class Rows(list):
    """A result that is a list."""

    _repr_html_ = _repr_html_
    to_frame = to_frame


def displayable(result: R) -> R:
    if type(result) is list:
        return cast(R, Rows(cast(list, result)))
    if is_dataclass(result):
        # The parts of a job are results too.
        for one in filter(is_dataclass, [result, *vars(result).values()]):
            for method in (_repr_html_, to_frame):
                if not hasattr(one, method.__name__):
                    setattr(type(one), method.__name__, method)
    return result
