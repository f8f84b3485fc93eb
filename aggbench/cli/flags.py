"""Sharing a group of flags between commands."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each argument that is annotated with a dataclass into one flag per field."""
    signature = inspect.signature(command)
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in signature.parameters.items()
        for flag in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]

    @functools.wraps(command)
    def grouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        command(**given)

    grouped.__dict__["__signature__"] = signature.replace(parameters=flags)
    grouped.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return grouped


def given_flags(group: Any) -> dict[str, Any]:
    """The flags of a group that the user set."""
    return {key: value for key, value in vars(group).items() if value not in (None, [])}
