"""One run of an agent, and its steps."""

from typing import Any, Literal

from msgspec import Struct

StepStatus = Literal["success", "error", "skipped", "timeout"]
# "plumbing" is an HTTP, queue or database span: kept, but folded away and never diagnosed.
StepKind = Literal["tool", "planner", "model", "agent", "other", "plumbing"]

# Of evaluations the lowest counts. A given score outranks them, and a late one outranks that.
ScoreSource = Literal["evaluation", "given", "late"]

FAILED_STATUSES = frozenset({"error", "timeout"})
PASSING_SCORE = 0.5
MAX_STEPS = 100_000


class Step(Struct, frozen=True, gc=False):
    """A tool call or a decision point.

    The store keeps the fields by position, so their order is part of its format.
    """

    tool_name: str
    step_id: str = ""
    parent_id: str | None = None
    input_summary: str = ""
    output_summary: str = ""
    status: StepStatus = "success"
    error_detail: str = ""
    duration_ms: int | float = 0
    ts: float = 0.0
    metadata: dict[str, Any] = {}
    kind: StepKind = "tool"

    @property
    def failed(self) -> bool:
        return self.status in FAILED_STATUSES


class Trace(Struct, frozen=True, gc=False):
    """Everything between one request and its answer.

    An empty field means "not known", and never overwrites a known one when parts merge.
    Times are epoch seconds, and 0 is undated.
    """

    trace_id: str
    session_id: str = ""
    goal: str = ""
    success_score: float | None = None
    model_used: str = ""
    total_duration_ms: int | float = 0
    created_at: float = 0.0
    steps: tuple[Step, ...] = ()
    version: str = ""
    """The files it ran with, as `name@digest` words."""
    partial: bool = False
    """More of it is expected: its root span has not been seen."""
    goal_rank: float = 0.0
    """0 for a goal that was given. One guessed from a span gives way to any of lower rank."""
    score_source: ScoreSource = "given"

    @property
    def failed_steps(self) -> list[Step]:
        return [step for step in self.steps if step.status in FAILED_STATUSES]

    @property
    def tool_sequence(self) -> list[str]:
        return [step.tool_name for step in self.steps if step.kind == "tool"]

    def get_causal_chain(self, step_id: str) -> list[Step]:
        """The step's ancestors, oldest first, then the step. A parent loop is followed once."""
        unvisited = {step.step_id: step for step in self.steps}
        chain = []
        next_id: str | None = step_id
        while next_id is not None and (step := unvisited.pop(next_id, None)):
            chain.append(step)
            next_id = step.parent_id
        return chain[::-1]


class Skipped(Struct, frozen=True):
    """A record that could not be read."""

    source: str
    """`FILE:LINE`, or the record's place in a request."""
    reason: str
