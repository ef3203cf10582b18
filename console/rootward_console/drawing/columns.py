"""Tables whose columns come and go with the width."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Generic, TypeVar

from rich.text import Text

from rootward_console.drawing.text import brief, fitted, literal

Item = TypeVar("Item")
_BETWEEN = "  "


@dataclass(frozen=True)
class Column(Generic[Item]):
    title: str
    cell: Callable[[Item], str | Text]
    width: int = 0
    """A column with neither width nor share is left out."""
    share: int = 0
    """Instead of `width`: its share of what the fixed columns leave."""
    right: bool = False
    style: str = ""
    needs: int = 0
    """It is left out of a table narrower than this."""
    until: float = inf
    """And out of one that is at least this wide."""


class Table(Generic[Item]):
    def __init__(self, columns: Sequence[Column[Item]], width: int) -> None:
        shown = [
            column
            for column in columns
            if column.needs <= width < column.until and (column.width or column.share)
        ]
        spare = width - sum(column.width + len(_BETWEEN) for column in shown) + len(_BETWEEN)
        shares = sum(column.share for column in shown) or 1
        self._columns = [(c, c.width + max(0, spare) * c.share // shares) for c in shown]

    def titles(self) -> Text:
        return self._joined(literal((column.title, "muted")) for column, _ in self._columns)

    def row(self, item: Item) -> Text:
        cells = ((column.cell(item), column.style) for column, _ in self._columns)
        return self._joined(c if isinstance(c, Text) else brief(c, style) for c, style in cells)

    def _joined(self, cells: Iterable[Text]) -> Text:
        pairs = zip(cells, self._columns, strict=True)
        return Text(_BETWEEN).join(fitted(cell, width, c.right) for cell, (c, width) in pairs)
