"""The sections of a run's report. Each module here adds its own, with `@section`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable

from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Section

Builder = Callable[[Content], Iterable[Block]]
_SECTIONS: dict[str, tuple[float, str, str, Builder]] = {}


def section(name: str, title: str, *, order: float) -> Callable[[Builder], Builder]:
    """Add a section to every run's report.

    Args:
        name: Its id in the page, which no other section may have.
        title: Its heading.
        order: Its place. The built-in ones run from 10, the worst confusions, to 130, the method.

    Returns:
        A decorator for a function that takes a `Content` and yields the section's blocks. If that
        yields none, the section is left out.
    """

    def register(build: Builder) -> Builder:
        _SECTIONS[name] = order, name, title, build
        return build

    return register


def build_sections(content: Content) -> list[Section]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return [
        Section(name, title, list(build(content)))
        for _, name, title, build in sorted(_SECTIONS.values())
    ]
