"""How a trace that is saved again, or in parts, becomes one."""

from rootward.model.trace import Step, Trace


def merge(old: Trace, new: Trace) -> Trace:
    # The root span knows the goal and session best, whenever it arrives.
    first, second = (old, new) if new.partial else (new, old)
    start = min(old.created_at or new.created_at, new.created_at or old.created_at)
    return Trace(
        trace_id=old.trace_id,
        session_id=_given_session(first) or _given_session(second) or old.trace_id,
        goal=first.goal or second.goal,
        success_score=old.success_score if new.success_score is None else new.success_score,
        model_used=first.model_used or second.model_used,
        total_duration_ms=_duration(old, new, start),
        created_at=start,
        steps=_steps(old.steps, new.steps),
        version=" ".join(dict.fromkeys(old.version.split() + new.version.split())),
        partial=old.partial and new.partial,
    )


def _given_session(trace: Trace) -> str:
    return "" if trace.session_id == trace.trace_id else trace.session_id


def _duration(old: Trace, new: Trace, start: float) -> float:
    if not (old.partial or new.partial):
        return new.total_duration_ms or old.total_duration_ms
    return max(
        part.total_duration_ms + round(1000 * ((part.created_at or start) - start))
        for part in (old, new)
    )


def _steps(old: tuple[Step, ...], new: tuple[Step, ...]) -> tuple[Step, ...]:
    steps = list({step.step_id: step for step in old + new}.values())
    if len(steps) > max(len(old), len(new)) and all(step.ts for step in steps):
        steps.sort(key=lambda step: step.ts)
    return tuple(steps)
