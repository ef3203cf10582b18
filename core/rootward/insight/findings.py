"""Findings over a window, ranked. Root causes come from the counts, patterns as last mined."""

from msgspec.structs import replace

from rootward.errors import NotFoundError
from rootward.insight.advice import advice_for
from rootward.insight.impact import impact
from rootward.model.finding import Finding
from rootward.store import Store
from rootward.store.counts import CauseStats, Span

EVIDENCE_TRACES = 20
TREND_POINTS = 12


def ranked(store: Store, span: Span, limit: int | None = None, offset: int = 0) -> list[Finding]:
    stop = None if limit is None else offset + limit
    with store.db.snapshot():
        both: list[CauseStats | Finding] = [
            *store.counts.causes(span, stop),
            *patterns(store, span),
        ]
        page = sorted(both, key=lambda each: -each.priority)[offset:stop]
        causes = iter(
            describe(store, [each for each in page if isinstance(each, CauseStats)], span)
        )
    return [each if isinstance(each, Finding) else next(causes) for each in page]


def count(store: Store, span: Span) -> int:
    return store.counts.distinct_causes(span) + len(patterns(store, span))


def find(store: Store, finding_id: str, span: Span) -> Finding:
    with store.db.snapshot():
        number = store.findings.number(finding_id)
        causes = [] if number is None else [store.counts.cause(number, span)]
        found = describe(store, [cause for cause in causes if cause.traces], span)
        for finding in found or patterns(store, span):
            if finding.finding_id == finding_id:
                return finding
    raise NotFoundError(f"No finding has the id {finding_id!r}.")


def describe(store: Store, causes: list[CauseStats], span: Span) -> list[Finding]:
    numbers = [cause.finding for cause in causes]
    names = store.findings.names(numbers)
    trends = store.counts.trends(numbers, span, TREND_POINTS)
    totals = store.counts.traces(span)
    return [
        Finding(
            finding_id=(name := names[cause.finding]).finding_id,
            kind="root_cause",
            failure_category=name.category,
            tool_name=name.tool_name,
            error_signature=name.signature,
            count=cause.traces,
            avg_confidence=round(cause.priority / cause.traces, 4),
            priority=round(cause.priority, 4),
            avg_downstream=round(cause.downstream / cause.traces, 2),
            trace_ids=tuple(store.findings.newest_trace_ids(cause.finding, span, EVIDENCE_TRACES)),
            trend=trends[cause.finding],
            advice=advice_for(name.category, name.signature),
            **impact(
                cause.traces,
                cause.traces - cause.succeeded,
                totals.traces,
                totals.traces - totals.succeeded,
            ),
        )
        for cause in causes
    ]


def patterns(store: Store, span: Span) -> list[Finding]:
    """The patterns that show in the span. Their rates are those of the whole sample."""
    sampled = store.findings.mined_span()
    start, stop = max(span.start, sampled.start), sampled.stop
    points = min(TREND_POINTS, stop - start)
    findings = []
    for finding, positions in store.findings.patterns():
        if shown := [position for position in positions if position >= start]:
            hits = [0] * points
            for position in shown:
                hits[(position - start) * points // (stop - start)] += 1
            findings.append(
                replace(
                    finding,
                    count=len(shown),
                    priority=round(len(shown) * finding.avg_confidence, 4),
                    trace_ids=tuple(store.traces.ids_at(shown[-EVIDENCE_TRACES:])),
                    trend=tuple(round(each * points / (stop - start), 6) for each in hits),
                )
            )
    return findings
