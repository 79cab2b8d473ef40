"""The error that users see, and the wording helpers its messages share."""

from collections.abc import Iterable


class WastebenchError(Exception):
    """A problem that the user can put right. The message names the cause and the cure."""


def is_disk_full(error: BaseException) -> bool:
    # By its words, since safetensors, SQLite and torch each have an error of their own for it.
    phrases = ("No space left on device", "Disk quota exceeded", "disk is full", "not enough space")
    return any(phrase in str(error) for phrase in phrases)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
