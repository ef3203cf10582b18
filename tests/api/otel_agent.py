"""An agent that knows only OpenTelemetry. Where it sends is up to its environment."""

from contextlib import suppress

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("agent")


def operation(name, attributes):
    return tracer.start_as_current_span(
        name, attributes={"gen_ai.operation.name": name, **attributes}
    )


messages = '[{"role": "user", "parts": [{"type": "text", "content": "Weather in Berlin?"}]}]'
with operation("invoke_agent", {"gen_ai.conversation.id": "chat-1"}) as run:
    with operation("chat", {"gen_ai.request.model": "scripted", "gen_ai.input.messages": messages}):
        pass
    with suppress(TimeoutError), operation("execute_tool", {"gen_ai.tool.name": "web_search"}):
        raise TimeoutError("no answer within 5 s")
    provider.force_flush()  # The children leave before their parent, as in any long run.
    evaluation = {"gen_ai.evaluation.name": "success", "gen_ai.evaluation.score.value": 0.25}
    run.add_event("gen_ai.evaluation.result", evaluation)
provider.shutdown()
