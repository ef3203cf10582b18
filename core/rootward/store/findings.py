"""The names and evidence of root-cause findings, and the patterns last mined."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from rootward.model.diagnosis import Category
from rootward.model.finding import Finding
from rootward.store.counts import Span
from rootward.store.database import IN_LIST, Database, json_list


class FindingName(NamedTuple):
    finding_id: str
    category: Category
    tool_name: str
    signature: str


class Pattern(NamedTuple):
    finding: Finding
    positions: list[int]
    """Of the failed traces that show it."""


class FindingStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def number(self, finding_id: str) -> int | None:
        """The key under which a root cause is counted."""
        number: int | None = self._db.value(
            "SELECT finding FROM findings WHERE finding_id = ?", [finding_id]
        )
        return number

    def names(self, findings: Iterable[int]) -> dict[int, FindingName]:
        rows = self._db.rows(
            f"SELECT * FROM findings WHERE finding {IN_LIST}",
            [json_list(findings)],
        )
        return {
            finding: FindingName(finding_id, Category(category), tool, signature)
            for finding, finding_id, category, tool, signature in rows
        }

    def newest_trace_ids(self, finding: int, span: Span, limit: int) -> list[str]:
        return self._db.column(
            """SELECT trace_id FROM causes CROSS JOIN traces USING (position)
            WHERE finding = ? AND position >= ? AND position < ?
            ORDER BY causes.position DESC LIMIT ?""",
            [finding, *span, limit],
        )

    def seen_in_sessions(self, finding: int, sessions: int) -> bool:
        found = self._db.column(
            """SELECT DISTINCT session_id FROM causes CROSS JOIN traces USING (position)
            WHERE finding = ? LIMIT ?""",
            [finding, sessions],
        )
        return len(found) == sessions

    def at(self, positions: Iterable[int]) -> list[tuple[int, int]]:
        """(position, finding) for each root cause of these traces."""
        return self._db.rows(
            f"SELECT position, finding FROM causes WHERE position {IN_LIST}",
            [json_list(positions)],
        )

    def patterns(self) -> list[Pattern]:
        return [
            Pattern(msgspec.json.decode(finding, type=Finding), msgspec.json.decode(positions))
            for finding, positions in self._db.rows("SELECT finding, positions FROM patterns")
        ]

    def mined_span(self) -> Span:
        """The traces that the patterns were mined from."""
        return Span(self._db.get("mined_start"), self._db.get("mined_stop"))

    def mined_rewritten(self) -> int:
        """What `TraceWriter.rewritten` said then."""
        return int(self._db.get("mined_rewritten"))

    def replace_patterns(self, patterns: list[Pattern], span: Span, rewritten: int) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM patterns")
            self._db.run_many(
                "INSERT INTO patterns VALUES (?, CAST(? AS TEXT), ?)",
                [
                    (finding.finding_id, msgspec.json.encode(finding), json_list(positions))
                    for finding, positions in patterns
                ],
            )
            self._db.put("mined_start", span.start)
            self._db.put("mined_stop", span.stop)
            self._db.put("mined_rewritten", rewritten)
