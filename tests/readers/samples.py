"""One small record in each format."""

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
ROOT_ID, CHILD_ID = "b7ad6b7169203331", "00f067aa0ba902b7"
START = 1_700_000_000

NATIVE = {
    "trace_id": "t1",
    "goal": "Book a table",
    "success_score": 0.25,
    "created_at": START,
    "steps": [{"tool_name": "book", "status": "error", "metadata": {"try": 1}, "ts": START}],
}
OPENAI_CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Book a table"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "function": {"name": "book", "arguments": '{"party": 2}'}}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": "Error: fully booked"},
    {"role": "assistant", "content": "Sorry, it is full."},
]
TAU = {
    "task_id": 0,
    "trial": 0,
    "reward": 0.0,
    "info": {"task": {"instruction": "Book a table", "actions": [{"name": "ANSWER KEY"}]}},
    "traj": OPENAI_CHAT,
}
TAU2 = {
    "info": {"agent_info": {"llm": "small"}},
    "tasks": [{"id": "7", "user_scenario": {"instructions": {"reason_for_call": "No signal"}}}],
    "simulations": [
        {
            "id": "run-1",
            "task_id": "7",
            "termination_reason": "max_steps",
            "start_time": "2023-11-14T22:13:20",
            "reward_info": {"reward": 0.0},
            "messages": [
                {"role": "user", "tool_calls": [{"id": "u", "name": "reboot", "arguments": {}}]},
                {"role": "tool", "id": "u", "content": "Error: flat battery", "error": True},
                {"role": "assistant", "tool_calls": [{"id": "a", "name": "look", "arguments": {}}]},
                {"role": "tool", "id": "a", "content": "Error codes: none", "error": False},
            ],
        }
    ],
}
AGENT_ATTRIBUTES = {
    "openinference.span.kind": "AGENT",
    "input.value": '{"messages": [{"role": "user", "content": "Book a table"}]}',
    "session.id": "s1",
}
TOOL_ATTRIBUTES = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "book"}


def otlp_span(span_id, parent_id, name, attributes, **fields):
    return {
        "traceId": TRACE_ID,
        "spanId": span_id,
        "parentSpanId": parent_id,
        "name": name,
        "startTimeUnixNano": str(START * 10**9),
        "endTimeUnixNano": str((START + 2) * 10**9),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        **fields,
    }


def otlp_export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


OTLP_ROOT = otlp_span(ROOT_ID, "", "run", AGENT_ATTRIBUTES)
OTLP_CHILD = otlp_span(
    CHILD_ID, ROOT_ID, "call", TOOL_ATTRIBUTES, status={"code": 2, "message": "fully booked"}
)
OTLP = otlp_export(OTLP_ROOT, OTLP_CHILD)


def _jaeger_span(span_id, parents, name, tags):
    return {
        "traceID": TRACE_ID,
        "spanID": span_id,
        "operationName": name,
        "references": [{"refType": "CHILD_OF", "traceID": TRACE_ID, "spanID": p} for p in parents],
        "startTime": START * 10**6,
        "duration": 2 * 10**6,
        "tags": [{"key": key, "value": value} for key, value in tags.items()],
    }


_JAEGER_FAILURE = {"error": True, "otel.status_description": "fully booked"}
_JAEGER_SPANS = [
    _jaeger_span(ROOT_ID, [], "run", AGENT_ATTRIBUTES),
    _jaeger_span(CHILD_ID, [ROOT_ID], "call", TOOL_ATTRIBUTES | _JAEGER_FAILURE),
]
JAEGER = {"data": [{"traceID": TRACE_ID, "spans": _JAEGER_SPANS, "processes": {}}]}

_SPAN_TIMES = {"start_time": "2023-11-14T22:13:20.000000000Z", "end_time": (START + 2) * 10**9}
FLAT = [
    {
        "name": "run",
        "context": {"trace_id": int(TRACE_ID, 16), "span_id": int(ROOT_ID, 16)},
        "attributes": AGENT_ATTRIBUTES,
        **_SPAN_TIMES,
    },
    {
        "name": "call",
        "trace_id": TRACE_ID.upper(),
        "span_id": CHILD_ID,
        "parent_span_id": ROOT_ID,
        "status": {"code": "STATUS_CODE_ERROR", "message": "fully booked"},
        "attributes": {"gen_ai": {"operation": {"name": "execute_tool"}, "tool": {"name": "book"}}},
        **_SPAN_TIMES,
    },
]

_OBSERVED = {"traceId": TRACE_ID, "startTime": "2023-11-14T22:13:20Z", "endTime": START + 2}
OBSERVATIONS = [
    {"id": ROOT_ID, "type": "AGENT", "name": "run", "sessionId": "s1", **_OBSERVED}
    | {"input": {"messages": [{"role": "user", "content": "Book a table"}]}},
    {"id": CHILD_ID, "type": "TOOL", "name": "book", "parentObservationId": ROOT_ID, **_OBSERVED}
    | {"level": "ERROR", "statusMessage": "fully booked"},
]
LANGFUSE = {"id": TRACE_ID, "sessionId": "s1", "observations": OBSERVATIONS, "scores": []}


def claude_event(second, kind, content, **fields):
    return {
        "type": kind,
        "sessionId": "session",
        "uuid": f"event-{second}",
        "timestamp": START + second,
        "message": {"role": kind, "content": content},
        **fields,
    }


def claude_call(second, name, arguments, **fields):
    block = {"type": "tool_use", "id": f"call-{second}", "name": name, "input": arguments}
    return claude_event(second, "assistant", [block], **fields)


def claude_result(second, call_second, text, is_error=False, **fields):
    block = {"tool_use_id": f"call-{call_second}", "content": text, "is_error": is_error}
    return claude_event(second, "user", [{"type": "tool_result", **block}], **fields)


CLAUDE = [
    claude_event(0, "user", "Find the bug"),
    claude_call(1, "Task", {"prompt": "Search the logs"}),
    claude_result(5, 1, "Nothing found"),
    claude_event(6, "assistant", [{"type": "text", "text": "I found nothing."}]),
]
