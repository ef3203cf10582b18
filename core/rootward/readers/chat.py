"""Chat transcripts: one conversation a record."""

from typing import Any

from rootward.errors import InputError
from rootward.model.trace import Trace
from rootward.readers.conversation import Conversation, is_message
from rootward.readers.values import (
    Json,
    as_id,
    as_object,
    as_text,
    content_id,
    elapsed_ms,
    first,
    fold_keys,
    objects,
    parse_score,
    parse_time,
)

_MESSAGE_LISTS = ("messages", "conversation", "trajectory", "traj", "contents", "items", "history")


def is_transcript(record: Json) -> bool:
    messages = objects(_messages_in(fold_keys(record)))
    return any(is_message(item) or item.get("type") in ("human", "ai") for item in messages)


def read_transcript(record: Json) -> Trace:
    fields = fold_keys(record)
    conversation = read_messages(_messages_in(fields))
    fields = fold_keys(as_object(fields.get("metadata"))) | fields
    return Trace(
        trace_id=as_id(fields.get("traceid")) or content_id(record),
        session_id=as_id(first(fields, "sessionid", "conversationid", "threadid")),
        goal=as_text(fields.get("goal")) or conversation.request,
        success_score=parse_score(first(fields, "successscore", "score", "reward", "success")),
        model_used=as_text(first(fields, "modelused", "model")),
        total_duration_ms=elapsed_ms(conversation.started, conversation.ended),
        created_at=parse_time(first(fields, "createdat", "created", "timestamp"))
        or conversation.started,
        steps=tuple(conversation.steps),
    )


def read_messages(messages: Any) -> Conversation:
    if not isinstance(messages, list):
        raise InputError("its messages are not a list")
    conversation = Conversation()
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise InputError(f"message {number} is not an object")
        # LangChain's `messages_to_dict` puts each message under `data`.
        conversation.add(as_object(message.get("data")) | message)
    return conversation


def _messages_in(fields: Json) -> Any:
    """A stored list, or a logged request followed by its response."""
    asked = first(fields, *_MESSAGE_LISTS, "input")
    if isinstance(asked, str):
        asked = [{"role": "user", "content": asked}] if objects(fields.get("output")) else []
    choices = [choice.get("message") for choice in objects(fields.get("choices"))[:1]]
    answered = objects(choices) or list(filter(is_message, objects(fields.get("output"))))
    return [*(asked if isinstance(asked, list) else []), *answered]
