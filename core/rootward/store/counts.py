"""Totals over any span of traces, in a time that barely grows with the span.

Positions follow the order of arrival, so a window of time is a span of positions. Totals are kept
for each block of positions, and a block is recounted whenever one of its traces is written. A span
is answered from the blocks that it covers, and from the traces themselves at its two ragged ends.
"""

from collections.abc import Iterable
from typing import NamedTuple

from rootward.model.report import Stretch
from rootward.store.database import IN_LIST, Database, json_list

BLOCK = 4096
# An undated trace goes by when it arrived.
TRACE_TIME = "coalesce(nullif(created_at, 0), arrived_at)"


class Span(NamedTuple):
    start: int
    stop: int
    """The first position after it."""

    def chunks(self, size: int) -> list["Span"]:
        return [Span(start, min(start + size, self.stop)) for start in range(*self, size)]


class TraceStats(NamedTuple):
    traces: int
    succeeded: int
    scored: int
    avg_score: float | None
    avg_duration_ms: float | None

    @property
    def success_rate(self) -> float | None:
        return self.succeeded / self.traces if self.traces else None


class CauseStats(NamedTuple):
    finding: int
    traces: int
    succeeded: int
    priority: float
    """Its confidence, summed over its traces."""
    downstream: int


# Each trace or cause as a row of its counts table, as though it were a block of its own.
_SINGLES = {
    "trace_counts": f"""
        SELECT position, 1 AS traces, succeeded, score IS NOT NULL AS scored, score, duration_ms,
            {TRACE_TIME} AS first_time, {TRACE_TIME} AS last_time,
            arrived_at AS last_arrival FROM traces""",
    "cause_counts": """
        SELECT position, finding, 1 AS traces, succeeded, confidence, downstream FROM causes""",
}
_RECOUNTS = (
    "DELETE FROM trace_counts WHERE position = :start",
    "DELETE FROM cause_counts WHERE position = :start",
    f"""INSERT INTO trace_counts
        SELECT * FROM (
            SELECT :start, sum(traces) AS traces, sum(succeeded), sum(scored), sum(score),
                sum(duration_ms), min(first_time), max(last_time), max(last_arrival)
            FROM ({_SINGLES["trace_counts"]}) WHERE position >= :start AND position < :stop
        ) WHERE traces""",
    f"""INSERT INTO cause_counts
        SELECT :start, finding, sum(traces), sum(succeeded), sum(confidence), sum(downstream)
        FROM ({_SINGLES["cause_counts"]}) WHERE position >= :start AND position < :stop
        GROUP BY +finding""",
)
# A chart over fewer blocks than this is drawn from single traces, or it would be too coarse.
_CHART_BLOCKS = 20


class Counts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def recount(self, positions: Iterable[int]) -> None:
        starts = {position - position % BLOCK for position in positions}
        for sql in _RECOUNTS:
            self._db.run_many(sql, [{"start": start, "stop": start + BLOCK} for start in starts])

    def newest(self) -> int:
        return int(self._db.get("newest_position"))

    def span(self, arrived_since: float | None = None) -> Span:
        """The traces that arrived at or after a time, or all of them."""
        stop = self.newest() + 1
        start = self._db.value(
            """SELECT position FROM traces WHERE arrived_at >= :since AND position >= (
                SELECT min(position) FROM trace_counts WHERE last_arrival >= :since
            ) ORDER BY position LIMIT 1""",
            {"since": float("-inf") if arrived_since is None else arrived_since},
        )
        return Span(min(start or stop, stop), stop)

    def traces(self, span: Span) -> TraceStats:
        [row] = self._db.rows(
            f"""SELECT coalesce(sum(traces), 0), coalesce(sum(succeeded), 0),
                coalesce(sum(scored), 0), sum(score) / sum(scored),
                total(duration_ms) / sum(traces)
            FROM {_covering("trace_counts", span)}"""
        )
        return TraceStats(*row)

    def causes(self, span: Span, limit: int | None = None) -> list[CauseStats]:
        """By priority, highest first."""
        rows = self._db.rows(
            f"""SELECT finding, sum(traces), sum(succeeded), round(sum(confidence), 6) AS priority,
                sum(downstream)
            FROM {_covering("cause_counts", span)}
            GROUP BY finding ORDER BY priority DESC, finding LIMIT ?""",
            [-1 if limit is None else limit],
        )
        return [CauseStats(*row) for row in rows]

    def distinct_causes(self, span: Span) -> int:
        sql = f"SELECT count(DISTINCT finding) FROM {_covering('cause_counts', span)}"
        return int(self._db.value(sql))

    def cause(self, finding: int, span: Span) -> CauseStats:
        [row] = self._db.rows(
            f"""SELECT :finding, coalesce(sum(traces), 0), coalesce(sum(succeeded), 0),
                round(total(confidence), 6), coalesce(sum(downstream), 0)
            FROM {_covering("cause_counts", span)} WHERE finding = :finding""",
            {"finding": finding},
        )
        return CauseStats(*row)

    def series(self, span: Span, points: int) -> dict[int, Stretch]:
        """The span in stretches of about equal length, by their number."""
        rows = self._db.rows(
            f"""SELECT {_stretch(span, points)} AS stretch, min(position), min(first_time),
                sum(traces), sum(succeeded)
            FROM {_covering("trace_counts", span, _CHART_BLOCKS)}
            GROUP BY stretch ORDER BY stretch"""
        )
        return {number: Stretch(*row) for number, *row in rows}

    def trends(self, findings: list[int], span: Span, points: int) -> dict[int, tuple[float, ...]]:
        """Each finding's share of the traces in each stretch of `series`."""
        series = self.series(span, points)
        rows = self._db.rows(
            f"""SELECT finding, {_stretch(span, points)} AS stretch, sum(traces)
            FROM {_covering("cause_counts", span, _CHART_BLOCKS)}
            WHERE +finding {IN_LIST} GROUP BY finding, stretch""",
            [json_list(findings)],
        )
        counts = {(finding, number): count for finding, number, count in rows}
        return {
            finding: tuple(
                round(counts.get((finding, number), 0) / stretch.traces, 6)
                for number, stretch in series.items()
            )
            for finding in findings
        }


def _covering(table: str, span: Span, fewest_blocks: int = 1) -> str:
    """A subquery whose rows add up to the span."""
    first, last = span.start + -span.start % BLOCK, span.stop - span.stop % BLOCK
    if last - first < fewest_blocks * BLOCK:
        first = last = span.stop
    singles = f"SELECT * FROM ({_SINGLES[table]})"
    parts = (
        (singles, span.start, first),
        (f"SELECT * FROM {table}", first, last),
        (singles, last, span.stop),
    )
    selects = (f"{sql} WHERE position >= {a:d} AND position < {b:d}" for sql, a, b in parts)
    return f"({' UNION ALL '.join(selects)})"


def _stretch(span: Span, points: int) -> str:
    return f"(position - {span.start:d}) * {points:d} / {max(1, span.stop - span.start):d}"
