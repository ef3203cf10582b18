"""Take the rewritten text, and all of it, out of a reflection model's reply."""

import json
import re

from rootward.evolution.ledger import CallError

# A model asked to shorten its draft may use the field name of the first request.
_FIELD = r"(?:new|shortened|improved)_instructions?"
_OPENS_FIELD = re.compile(rf'"{_FIELD}"\s*:\s*|<{_FIELD}>|\[\[ ## {_FIELD} ## \]\]')
_IN_TAGS = re.compile(rf"(.*)</{_FIELD}>", re.DOTALL)
_INTRODUCTION = re.compile(
    r"(?:sure|certainly|okay|here|below|based on|i(?:'ve| have)|(?:the )?(?:new|improved|revised"
    r"|updated))\b(?:[^`]{0,400}?\b(?:instruction|prompt|version|text|skill|rule)s?\b[^`\n]*)?[:.!]"
    r"\s*(?=```)",
    re.I,
)
_FENCED = re.compile(r"(`{3,})(?:text|txt|markdown|md|json)?[ \t]*\n(.*)\n\1", re.DOTALL)


def read_rewrite(reply: str) -> str:
    """Accepts JSON, XML tags, DSPy's markers or the bare text."""
    opening = _OPENS_FIELD.search(reply)
    text = _field_value(opening.group(), reply[opening.end() :]) if opening else unfence(reply)
    if not opening and text.startswith(('{"', "{\n", "[[ ##")):
        raise CallError("the reply has fields, but not the one that was asked for")
    if not opening and text.startswith("```") and text.count("```") == 1:
        raise CallError("the reply stops inside its code fence")
    if not opening and _FENCED.fullmatch(text):
        raise CallError("the reply starts and ends with a fence that may or may not be part of it")
    if not text.strip():
        raise CallError("the reply holds no text")
    return text.strip()


def unfence(reply: str) -> str:
    """Drop a fence that wraps the whole reply, or that the model announces. Keep any other."""
    reply = reply.strip()
    introduction = _INTRODUCTION.match(reply)
    if introduction and (announced := _FENCED.match(reply, introduction.end())):
        return announced.group(2).strip()  # What follows its last fence is a farewell.
    fenced = _FENCED.fullmatch(reply)
    if not fenced:
        return reply
    first_inner_fence = re.search(rf"^{fenced.group(1)}(.*)$", fenced.group(2), re.MULTILINE)
    closed_early = first_inner_fence is not None and not first_inner_fence.group(1).strip()
    return reply if closed_early else fenced.group(2).strip()


def _field_value(opening: str, rest: str) -> str:
    if opening.startswith("[["):
        return rest.partition("[[ ## ")[0]
    if opening.startswith("<"):
        if closed := _IN_TAGS.match(rest):
            return closed.group(1)
        raise CallError("the reply stops before its closing tag")
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(rest)
    except (ValueError, RecursionError) as error:
        raise CallError("the reply is unfinished or broken JSON") from error
    # Anything else after the string means that a stray quote ended it early.
    if not isinstance(value, str) or not re.match(r'\s*(,?\s*\}|,\s*"\w+"\s*:)', rest[end:]):
        raise CallError("the reply's JSON does not hold the text as one string")
    return value.encode(errors="replace").decode()
