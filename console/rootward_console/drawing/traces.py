"""Traces as rows, and one trace as a tree of steps with a waterfall."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace
from rich.text import Text

from rootward.model.diagnosis import Diagnosis
from rootward.model.report import TraceRow
from rootward.model.trace import Step, Trace
from rootward_console import wording
from rootward_console.drawing import plots
from rootward_console.drawing.columns import Column
from rootward_console.drawing.text import BLANK, WIDE, brief, facts, fitted, heading, literal, state
from rootward_console.step_tree import Branch, branches, guides
from rootward_console.wording import count, duration

_CAUSES_SHOWN = 2


def outcome(succeeded: bool, inferred: bool) -> Text:
    word = "ok" if succeeded else "failed"
    return state("success" if succeeded else "failed", word + "?" * inferred)


def columns(rows: Sequence[TraceRow], now: float) -> list[Column[TraceRow]]:
    times = [row.time for row in rows] or [now]
    longest_time = max(len(wording.moment(at, now)) for at in (min(times), max(times)))
    return [
        Column("time", lambda t: wording.moment(t.time, now), longest_time, style="muted"),
        Column("outcome", lambda t: outcome(t.succeeded, t.inferred), 9),
        Column(
            "root cause or goal", lambda t: _cause(t) if t.cause else _goal(t), share=1, until=WIDE
        ),
        Column("goal", _goal, share=1, needs=WIDE),
        Column("root cause", _cause, share=1, needs=WIDE),
        Column("steps", lambda t: f"{t.step_count:,}", 5, right=True, style="muted", needs=90),
        Column(
            "took",
            lambda t: duration(t.total_duration_ms),
            7,
            right=True,
            style="muted",
            needs=WIDE,
        ),
        Column("model", lambda t: t.model_used, 18, style="muted", needs=150),
        Column("session", lambda t: t.session_id, 16, style="muted", needs=170),
    ]


def _goal(trace: TraceRow) -> Text:
    return brief(trace.goal or trace.trace_id)


def _cause(trace: TraceRow) -> Text:
    if not (trace.cause or trace.succeeded):
        return brief("no step failed", "muted")
    return brief(trace.cause, "muted" if trace.succeeded else "bad")


def summary(trace: Trace, diagnosis: Diagnosis, now: float, width: int, _: int) -> Iterator[Text]:
    score = trace.success_score
    about = [
        "inferred, as it has no score" if score is None else f"score {score:g}",
        trace.created_at and wording.moment(trace.created_at, now),
        trace.total_duration_ms and duration(trace.total_duration_ms),
        trace.partial and "still arriving",
        trace.model_used,
        trace.session_id != trace.trace_id and f"session {trace.session_id}",
    ]
    rest = brief(" · ".join(str(part) for part in about if part), "muted")
    yield fitted(literal(outcome(diagnosis.succeeded, False), "  ", rest), width)
    alike = Counter(
        replace(cause, step_id="", affected=(), downstream=0) for cause in diagnosis.causes
    )
    for cause, times in alike.most_common(_CAUSES_SHOWN):
        lead = "◆ root cause " + f"×{times} " * (times > 1)
        what = brief(f"{cause.tool_name}: {cause.signature}")
        how = f" · {cause.category}, confidence {cause.confidence:.1f}"
        yield fitted(literal((lead, "bad"), what, (how, "muted")), width)
    if (more := len(alike) - _CAUSES_SHOWN) > 0:
        yield literal((f"  and {count(more, 'more root cause')}", "muted"))
    if not (diagnosis.succeeded or diagnosis.causes):
        yield literal(("No step failed: a silent failure. Findings may show a pattern.", "warn"))
    if trace.goal:
        yield literal(trace.goal)


class StepTree:
    """Built once for a trace, so that any row can then be drawn in constant time."""

    def __init__(self, trace: Trace, diagnosis: Diagnosis, plumbing: bool) -> None:
        self.branches = branches(trace, plumbing)
        self.folded = len(trace.steps) - len(self.branches)
        steps = [branch.step for branch in self.branches]
        self._guides = dict(zip((s.step_id for s in steps), guides(self.branches), strict=True))
        self._roles = _roles(trace, diagnosis)
        self._starts = _starts(steps)
        self._length = max((self._starts[s.step_id] + s.duration_ms for s in steps), default=0)
        names = (len(self._guides[step.step_id]) + len(step.tool_name) for step in steps)
        self._longest_name = max(names, default=0)

    def columns(self, width: int) -> list[Column[Branch]]:
        name = max(8, min(self._longest_name + 2, width * 2 // 5))
        bar = width // (6 if width < WIDE else 4)
        shown: list[Column[Branch]] = [
            Column("step", self._name, name),
            Column("", lambda b: self._roles.get(b.step.step_id, BLANK), 7 * bool(self._roles)),
            Column("detail", lambda b: _gist(b.step), share=1),
        ]
        if self._length:
            shown += [
                Column("took", lambda b: duration(b.step.duration_ms), 7, right=True),
                Column(f"0{duration(self._length):>{bar - 1}}", lambda b: self._bar(b, bar), bar),
            ]
        return shown

    def _name(self, branch: Branch) -> Text:
        step = branch.step
        name = brief(step.tool_name, {"tool": "bold", "plumbing": "muted"}.get(step.kind, ""))
        return literal((self._guides[step.step_id], "faint"), state(step.status, ""), " ", name)

    def _bar(self, branch: Branch, width: int) -> Text:
        step, scale = branch.step, plots.Scale(0, self._length, width)
        start = self._starts[step.step_id]
        first, last = scale.cell(start), scale.cell(start + step.duration_ms)
        style = "bad" if step.failed else "accent" if step.kind == "tool" else "muted"
        return literal(" " * first, ("■" * (last - first + 1), style))


def step_detail(step: Step, width: int, _: int) -> Iterator[Text]:
    for title, words in step_sections(step):
        yield heading(title, width)
        yield literal((words, "bad" if title == "Error" else ""))
    about = [("Status", step.status), ("Kind", step.kind), ("Step id", step.step_id)]
    yield heading("About", width)
    yield from facts(about + [(key[:24], str(v)) for key, v in step.metadata.items()], width)


def step_sections(step: Step) -> list[tuple[str, str]]:
    sections = (
        ("Error", step.error_detail),
        ("Input", step.input_summary),
        ("Output", step.output_summary * (step.output_summary != step.error_detail)),
    )
    return [(title, words) for title, words in sections if words]


def _gist(step: Step) -> Text:
    if step.failed:
        return brief(step.error_detail or step.status, "bad")
    parts = (step.input_summary[:300], step.output_summary[:300])
    return brief(" → ".join(filter(None, parts)), "muted")


def _roles(trace: Trace, diagnosis: Diagnosis) -> dict[str, Text]:
    led_to, followed = literal(("↓ chain", "warn")), literal(("↳ chain", "warn"))
    parents = {step.step_id: step.parent_id for step in trace.steps}
    roles: dict[str, Text] = {}
    for cause in diagnosis.causes:
        above = parents.get(cause.step_id)
        while above in parents and above not in roles:  # Chains that share a trunk walk it once.
            roles[above] = led_to
            above = parents[above]
    roles |= {step_id: followed for cause in diagnosis.causes for step_id in cause.affected}
    return roles | {cause.step_id: literal(("◆ root", "bad")) for cause in diagnosis.causes}


def _starts(steps: list[Step]) -> dict[str, float]:
    """Milliseconds from the first step. Undated steps are laid end to end."""
    if steps and all(step.ts for step in steps):
        first = min(step.ts for step in steps)
        return {step.step_id: 1000 * (step.ts - first) for step in steps}
    ends = accumulate((float(step.duration_ms) for step in steps), initial=0.0)
    return {step.step_id: start for step, start in zip(steps, ends, strict=False)}
