"""A TraceQuery as an SQL condition on `traces`. The user's words travel only as parameters."""

from typing import Any

import msgspec

from rootward.masking import mask
from rootward.model.report import TraceQuery
from rootward.store.counts import BLOCK, TRACE_TIME, Span

STEPS_JSON = "(SELECT json FROM steps WHERE steps.position = traces.position)"
_CAUSED_BY = """position IN (
    SELECT position FROM causes CROSS JOIN findings USING (finding)
    WHERE position >= :start AND position < :stop AND {}"""

# Cheap conditions come first, and those that read the steps last.
_CONDITIONS = {
    "session": "session_id = :session",
    "model": r"model LIKE :model ESCAPE '\'",
    "since": f"{TRACE_TIME} >= :since",
    "until": f"{TRACE_TIME} < :until",
    "category": _CAUSED_BY.format("category = :category)"),
    "finding": _CAUSED_BY.format(
        """finding_id = :finding UNION ALL
        SELECT value FROM patterns, json_each(positions) WHERE finding_id = :finding)"""
    ),
    "tool": rf"{STEPS_JSON} LIKE :tool ESCAPE '\'",
    "text": rf"""(goal LIKE :text ESCAPE '\' OR trace_id LIKE :text ESCAPE '\'
        OR session_id LIKE :text ESCAPE '\' OR {STEPS_JSON} LIKE :text_in_json ESCAPE '\')""",
}
_STATUSES = {"": "1", "success": "succeeded", "failed": "NOT succeeded", "error": "failed_steps"}
# Evaluated once, so a span whose blocks all lie outside the times asked for is never read.
_BLOCKS_IN_TIME = f"""EXISTS (
    SELECT 1 FROM trace_counts WHERE position > :start - {BLOCK} AND position < :stop
    AND last_time >= coalesce(:since, last_time) AND first_time <= coalesce(:until, first_time))"""


def conditions(query: TraceQuery, span: Span) -> tuple[str, dict[str, Any]]:
    given = [sql for name, sql in _CONDITIONS.items() if getattr(query, name) not in ("", None)]
    where = [
        f"position >= :start AND position < CASE WHEN {_BLOCKS_IN_TIME} THEN :stop ELSE 0 END",
        _STATUSES[query.status],
        *given,
    ]
    text = mask(query.text)  # As it would have been stored.
    return " AND ".join(where), {
        **span._asdict(),
        "session": mask(query.session),
        "model": _containing(mask(query.model)),
        "since": query.since,
        "until": query.until,
        "category": query.category,
        "finding": mask(query.finding),
        # A step is stored as an array that starts with its tool's name.
        "tool": _containing(f'["{_in_json(mask(query.tool))}","'),
        "text": _containing(text),
        "text_in_json": _containing(_in_json(text)),
    }


def _containing(text: str) -> str:
    return "%" + text.replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_") + "%"


def _in_json(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]
