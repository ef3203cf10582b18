"""Match an error's wording against the built-in rules, all in one linear pass."""

from functools import cache

import re2

from rootward.diagnosis.categories import RULES
from rootward.diagnosis.pattern import Pattern
from rootward.model.diagnosis import Category

_WORD_BREAK = Pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_\s]+")
_A_FEW_WORDS = r" (\S+ ){0,3}"
_MAX_MEMORY = 16 << 20


def classify(worded: str, status: str) -> Category | None:
    """The category that the wording points to, or None if it says nothing."""
    words = _WORD_BREAK.re.sub(" ", worded).lower().replace("went wrong", "failed")
    matched = _rule_set().Match(f"{words} {status}".encode(errors="replace"))
    return RULES[min(matched)][0] if matched else None


@cache
def _rule_set() -> re2.Set:
    options = re2.Options()
    options.max_mem = _MAX_MEMORY
    options.never_capture = True
    options.encoding = re2.Options.Encoding.LATIN1
    rule_set = re2.Set.SearchSet(options)
    for _, phrases in RULES:
        rule_set.Add(rf"\b({'|'.join(phrases)})\b".replace(" ~ ", _A_FEW_WORDS).encode())
    rule_set.Compile()
    return rule_set
