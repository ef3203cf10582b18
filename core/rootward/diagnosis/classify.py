"""Match an error's wording against the built-in rules, all in one linear pass."""

from functools import cache

import re2

from rootward.diagnosis.categories import FIRST_LOOSE_RULE, RULES, TERMS
from rootward.diagnosis.numbers import Status
from rootward.diagnosis.pattern import Pattern
from rootward.model.diagnosis import Category

_WORD_BREAK = Pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_\s]+")
_A_FEW_WORDS = r" (\S+ ){0,3}"
_ANY_TEXT = r"\b.*\b"
_MAX_MEMORY = 16 << 20


def classify(worded: str, status: Status | None) -> Category | None:
    """The category that the wording points to, or None if it says nothing."""
    # Later lines often quote the input, so they are heard only if the first is not clear.
    first_line, _, rest = worded.partition("\n")
    rule = _first_match(first_line, status)
    if rest and (rule >= FIRST_LOOSE_RULE or first_line.endswith(":")):
        rule = _first_match(worded, status)
    return RULES[rule][0] if rule < len(RULES) else None


def _first_match(worded: str, status: Status | None) -> int:
    words = _WORD_BREAK.re.sub(" ", worded).lower().replace("went wrong", "failed")
    code = f"{status.kind.lower()}{status.code}" if status else ""
    matched: list[int] | None = _rule_set().Match(
        f"{words} {code}".strip().encode(errors="replace")
    )
    return min(matched or [len(RULES)])


@cache
def _rule_set() -> re2.Set:
    options = re2.Options()
    options.max_mem = _MAX_MEMORY
    options.never_capture = True
    options.encoding = re2.Options.Encoding.LATIN1
    rule_set = re2.Set.SearchSet(options)
    for _, phrases in RULES:
        rule_set.Add(_expression(phrases).encode())
    rule_set.Compile()
    return rule_set


def _expression(phrases: str) -> str:
    listed = [
        phrase for line in phrases.strip().splitlines() for phrase in line.strip().split(" | ")
    ]
    # A phrase that ends in a word must end with the word.
    expression = "|".join(phrase if phrase.endswith(":") else rf"{phrase}\b" for phrase in listed)
    for name, term in TERMS.items():
        expression = expression.replace(name, term)
    expression = expression.replace(" ~ ", _A_FEW_WORDS).replace(" … ", _ANY_TEXT)
    return rf"\b({expression})"
