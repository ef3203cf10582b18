"""Rootward's own trace format."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import astuple

from rootward.errors import InputError, TooLargeError
from rootward.model.trace import MAX_STEPS, Skipped, Step, StepKind, StepStatus, Trace
from rootward.readers.limits import MAX_DURATION_MS, TOO_DEEP, check_nesting, check_step_count
from rootward.readers.splitting import Place, Record, Splitter
from rootward.readers.values import (
    MAX_EPOCH_SECONDS,
    Json,
    as_id,
    as_text,
    content_id,
    fold,
    fold_keys,
    parse_duration,
    parse_score,
    parse_time,
    quote,
    unpack,
)

_Name = Annotated[str, Meta(min_length=1)]
_Seconds = Annotated[float, Meta(ge=0, lt=MAX_EPOCH_SECONDS)]
_DURATION = Meta(ge=0, le=MAX_DURATION_MS)
_Duration = Annotated[int, _DURATION] | Annotated[float, _DURATION]


class _CleanStep(Step, frozen=True, gc=False, forbid_unknown_fields=True):
    tool_name: _Name
    parent_id: _Name | None = None
    duration_ms: _Duration = 0
    ts: _Seconds = 0.0


class _CleanTrace(Trace, frozen=True, gc=False, forbid_unknown_fields=True):
    """A trace that needs no normalising. An unknown key may be a known one in another spelling."""

    trace_id: _Name
    success_score: Annotated[float, Meta(ge=0, le=1)] | None = None
    total_duration_ms: _Duration = 0
    created_at: _Seconds = 0.0
    steps: Annotated[tuple[_CleanStep, ...], Meta(max_length=MAX_STEPS)] = ()


_decode_clean = msgspec.json.Decoder(_CleanTrace).decode
_STEPS_AT = Trace.__struct_fields__.index("steps")
_TELLING_KEYS = frozenset({"traceid", "steps", "goal", "successscore"})
_STATUS_WORDS: dict[StepStatus, str] = {
    "success": "ok succeeded successful passed pass completed complete done",
    "error": "failed failure fail errored err exception",
    "skipped": "skip cancelled canceled",
    "timeout": "timedout",
}
_STATUSES = {
    word: status for status, words in _STATUS_WORDS.items() for word in (status, *words.split())
}


def read_clean(line: str) -> Trace | None:
    """The trace on a line, if it is exactly as Rootward would write it."""
    try:
        clean = _decode_clean(line)
        for step in clean.steps:
            if step.metadata:
                check_nesting(step.metadata)
    except (msgspec.DecodeError, UnicodeError, RecursionError, TooLargeError):
        return None
    fields = list(astuple(clean))
    fields[_STEPS_AT] = tuple([Step(*astuple(step)) for step in clean.steps])
    return Trace(*fields)


def is_trace(record: Json) -> bool:
    return not _TELLING_KEYS.isdisjoint(map(fold, record))


def read_trace(record: Json) -> Trace:
    """A trace as people and other programs write it. What is in doubt is an `InputError`."""
    fields = _read_fields(record, _TRACE_FIELDS)
    if not fields.get("trace_id"):
        fields["trace_id"] = content_id(record)
    return Trace(**fields)


def read_body(body: bytes) -> list[Trace | Skipped]:
    """A request's traces: one, an array, `{"traces": [...]}` or JSON Lines."""
    splitter = Splitter("body", read_clean)
    results: list[Trace | Skipped] = []
    understood = False
    for piece in (*splitter.feed(body), *splitter.drain(final=True)):
        if isinstance(piece, Record):
            understood |= _holds_traces(piece.value)
            results += _read_record(piece)
        else:
            understood |= isinstance(piece, Trace)
            results.append(piece)
    if not understood and body.strip() != b"[]":
        reasons = (result.reason for result in results if isinstance(result, Skipped))
        raise InputError(f"the body holds no native trace: {next(reasons, 'it is empty')}")
    return results


