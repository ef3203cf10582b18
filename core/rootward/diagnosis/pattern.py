"""A regular expression that costs nothing until it is used."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Pattern:
    """`re` backtracks, so use these only on short text, or with bounded or possessive repeats."""

    source: str

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self.source)


def any_of(words: str) -> str:
    """An expression that matches any of the space-separated `words`."""
    return f"(?:{'|'.join(words.split())})"


class Rewrites:
    """Pairs of an expression and its replacement, applied in order."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        self._pairs = [(Pattern(source), replacement) for source, replacement in pairs]

    def __repr__(self) -> str:
        return repr(self._pairs)

    def apply(self, text: str) -> str:
        for pattern, replacement in self._pairs:
            if pattern.re.search(text):  # quicker than `sub` where nothing matches
                text = pattern.re.sub(replacement, text)
        return text
