"""The decorators that mark a function as a plugin. The function stays an ordinary one."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Never, TypeVar, cast, get_args, get_origin, overload

from aggbench.errors import InputError, unknown

F = TypeVar("F", bound=Callable[..., Any])
Kind = Literal["rule", "trainer", "source", "metric"]

# What aggbench passes by position. Whatever follows is a parameter that users may set.
LEADING: dict[Kind, tuple[str, ...]] = {
    "rule": ("pool",),
    "trainer": ("X", "y", "n_trees", "random_state"),
    "source": ("reference",),
    "metric": ("y", "scores"),
}


@dataclass(frozen=True)
class Mark:
    """What a decorator was told about its function."""

    kind: Kind
    name: str
    order_matters: bool = False
    reads_votes: bool = False
    settings: Mapping[str, Any] | None = None
    higher_is_better: bool = True
    margin: float = 0.002


def mark_of(candidate: object) -> Mark | None:
    return getattr(candidate, "_aggbench_mark", None) if inspect.isfunction(candidate) else None


def _marked(function: F, kind: Kind, name: str | None, **options: Any) -> F:
    if not inspect.isfunction(function):
        raise InputError(f"@aggbench.{kind} goes on a function, not on {function!r}")
    name = function.__name__.replace("_", "-") if name is None else name
    if not name.strip() or ":" in name or (kind, name) == ("rule", "all"):
        raise InputError(f"a {kind} cannot be named {name!r}: ':' and 'all' have other meanings")
    try:
        inspect.signature(function).bind_partial(*LEADING[kind])
    except TypeError:
        raise InputError(f"{kind} {name!r} must take ({', '.join(LEADING[kind])}) first") from None
    function.__dict__["_aggbench_mark"] = Mark(kind, name, **options)
    return cast(F, function)


def _check_words(function: Callable[..., Any], params: Mapping[str, Any]) -> None:
    """A rule that is called directly must not take a misspelt word for one of the others."""
    for key, value in params.items():
        annotation = function.__annotations__.get(key)
        if get_origin(annotation) is Literal and value not in get_args(annotation):
            raise unknown("value", value, get_args(annotation), f"for {key}")


@overload
def rule(function: F, /) -> F: ...
@overload
def rule(*, name: str | None = None, order_matters: bool = False) -> Callable[[F], F]: ...
def rule(function: Any = None, /, *, name: str | None = None, order_matters: bool = False) -> Any:
    """Mark a function from a `Pool` and keyword parameters to a combiner as a rule.

    `name` replaces the function's own name with hyphens. `order_matters=True` tells
    `aggbench check` that reordering the trees may change the scores.
    """
    if function is None:
        return functools.partial(rule, name=name, order_matters=order_matters)

    @functools.wraps(function)
    def with_fresh_rng(pool: Any, *args: Any, **params: Any) -> Any:
        if not hasattr(pool, "_fresh"):
            raise TypeError(f"a rule takes an aggbench.Pool, not a {type(pool).__name__}")
        _check_words(function, params)
        return function(pool._fresh(), *args, **params)

    wrapped = with_fresh_rng if inspect.isfunction(function) else function
    return _marked(wrapped, "rule", name, order_matters=order_matters)


@overload
def trainer(function: F, /) -> F: ...
@overload
def trainer(*, name: str | None = None, reads_votes: bool = False) -> Callable[[F], F]: ...
def trainer(function: Any = None, /, *, name: str | None = None, reads_votes: bool = False) -> Any:
    """Mark a function from `(X, y, n_trees, random_state, **params)` to a `Pool` as a trainer.

    With `reads_votes=True` nothing is encoded: each cell of X is a class, numbered as in y.
    """
    if function is None:
        return functools.partial(trainer, name=name, reads_votes=reads_votes)
    return _marked(function, "trainer", name, reads_votes=reads_votes)


@overload
def source(function: F, /) -> F: ...
@overload
def source(
    *, name: str | None = None, settings: Mapping[str, Any] | None = None
) -> Callable[[F], F]: ...
def source(
    function: Any = None, /, *, name: str | None = None, settings: Mapping[str, Any] | None = None
) -> Any:
    """Mark a function from `(reference, **options)` to a `Dataset` as a source.

    Its name is the prefix, as in `openml:31`. For a collection it returns a list of further
    references, each with its prefix, which are then loaded one by one with the same options.
    `settings`, such as `{"pool": "votes"}`, hold for a run that names the source directly, as a
    suite's would.
    """
    if function is None:
        return functools.partial(source, name=name, settings=settings)
    return _marked(function, "source", name, settings=settings)


def metric(
    *bare: Never,
    higher_is_better: bool | None = None,
    margin: float = 0.002,
    name: str | None = None,
) -> Callable[[F], F]:
    """Mark a function from `(y, scores)` to a float as a metric.

    `margin` is the largest gain that still counts as no difference.
    """
    if bare or higher_is_better is None:
        raise InputError("a metric needs its direction: @aggbench.metric(higher_is_better=True)")
    if not 0 < margin < math.inf:
        raise InputError(f"a metric's margin must be a positive number, not {margin!r}")
    return lambda function: _marked(
        function, "metric", name, higher_is_better=higher_is_better, margin=margin
    )
