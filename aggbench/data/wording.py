"""Quoting a user's cells and names in a message, however long or many they are."""

from collections.abc import Iterable

_LONGEST = 60
_MOST_LISTED = 10


def quoted(value: object) -> str:
    """In quotes, cut short, and with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def listed(items: Iterable[object]) -> str:
    texts = [str(item) for item in items]
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
