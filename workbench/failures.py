"""A full disk and a lost database, as errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from pymongo.errors import ConnectionFailure, OperationFailure

from wastebench.datasets.errors import WastebenchError, is_disk_full
from wastebench.datasets.home import home

_UNAUTHORISED = 13
_AGAIN = "Nothing finished is lost, and the same command goes on from there."


@contextmanager
def explaining_failures() -> Iterator[None]:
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
