"""Read an error's text: its category, its signature and the argument that it names."""

import re
from collections.abc import Sequence

from rootward.model.diagnosis import Category, ErrorRule


class ErrorReader:
    def __init__(self, rules: Sequence[ErrorRule] = ()) -> None:
        self._rules = rules

    def describe_rules(self) -> str:
        return repr(list(self._rules))

    def read(self, tool_name: str, error: str) -> tuple[Category | None, str]:
        category = Category.TIMEOUT if re.search("(?i)time(d )?out", error) else None
        return category, re.sub(r"\d+", "<n>", " ".join(error.split()))[:120]


def named_parameter(error: str) -> str | None:
    found = re.search(r"(?:argument|parameter):? '(\w+)'", error)
    return found[1] if found else None
