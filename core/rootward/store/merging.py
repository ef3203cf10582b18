"""How a trace that is saved again, or in parts, becomes one."""

from zlib import crc32

from msgspec.structs import replace

from rootward.model.trace import MAX_STEPS, Step, Trace


def merge_all(parts: list[Trace]) -> Trace:
    """By halves, so that a trace sent one step at a time does not take quadratic time."""
    half = len(parts) // 2
    return merge(merge_all(parts[:half]), merge_all(parts[half:])) if half else parts[0]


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
    by_id = {step.step_id: step for step in old}
    for step in new:
        if (known := by_id.get(step.step_id)) and _is_other_call(known, step):
            call = crc32(f"{step.tool_name} {step.input_summary}".encode())
            step = replace(step, step_id=f"{step.step_id}#{call:08x}")
        by_id[step.step_id] = step
    steps = list(by_id.values())
    if len(steps) > max(len(old), len(new)) and all(step.ts for step in steps):
        steps.sort(key=lambda step: step.ts)
    return tuple(steps)


def _is_other_call(old: Step, new: Step) -> bool:
    """Parts whose steps have no ids each count from 1, and the later must not erase the earlier."""
    by_position = old.step_id.isdigit() and len(old.step_id) <= len(str(MAX_STEPS))
    inputs = {old.input_summary, new.input_summary} - {""}
    return by_position and (old.tool_name != new.tool_name or len(inputs) > 1)
