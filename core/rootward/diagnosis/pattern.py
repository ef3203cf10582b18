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
