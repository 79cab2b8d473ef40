"""What makes a function a command: its declared options, and errors that say what to do."""

import functools
import gc
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, ParamSpec, TypeVar, get_args

from pymongo.errors import ConnectionFailure, OperationFailure

from wastebench.datasets.cache import reading_once
from wastebench.datasets.errors import WastebenchError, is_disk_full
from wastebench.datasets.home import home
from wastebench.datasets.process import shared
from wastebench.datasets.store.dataset import noticing_deletion
from wastebench.displays import displayable
from wastebench.models.cluster import on_cluster
from wastebench.options import Option, declared

P = ParamSpec("P")
R = TypeVar("R")

_UNAUTHORISED = 13
_AGAIN = "Nothing finished is lost, and the same command goes on from there."


def command(function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` a command. Its `**options` arrive checked, with every default filled in."""
    signature = inspect.signature(function)
    parameters, options = list(signature.parameters.values()), {}
    if parameters and (last := parameters[-1]).kind is last.VAR_KEYWORD:
        options = declared(get_args(last.annotation)[0])
        keywords = (
            inspect.Parameter(name, last.KEYWORD_ONLY, default=option.default, annotation=hint)
            for name, (hint, option) in options.items()
        )
        signature = signature.replace(parameters=[*parameters[:-1], *keywords])

    @functools.wraps(function)
    def called(*arguments: Any, **given: Any) -> R:
        signature.bind(*arguments, **given)
        given |= {name: it.default for name, (_, it) in options.items() if given.get(name) is None}
        cluster = on_cluster(given["ray"]) if given.get("ray") else nullcontext()
        with (
            _explaining_failures(),
            noticing_deletion(),
            _fewer_collections(),
            reading_once(),
            cluster,
        ):
            return displayable(function(*arguments, **given))

    called.__signature__ = signature  # type: ignore[attr-defined]
    called.__doc__ = _with_options(inspect.cleandoc(function.__doc__ or ""), options)
    return called


def _with_options(docstring: str, options: Mapping[str, tuple[Any, Option]]) -> str:
    """A docstring whose list of arguments goes on with the options."""
    before, title, after = docstring.partition("\n\nReturns:")
    lines = "".join(f"\n    {name}: {option.help}" for name, (_, option) in options.items())
    return before + lines + title + after


@shared
@contextmanager
def _fewer_collections() -> Iterator[None]:
    """An item table is millions of objects with no cycles, which Python would keep walking."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, 10_000))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = next(filter(None, map(_explanation, _causes(error))), None)
        if message is None:
            raise
        raise WastebenchError(message) from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Libraries wrap each other's errors. One of our own already names its cause."""
    while error is not None and not isinstance(error, WastebenchError):
        yield error
        error = error.__cause__ or error.__context__


def _explanation(error: BaseException) -> str | None:
    if is_disk_full(error):
        place = f" at {error.filename}" if isinstance(error, OSError) and error.filename else ""
        return (
            f"The disk is full{place}. Free some space; {home() / 'cache'} may be deleted. {_AGAIN}"
        )
    if isinstance(error, OperationFailure) and error.code == _UNAUTHORISED:
        return "The user in FIFTYONE_DATABASE_URI may not do this. Give it the readWrite role."
    if isinstance(error, ConnectionFailure) or "shutdown in progress" in str(error).lower():
        return (
            "The database stopped answering. Check that its disk is not full, and start it again "
            f"if it is a server of your own. {_AGAIN}"
        )
    return None
