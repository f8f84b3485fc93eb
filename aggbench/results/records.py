"""What a worker sends back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from aggbench._base.arrays import Array
from aggbench.data.votes import SparseVotes
from aggbench.experiment.jobs import Job, Step


class Control(NamedTuple):
    """One value of a control or diagnostic on one split. A run sends some 100,000 of them."""

    control: str
    value: float
    rule: str = ""
    metric: str = ""
    trees: int = 0


@dataclass(frozen=True)
class PoolSummary:
    hash: str
    trained: bool  # and not taken from the cache
    members: Literal["trees", "members", "voters"]
    size: int
    rows: int  # without synthetic ones
    engine: str
    fit_seconds: float  # when it was trained, in this run or an earlier one
    predict_seconds: float


@dataclass(eq=False)
class StepResult:
    step: Step
    seconds: float = 0.0
    error: str | None = None
    not_applicable: str | None = None
    pools: list[PoolSummary] = field(default_factory=list)  # those that the step opened
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    choices: dict[str, str] = field(default_factory=dict)  # by parameter
    soft: bool | None = None  # of the rule's Vote or LocalVote, if it returned one
    scores: Array | None = None  # (m, K)
    values: dict[str, float] = field(default_factory=dict)  # by metric
    undefined: dict[str, str] = field(default_factory=dict)  # metric to reason
    controls: list[Control] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Only if the members are named: their names, their test outputs, and the rule's weights.
    names: list[str] = field(default_factory=list)
    votes: SparseVotes | None = None
    predictions: Array | None = None  # (T, m) for regression, in place of votes
    weights: Array | None = None

    @property
    def pool_hash(self) -> str:
        return self.pools[0].hash if self.pools and self.step.kind == "pool" else ""


@dataclass(frozen=True, eq=False)
class JobResult:
    job: Job
    outcomes: list[StepResult]
