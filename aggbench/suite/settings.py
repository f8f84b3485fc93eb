"""The settings of a run. Each is a flag, a key in a suite file and a keyword of `aggbench.run`."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BeforeValidator, Field

from aggbench.errors import InputError
from aggbench.registry.choice import plain_value

DEFAULT_RULES = ("majority", "soft", "oob-accuracy", "oobwrf", "tlwrf", "kulkarni", "cesaro")
DEFAULT_FOLDS = 5
DEFAULT_REPEATS = 2

Named = str | Callable[..., Any]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
OneOrMore = BeforeValidator(
    lambda v: list(map(plain_value, v)) if isinstance(v, list | tuple | range) else [v]
)
_SPELLINGS = {"rule": "rules", "plugin": "plugins"}


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, arbitrary_types_allowed=True, allow_inf_nan=False
    )

    rules: Annotated[list[Named], OneOrMore] = []
    plugins: Annotated[list[str | PathLike], OneOrMore] = []
    baseline: Named = "majority"
    focus: Annotated[list[Named], OneOrMore] = []
    metric: Named = "accuracy"
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    margin: Annotated[float, Field(gt=0)] | None = None
    per_dataset: bool = False
    study: str | None = None

    pool: Named = "random-forest"
    trees: Annotated[int, Field(ge=1, le=100_000)] = 100
    pool_sizes: Annotated[list[Count], OneOrMore] = []
    ties: Literal["share", "first"] = "share"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    # None leaves the choice to a dataset that has splits of its own.
    folds: Annotated[int, Field(ge=2, le=10_000)] | None = None
    repeats: Annotated[int, Field(ge=1, le=10_000)] | None = None
    holdout: Share | None = None
    stratify: bool = True
    validation: Share | None = None
    oversample: Literal["smote", "smote-before-split-leaks"] | None = None

    min_rows: Count | None = None
    max_rows: Count | None = None
    max_features: Count | None = None
    max_classes: Count | None = None
    cap_rows: Annotated[int, Field(ge=10)] | None = None

    @property
    def n_folds(self) -> int | None:
        """The folds of cross-validation, or None for a holdout."""
        return None if self.holdout else self.folds or DEFAULT_FOLDS

    @property
    def n_repeats(self) -> int:
        return self.repeats or (1 if self.holdout else DEFAULT_REPEATS)


def canonical(given: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """Keys as `Settings` spells them, from any spelling that a flag has."""
    found: dict[str, Any] = {}
    for typed, value in given.items():
        key = typed.replace("-", "_")
        if key == "no_stratify":
            key, value = "stratify", not value if isinstance(value, bool) else value
        key = _SPELLINGS.get(key, key)
        if key in found:
            raise InputError(f"{key!r} is set twice {where}".strip())
        if value is not None:
            found[key] = plain_value(value)
    return found


def validated(given: Mapping[str, Any], where: str = "") -> Settings:
    try:
        settings = Settings(**given)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        wanted = problem["msg"].removeprefix("Input ")
        key = f"{problem['loc'][0]} {where}".strip()
        raise InputError(f"{key} {wanted}, not {problem['input']!r}") from None
    if settings.folds and settings.holdout:
        raise InputError(f"choose either folds or holdout {where}".strip())
    return settings
