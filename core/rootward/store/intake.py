"""What every trace goes through before it is stored: ids filled in, text cut, secrets masked."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from rootward.masking import MASK, holds_secret, mask, names_secret
from rootward.model.trace import Step, Trace

SUMMARY_CHARS = 500
ERROR_CHARS = 4000
_METADATA_DEPTH = 32
# Text is masked this far past a cut, so that the cut cannot leave part of a secret behind.
_MARGIN = 500

_encode = msgspec.json.Encoder().encode


class Admitted(list[Trace]):
    """Traces that have been through `admit`, and need not go again."""


def admit_all(traces: Sequence[Trace]) -> Admitted:
    return traces if isinstance(traces, Admitted) else Admitted(map(admit, traces))


def admit(trace: Trace) -> Trace:
    if not _in_shape(trace):
        trace = replace(trace, goal=_summary(trace.goal), steps=_shaped(trace.steps))
    return _masked(trace) if _needs_masking(trace) else trace


def stored_id(given: str) -> str:
    """An id that holds a secret becomes its digest, as a mask would make all such ids one."""
    if mask(given) == given:
        return given
    return "masked-" + sha256(given.encode(errors="surrogatepass")).hexdigest()[:24]


def _in_shape(trace: Trace) -> bool:
    sound_ids = {
        step.step_id
        for step in trace.steps
        if len(step.input_summary) <= SUMMARY_CHARS
        and len(step.output_summary) <= SUMMARY_CHARS
        and len(step.error_detail) <= ERROR_CHARS
    }
    return (
        len(sound_ids) == len(trace.steps)
        and "" not in sound_ids
        and len(trace.goal) <= SUMMARY_CHARS
    )


def _shaped(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    by_id: dict[str, Step] = {}
    for position, step in enumerate(steps, 1):
        step_id = step.step_id or str(position)
        shaped = replace(
            step,
            step_id=step_id,
            input_summary=_summary(step.input_summary),
            output_summary=_summary(step.output_summary),
            error_detail=_error(step.error_detail),
        )
        # An exact repeat is one step. Different steps that share an id are both kept.
        while by_id.setdefault(shaped.step_id, shaped) != shaped:
            shaped = replace(shaped, step_id=f"{shaped.step_id}#{position}")
    return tuple(by_id.values())


def _summary(text: str) -> str:
    if len(text) <= SUMMARY_CHARS:
        return text
    return mask(text[: SUMMARY_CHARS + _MARGIN])[: SUMMARY_CHARS - 1] + "…"


def _error(text: str) -> str:
    """Both ends are kept: some tracebacks name the error first, and some last."""
    if len(text) > ERROR_CHARS:
        text = mask(text)
    if len(text) <= ERROR_CHARS:
        return text
    end = ERROR_CHARS // 2 - 2
    return f"{text[:end]}\n…\n{text[-end:]}"


def _needs_masking(trace: Trace) -> bool:
    """One search over all of a trace's text, which spares most traces a search of each field."""
    try:
        text = _encode(trace)
    except (TypeError, ValueError, RecursionError):
        return True  # Half a surrogate pair, or metadata that is not JSON.
    if b"\\" in text:
        text = text.decode("unicode_escape").encode("latin-1")
    return b"\0" in text or holds_secret(text)


def _masked(trace: Trace) -> Trace:
    return replace(
        trace,
        trace_id=stored_id(trace.trace_id),
        session_id=stored_id(trace.session_id),
        goal=mask(trace.goal)[:SUMMARY_CHARS],
        model_used=mask(trace.model_used),
        version=mask(trace.version),
        steps=tuple(_masked_step(step) for step in trace.steps),
    )


def _masked_step(step: Step) -> Step:
    return replace(
        step,
        tool_name=mask(step.tool_name),
        step_id=stored_id(step.step_id),
        parent_id=step.parent_id and stored_id(step.parent_id),
        input_summary=mask(step.input_summary)[:SUMMARY_CHARS],
        output_summary=mask(step.output_summary)[:SUMMARY_CHARS],
        error_detail=_error(mask(step.error_detail)),
        metadata=_masked_value(step.metadata, _METADATA_DEPTH),
    )


def _masked_value(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, dict | list | tuple):
        return mask(str(value))
    if depth == 0:
        return "…"
    if isinstance(value, dict):
        return {
            mask(str(key)): MASK
            if item and names_secret(str(key))
            else _masked_value(item, depth - 1)
            for key, item in value.items()
        }
    return [_masked_value(item, depth - 1) for item in value]
