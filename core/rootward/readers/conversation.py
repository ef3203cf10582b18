"""Turns the messages of a conversation into steps, in any of the common chat dialects."""

import re
from collections import defaultdict

from msgspec.structs import replace

from rootward.model.trace import Step
from rootward.readers.limits import check_step_count
from rootward.readers.prose import error_text, reported_error, result_text, text_of
from rootward.readers.values import (
    Json,
    as_object,
    as_text,
    elapsed_ms,
    first,
    fold,
    objects,
    parse_time,
)

_ROLES = {
    **dict.fromkeys(("ai", "model", "agent", "bot"), "assistant"),
    **dict.fromkeys(("function", "ipython"), "tool"),
    "human": "user",
}
_MESSAGE_KEYS = frozenset({"content", "parts", "tool_calls", "function_call"})
_CALLS_ANSWERED_LATER = (
    *("function_call", "custom_tool_call", "computer_call"),
    *("shell_call", "local_shell_call", "apply_patch_call"),
)
_ENDED = ("completed", "failed")
_CALL_TYPES = ("tool_use", "tool_call", "server_tool_use", "mcp_tool_use")
# OpenAI's tool messages have no error flag, so by custom the text says it.
_ERROR_TEXT = re.compile(
    r"\s*(Error(?!s)|ERROR\b|error:|[\w.]{0,60}(Error|Exception):|Traceback \(most recent"
    r'|An error occurred while|\{\s*"error"\s*:\s*("[^"]|\{\s*"|true))'
)


def is_message(record: Json) -> bool:
    kind = as_text(record.get("type"))
    if "role" in record:
        return not _MESSAGE_KEYS.isdisjoint(record)
    if kind in ("human", "ai", "system", "tool"):  # LangChain's
        return "sessionId" not in record and ("content" in record or "data" in record)
    return kind == "reasoning" or kind.endswith(("_call", "_call_output"))


class Conversation:
    """Each tool call becomes a tool step, and each reply in words a model step."""

    def __init__(self, *, errors_are_flagged: bool = False) -> None:
        self.steps: list[Step] = []
        self.request = ""
        """The first thing that the user said."""
        self.started = 0.0
        self.ended = 0.0
        self._errors_are_flagged = errors_are_flagged
        self._heard = ""
        self._now = 0.0
        self._unanswered: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, message: Json, when: float = 0.0) -> None:
        self._now = when or parse_time(first(message, "timestamp", "created_at"))
        kind = as_text(message.get("type"))
        role = fold(as_text(message.get("role") or kind))
        role = _ROLES.get(role, role)
        if kind.endswith("_call_output") or role == "tool":
            self._add_tool_message(message)
        elif kind.endswith("_call"):
            self._add_call_item(message, kind)
        elif role in ("user", "assistant") or message.get("tool_calls"):
            self._add_turn(message, by_user=role == "user")
        self.started = self.started or self._now
        self.ended = max(self.ended, self._now)
        check_step_count(self.steps)

    def _add_turn(self, message: Json, *, by_user: bool) -> None:
        content = first(message, "content", "parts", "refusal")
        if text := text_of(content).strip():
            self._add_words(text, by_user=by_user)
        # LangChain lists a call both among the blocks and in `tool_calls`.
        calls = objects(message.get("tool_calls")) or objects([message.get("function_call")])
        for block in objects(content):
            self._add_block(block, with_calls=not calls)
        for call in calls:
            self._call(call, by_user=by_user)

    def _add_words(self, text: str, *, by_user: bool) -> None:
        if by_user:
            self.request = self.request or text
            self._heard = text
            return
        began = self.ended or self._now
        reply = Step("reply", input_summary=self._heard, output_summary=text, kind="model")
        self.steps.append(replace(reply, ts=began, duration_ms=elapsed_ms(began, self._now)))
        self._heard = ""

    def _add_block(self, block: Json, *, with_calls: bool) -> None:
        kind = as_text(block.get("type"))
        if kind in _CALL_TYPES and with_calls:
            self._call(block)
        elif call := as_object(first(block, "toolUse", "functionCall", "function_call")):
            self._call(call)
        elif kind.endswith("tool_result") or kind == "tool_call_response":
            self._answer(block)
        elif result := as_object(first(block, "toolResult", "functionResponse")):
            self._answer(result)

    def _add_tool_message(self, message: Json) -> None:
        if "tool_messages" in message:
            for inner in objects(message["tool_messages"]):
                self._answer(inner)
        elif "parts" in message:
            for block in objects(message["parts"]):
                self._add_block(block, with_calls=False)
        else:
            self._answer(message)

    def _add_call_item(self, item: Json, kind: str) -> None:
        """An item of OpenAI's Responses API. A hosted tool's call carries its own result."""
        item = {"name": kind.removesuffix("_call"), **item}
        self._call(item)
        is_hosted = kind not in _CALLS_ANSWERED_LATER
        if is_hosted and (first(item, "output", "error") or item.get("status") in _ENDED):
            self._answer(item)

    def _call(self, call: Json, *, by_user: bool = False) -> None:
        function = as_object(first(call, "function", "custom")) or call
        name = as_text(function.get("name")) or "unnamed tool"
        arguments = first(function, "arguments", "input", "args", "action", "queries", "code")
        self._unanswered[_call_id(call)].append(len(self.steps))
        # Until a result comes, nothing shows that the call ran.
        step = Step(name, input_summary=as_text(arguments), status="skipped", ts=self._now)
        if by_user:
            step = replace(step, tool_name=f"user: {name}", metadata={"requestor": "user"})
        self.steps.append(step)

    def _answer(self, result: Json) -> None:
        index = self._find_call(result)
        step = self.steps[index]
        content = first(result, "content", "output", "response", "result", "results")
        output = result_text(content)
        duration = elapsed_ms(step.ts, self._now)
        step = replace(step, status="success", output_summary=output, duration_ms=duration)
        # A simulated user's mistake is not the agent's failure.
        if not step.metadata and self._has_failed(result, output):
            flag = result.get("error")
            detail = error_text(flag if flag and flag is not True else content)
            step = replace(step, status="error", error_detail=detail)
        self.steps[index] = step

    def _find_call(self, result: Json) -> int:
        """Ids are reused, so a result answers the latest open call; without ids, the earliest."""
        call_id = _call_id(result)
        if not self._unanswered[call_id] and self._unanswered[""]:
            call_id = ""
        if not self._unanswered[call_id]:  # the call was trimmed from the transcript
            self._call({"id": call_id, "name": result.get("name")})
        return self._unanswered[call_id].pop(-1 if call_id else 0)

    def _has_failed(self, result: Json, output: str) -> bool:
        flag = first(result, "is_error", "isError", "error")
        if flag or result.get("status") in ("error", "failed"):
            return True
        if as_text(as_object(result.get("content")).get("type")).endswith("_error"):
            return True
        if flag is False or self._errors_are_flagged:
            return False
        return bool(_ERROR_TEXT.match(output) or reported_error(output))


def _call_id(record: Json) -> str:
    return as_text(first(record, "tool_call_id", "tool_use_id", "toolUseId", "call_id", "id"))
