"""The names of the built-in rules, and every reading of them that a word can choose."""

import inspect
import re
import typing

from aggbench.registry.catalogue import Catalogue

_ENTRIES = Catalogue().entries["rule"]

RULES = sorted(_ENTRIES)
LABELS = RULES + [
    f"{name}:{key}={word}"
    for name in RULES
    for key, parameter in _ENTRIES[name].parameters.items()
    if typing.get_origin(parameter.annotation) is typing.Literal
    for word in typing.get_args(parameter.annotation)
    if word != parameter.default
]


def needs(name):
    """What the rule's docstring says that it needs."""
    listed = re.search(r"^Needs: ([^.]*)\.", inspect.getdoc(_ENTRIES[name].function), re.MULTILINE)
    return {need.strip() for need in listed[1].split(",")}
