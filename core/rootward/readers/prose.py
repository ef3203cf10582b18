"""Finds the words inside the envelopes that frameworks wrap around requests and results."""

import re
from typing import Any

from rootward.readers.values import Json, as_object, as_text, first, fold, unpack

_TEXT_KEYS = ("text", "content", "parts", "refusal")
_REQUEST_KEYS = (
    *("messages", "new_message", "contents", "task", "goal", "question", "query", "prompt"),
    *("user_prompt", "user_input", "user_msg", "query_str", "input", "inputs", "message"),
    *("request", "start_event", "kwargs", "args", "data"),
)
_BOILERPLATE = re.compile(
    r"</?tool_use_error>|^An error occurred while running the tool\. Please try again\. (Error: )?"
)
_USER_ROLES = ("user", "human")
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "refusal")


def text_of(content: Any) -> str:
    """The text of a message's content: a string, or blocks of which some are text."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        is_text = content.get("type") in _TEXT_BLOCKS or "role" in content
        return text_of(first(content, *_TEXT_KEYS)) if is_text else ""
    return content if isinstance(content, str) else ""


def result_text(content: Any) -> str:
    """A tool's result: its text blocks if it has any, else its JSON."""
    has_blocks = isinstance(content, list) and all(map(_is_block, content))
    return (text_of(content) if has_blocks else "") or as_text(content)


def _is_block(item: Any) -> bool:
    return isinstance(item, dict) and ("type" in item or list(item) == ["text"])


def request_in(payload: Any) -> str:
    """What the user asked, out of an agent's or a model's input. Empty if it does not say."""
    value = unpack(payload)
    if isinstance(value, str):
        return "" if value.startswith(('{"', '[{"', "{'", "[{'")) else value
    if isinstance(value, list):
        # Earlier messages are the history of the conversation; the last is this run's request.
        return next(filter(None, map(request_in, reversed(value))), "")
    return _request_in_object(value) if isinstance(value, dict) else ""


def _request_in_object(value: Json) -> str:
    role = value.get("role") or value.get("type")
    if role in _USER_ROLES:
        return text_of(first(value, *_TEXT_KEYS, "blocks")) or text_of(value.get("data"))
    if "role" in value or role in ("ai", "system", "tool"):
        return ""
    if role in _TEXT_BLOCKS and (text := text_of(value)):
        return text
    return next(filter(None, (request_in(value[key]) for key in _REQUEST_KEYS if key in value)), "")


def reported_error(result: Any) -> str:
    """The error that a tool returned as data, such as MCP's `isError`. Empty if there is none."""
    if isinstance(result, str):
        if 'rror"' not in result:  # most results are not worth parsing
            return ""
        result = unpack(result)
    if not isinstance(result, dict):
        return ""
    if result.get("isError") is True or result.get("is_error") is True:
        return error_text(result)
    return reported_error(as_object(first(result, "response", "result")) or None)


def error_text(payload: Any) -> str:
    """The message inside an error's payload, or else the payload."""
    value = unpack(payload)
    if isinstance(value, dict):
        fields = {fold(key): item for key, item in value.items()}
        if inner := first(fields, "error", "message", "content", "detail", "output", "result"):
            return as_text(value) if inner is True else error_text(inner)
    return _BOILERPLATE.sub("", result_text(value))