def _holds_traces(value: Any) -> bool:
    return isinstance(value, dict) and (is_trace(value) or isinstance(value.get("traces"), list))


def _read_record(record: Record) -> Iterator[Trace | Skipped]:
    place, value = record.place, record.value
    if isinstance(value, dict) and isinstance(value.get("traces"), list):
        for number, item in enumerate(value["traces"], 1):
            yield _read_or_skip(item, Place(place.file, place.line, number))
    else:
        yield _read_or_skip(value, place)


def _read_or_skip(value: Any, place: Place) -> Trace | Skipped:
    if not isinstance(value, dict) or not is_trace(value):
        return place.skip("not a trace: it has no trace_id, goal or steps")
    try:
        return read_trace(value)
    except InputError as error:
        return place.skip(error)
    except RecursionError:
        return place.skip(TOO_DEEP)


_Fields = dict[str, tuple[str, Callable[[Any], Any]]]


def _read_fields(record: Json, known: _Fields) -> Json:
    fields = {}
    folded = fold_keys(record)
    for key, value in folded.items():
        if value is None or value == "":
            continue
        if key in known:
            name, read = known[key]
            try:
                fields[name] = read(value)
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
        elif (meant := _misspelling_of(key)) in known and meant not in folded:
            raise InputError(f"a key looks like a misspelling of {known[meant][0]}")
    return fields


@lru_cache(maxsize=1024)
def _misspelling_of(key: str) -> str:
    """The field that this key nearly names, among those whose loss would change a diagnosis."""
    telling = ("successscore", "status", "steps", "errordetail", "traceid", "sessionid")
    return "".join(get_close_matches(key[:40], telling, n=1, cutoff=0.9))


def _read_steps(value: Any) -> tuple[Step, ...]:
    if not isinstance(value, list):
        raise InputError("not a list")
    check_step_count(value)
    return tuple(_read_step(step, number) for number, step in enumerate(value, 1))


def _read_step(record: Any, number: int) -> Step:
    if not isinstance(record, dict):
        raise InputError(f"step {number} is not an object")
    try:
        fields = _read_fields(record, _STEP_FIELDS)
    except InputError as error:
        raise InputError(f"step {number}: {error}") from error
    if "tool_name" not in fields:
        raise InputError(f"step {number} has no tool_name")
    return Step(**fields)


def _read_status(value: Any) -> StepStatus:
    if status := _STATUSES.get(fold(as_text(value))):
        return status
    raise InputError(f"{quote(value)} is not one of {', '.join(_STATUS_WORDS)}")


def _read_kind(value: Any) -> str:
    kind = fold(as_text(value))
    if kind not in get_args(StepKind):
        raise InputError(f"{quote(value)} is not one of {', '.join(get_args(StepKind))}")
    return kind


def _read_metadata(value: Any) -> Json:
    value = unpack(value)
    metadata = value if isinstance(value, dict) else {} if value == "null" else {"value": value}
    check_nesting(metadata)
    return metadata


def _read_flag(value: Any) -> bool:
    try:
        return msgspec.convert(value, bool, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{quote(value)} is neither true nor false") from error


def _fields(**readers: Callable[[Any], Any]) -> _Fields:
    return {fold(name): (name, read) for name, read in readers.items()}


_TRACE_FIELDS = _fields(
    trace_id=as_id,
    session_id=as_id,
    goal=as_text,
    success_score=parse_score,
    model_used=as_text,
    total_duration_ms=parse_duration,
    created_at=parse_time,
    steps=_read_steps,
    version=as_text,
    partial=_read_flag,
)
_STEP_FIELDS = _fields(
    tool_name=as_text,
    step_id=as_id,
    parent_id=as_id,
    input_summary=as_text,
    output_summary=as_text,
    status=_read_status,
    error_detail=as_text,
    duration_ms=parse_duration,
    ts=parse_time,
    metadata=_read_metadata,
    kind=_read_kind,
) | {"metadatajson": ("metadata", _read_metadata)}
