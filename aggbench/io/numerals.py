"""Numbers as people write them: either decimal mark, grouped digits, a currency or a percent."""

import re
from collections.abc import Iterable

ALWAYS_MISSING = ("", "?")
EXACT_BELOW = 2**53  # floats hold every integer below this exactly
# Missing values in a numeric column, but ordinary categories in a column of words.
_MISSING_NUMBER = frozenset(
    {*ALWAYS_MISSING, "na", "n/a", "n.a.", "<na>", "nan", "none", "null", "<null>", "\\n"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "-", "--", "–", "—", "."}
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal}]?\d)(?P<whole>{grouped}|\d*)(?:[{decimal}](?P<part>\d*))?"
        r"(?:[eE](?P<power>[-+]?\d{1,4}))? ?(?P<percent>%?)",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = re.compile(r"-?\d+(\.\d+)?", re.ASCII)  # most numbers, which need no closer look
_TO_ASCII = str.maketrans("−–\xa0\u202f\u2009０１２３４５６７８９．，－＋", "--   0123456789.,-+")
_CURRENCY = re.compile(r"^([-+]?)[$€£¥] ?| ?[$€£¥]$")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE | re.ASCII)


def is_missing_number(word: str) -> bool:
    return word.casefold() in _MISSING_NUMBER


def _parse_with(word: str, decimal: str) -> float | None:
    """The number that `word` spells where `decimal` is the decimal mark, if any."""
    match = _PATTERNS[decimal].fullmatch(_CURRENCY.sub(r"\1", word.translate(_TO_ASCII), count=1))
    if not match:
        return float(word) if _INFINITY.fullmatch(word) else None
    whole = "".join(filter(str.isdigit, match["whole"]))
    power = int(match["power"] or 0) - 2 * len(match["percent"])
    return float(f"{match['sign']}0{whole}.{match['part'] or 0}e{power}")


def parse(word: str, decimal: str = ".") -> float | None:
    """The number that `word` spells, if any, trying the `decimal` mark and then the other."""
    value = _parse_with(word, decimal)
    return _parse_with(word, "," if decimal == "." else ".") if value is None else value


def is_number(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word)) or parse(word) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a missing value."""
    return not is_missing_number(cell) and not is_number(cell)


def decimal_mark(words: Iterable[str]) -> str | None:
    """The decimal mark that some words require and none contradicts. `1,234` fits both."""
    needed = set()
    for word in words:
        fitting = [mark for mark in _PATTERNS if _parse_with(word, mark) is not None]
        needed.update(fitting if len(fitting) == 1 else [])
    return needed.pop() if len(needed) == 1 else None
