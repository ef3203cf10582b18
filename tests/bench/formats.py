"""The same traces in each format that `rootward import` reads."""

import gzip
from datetime import UTC, datetime

import msgspec

from tests.bench.workload import write


def write_all(folder, traces):
    """Each format's name and its file."""
    native = write(folder / "native.jsonl", traces)
    packed = folder / "native.jsonl.gz"
    packed.write_bytes(gzip.compress(native.read_bytes(), 1))
    array = folder / "native.json"
    array.write_bytes(msgspec.json.encode(traces))
    files = {"native JSON Lines": native, "native, gzipped": packed, "native JSON array": array}
    for name, records_of in _FORMATS.items():
        records = (record for trace in traces for record in records_of(trace))
        files[name] = write(folder / f"{records_of.__name__}.jsonl", records)
    return files


def _iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _end(step):
    return step["ts"] + step["duration_ms"] / 1000


def _failed(step):
    return step["status"] != "success"


def _result(step):
    return f"Error: {step['error_detail']}" if _failed(step) else step["output_summary"]


def _attributes(step):
    named = {"openinference.span.kind": "TOOL", "tool.name": step["tool_name"]}
    return named | {"input.value": step["input_summary"], "output.value": _result(step)}


def _openai_messages(trace):
    yield {"role": "user", "content": trace["goal"]}
    for step in trace["steps"]:
        arguments = msgspec.json.encode({"query": step["input_summary"]}).decode()
        call = {
            "id": step["step_id"],
            "function": {"name": step["tool_name"], "arguments": arguments},
        }
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": step["step_id"], "content": _result(step)}


def _anthropic_messages(trace):
    yield {"role": "user", "content": trace["goal"]}
    for step in trace["steps"]:
        use = {
            "id": step["step_id"],
            "name": step["tool_name"],
            "input": {"query": step["input_summary"]},
        }
        result = {
            "tool_use_id": step["step_id"],
            "content": _result(step),
            "is_error": _failed(step),
        }
        yield {"role": "assistant", "content": [{"type": "tool_use"} | use]}
        yield {"role": "user", "content": [{"type": "tool_result"} | result]}


def openai(trace):
    yield {"messages": [*_openai_messages(trace)]}


def anthropic(trace):
    yield {"messages": [*_anthropic_messages(trace)]}


def tau_bench(trace):
    info = {"task": {"instruction": trace["goal"]}}
    yield {"task_id": 0, "trial": 0, "reward": 1, "info": info, "traj": [*_openai_messages(trace)]}


def claude_code(trace):
    for number, message in enumerate(_anthropic_messages(trace)):
        yield {
            "type": message["role"],
            "sessionId": "session",
            "uuid": f"{trace['trace_id']}-{number}",
            "parentUuid": f"{trace['trace_id']}-{number - 1}" if number else None,
            "timestamp": _iso(trace["created_at"] + number),
            "message": message,
        }


def otlp_json(trace):
    spans = [
        {
            "traceId": trace["trace_id"],
            "spanId": step["step_id"],
            "parentSpanId": step["parent_id"] or "",
            "name": step["tool_name"],
            "startTimeUnixNano": str(int(step["ts"] * 1e9)),
            "endTimeUnixNano": str(int(_end(step) * 1e9)),
            "status": {"code": 1 + _failed(step)},
            "attributes": [
                {"key": k, "value": {"stringValue": v}} for k, v in _attributes(step).items()
            ],
        }
        for step in trace["steps"]
    ]
    yield {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def jaeger(trace):
    spans = [
        {
            "traceID": trace["trace_id"],
            "spanID": step["step_id"],
            "operationName": step["tool_name"],
            "references": [{"refType": "CHILD_OF", "spanID": step["parent_id"]}]
            * bool(step["parent_id"]),
            "startTime": int(step["ts"] * 1e6),
            "duration": step["duration_ms"] * 1000,
            "tags": [
                {"key": k, "value": v}
                for k, v in (_attributes(step) | {"error": _failed(step)}).items()
            ],
        }
        for step in trace["steps"]
    ]
    yield {"data": [{"traceID": trace["trace_id"], "spans": spans}]}


def flat_spans(trace):
    for step in trace["steps"]:
        yield {
            "trace_id": trace["trace_id"],
            "span_id": step["step_id"],
            "parent_span_id": step["parent_id"],
            "name": step["tool_name"],
            "start_time": _iso(step["ts"]),
            "end_time": _iso(_end(step)),
            "status": {"code": "ERROR" if _failed(step) else "OK"},
            "attributes": _attributes(step),
        }


def langfuse(trace):
    observations = [
        {
            "id": step["step_id"],
            "traceId": trace["trace_id"],
            "parentObservationId": step["parent_id"],
            "type": "TOOL",
            "name": step["tool_name"],
            "startTime": _iso(step["ts"]),
            "endTime": _iso(_end(step)),
            "level": "ERROR" if _failed(step) else "DEFAULT",
            "input": step["input_summary"],
            "output": _result(step),
        }
        for step in trace["steps"]
    ]
    yield {"trace": {"id": trace["trace_id"], "input": trace["goal"]}, "observations": observations}


_FORMATS = {
    "OpenAI messages": openai,
    "Anthropic messages": anthropic,
    "tau-bench": tau_bench,
    "Claude Code": claude_code,
    "OTLP JSON": otlp_json,
    "Jaeger": jaeger,
    "flat spans": flat_spans,
    "Langfuse": langfuse,
}
