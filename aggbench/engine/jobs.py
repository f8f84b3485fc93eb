"""What is sent to a worker, and what comes back."""

from dataclasses import dataclass, field
from typing import Literal

from aggbench.arrays import Array
from aggbench.data.split import Split
from aggbench.registry.choice import Choice
from aggbench.scoring.metrics import Metric, Ties
from aggbench.splitting.coded import Coded


@dataclass(frozen=True)
class Step:
    """The unit of work that can fail, hang or crash without taking others with it."""

    kind: Literal["pool", "rule", "rule controls", "pool controls", "all rows"]
    rule: str = ""


@dataclass(frozen=True)
class Recipe:
    """What is done to every split of a run."""

    trainer: Choice
    trainer_fingerprint: str | None  # None where its pools cannot safely be cached
    rules: dict[str, Choice]  # by label
    baseline: str
    focus: tuple[str, ...]
    headline: str
    metrics: tuple[Metric, ...]
    trees: int
    seed: int
    ties: Ties
    smote: bool
    controls: bool
    pool_sizes: tuple[int, ...]

    def steps(self, with_validation: bool) -> tuple[Step, ...]:
        steps = [Step("pool")]
        for label in self.rules:
            steps.append(Step("rule", label))
            if self.controls or self.pool_sizes:
                steps.append(Step("rule controls", label))
        if self.controls:
            steps.append(Step("pool controls"))
        if self.controls and with_validation:
            steps.append(Step("all rows"))
        return tuple(steps)


@dataclass(frozen=True, eq=False)
class Job:
    """One split of one dataset."""

    dataset: int  # its position in the run
    number: int  # the split's position in the dataset, which seeds the pool
    data: Coded
    split: Split
    aside: Split | None  # its training rows divided again, with the validation rows as `test`
    steps: tuple[Step, ...]
    threads: int = 1  # for training, where there are fewer splits than cores


@dataclass(frozen=True)
class Control:
    control: str
    value: float
    rule: str = ""
    metric: str = ""
    trees: int = 0


@dataclass(eq=False)
class Outcome:
    """The result of one step."""

    step: Step
    seconds: float = 0.0
    error: str | None = None
    not_applicable: str | None = None
    trained: bool | None = None  # whether the step's pool was trained or reused, if it has one
    pool_hash: str = ""
    scores: Array | None = None  # (m, K)
    values: dict[str, float] = field(default_factory=dict)  # by metric
    undefined: dict[str, str] = field(default_factory=dict)  # metric to reason
    controls: list[Control] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Done:
    job: Job
    outcomes: list[Outcome]
