"""Traces, proposals and spans for the tests of the API."""

import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from rootward.model.trace import Step, Trace

SECRET = "sk-" + "a1B2" * 8


def traffic(count=30):
    """Every third trace fails on a timeout."""
    timeout = Step("web_search", status="timeout", error_detail="timed out after 5 s")
    return [
        Trace(
            f"t{n}",
            goal=f"Question {n}",
            success_score=float(n % 3 > 0),
            steps=(Step("web_search", duration_ms=800) if n % 3 else timeout,),
        )
        for n in range(count)
    ]


def propose(backend):
    backend.ingest(traffic())
    backend.cycle()
    [proposal] = backend.proposals()
    return proposal


def offer_a_run(home, check="echo 1"):
    """Name a target, cases, a check and a model. A check that always passes leaves no headroom."""
    (home.root / "prompt.md").write_text("Answer the question.\n")
    cases = ({"task_input": f"Question {n}", "expected_behavior": f"Answer {n}"} for n in range(24))
    (home.root / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    config = {
        "targets": {"prompt": "prompt.md"},
        "cases": {"all": "cases.jsonl"},
        "checks": {"agent": check},
        "models": {"task": "simulated"},
    }
    home.config.write_text(json.dumps(config))


def attributes(pairs):
    return [KeyValue(key=key, value=AnyValue(string_value=text)) for key, text in pairs.items()]


def span(trace, number, parent=0, pairs=None, start=0.0, end=1.0, **fields):
    epoch = 1_700_000_000
    return Span(
        trace_id=trace.to_bytes(16),
        span_id=number.to_bytes(8),
        parent_span_id=parent.to_bytes(8) if parent else b"",
        start_time_unix_nano=int((epoch + start) * 10**9),
        end_time_unix_nano=int((epoch + end) * 10**9),
        attributes=attributes(pairs or {}),
        **{"name": "span", **fields},
    )


def export_of(spans):
    request = ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.extend(spans)
    return request.SerializeToString()
