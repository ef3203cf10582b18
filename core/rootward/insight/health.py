"""The agent's state at a glance, as the status object and as the console's overview."""

from collections import Counter

from rootward.config import LoopSettings
from rootward.insight import findings
from rootward.insight.changes import last_change
from rootward.insight.patterns import SAMPLE_TRACES
from rootward.insight.sessions import settled_outcomes
from rootward.model.proposal import ProposalStatus
from rootward.model.report import Overview, Status
from rootward.store import Store
from rootward.store.counts import Span

DAY = 86_400
_TOP_ISSUES = 5
_OVERVIEW_FINDINGS = 30
_CHART_POINTS = 240


def status(store: Store, settings: LoopSettings, now: float) -> Status:
    today = store.counts.span(now - DAY)
    yesterday = Span(store.counts.span(now - 2 * DAY).start, today.start)
    rate, earlier = (store.counts.traces(span).success_rate for span in (today, yesterday))
    proposals = [entry.proposal for entry in store.proposals.entries()]
    by_status = Counter(proposal.status for proposal in proposals)
    return Status(
        enabled=settings.enabled,
        auto_apply=settings.auto_apply,
        last_cycle=store.journal.last_cycle(),
        cycles_completed=store.journal.cycles_completed(),
        active_proposals=sum(proposal.active for proposal in proposals),
        pending_proposals=by_status[ProposalStatus.PROPOSED],
        total_applied=sum(bool(proposal.applied_at) for proposal in proposals),
        total_rolled_back=by_status[ProposalStatus.ROLLED_BACK],
        total_rejected=by_status[ProposalStatus.REJECTED],
        recent_success_rate=None if rate is None else round(rate, 4),
        improvement_trend=0.0 if rate is None or earlier is None else round(rate - earlier, 4),
        top_issues=findings.ranked(store, today, _TOP_ISSUES),
        total_traces=store.counts.traces(store.counts.span()).traces,
        change=last_change(store, Span(yesterday.start, today.stop), now),
    )


def overview(store: Store, span: Span, now: float) -> Overview:
    totals, whole = store.counts.traces(span), store.counts.span()
    top = findings.ranked(store, span, _OVERVIEW_FINDINGS)
    return Overview(
        total_traces=store.counts.traces(whole).traces,
        traces=totals.traces,
        success_rate=totals.success_rate,
        inferred_share=1 - totals.scored / totals.traces if totals.traces else 0.0,
        series=list(store.counts.series(span, _CHART_POINTS).values()),
        marks=store.journal.file_changes(span.start),
        change=last_change(store, span, now),
        findings=sorted(top, key=lambda finding: -finding.estimated_impact),
        explained_share=_explained_share(store, span, now),
        applied=[entry.proposal for entry in store.proposals.entries(ProposalStatus.APPLIED)],
        pending=[entry.proposal for entry in store.proposals.entries(ProposalStatus.PROPOSED)],
        unanalysed=store.counts.traces(store.unanalysed()).traces,
    )


def _explained_share(store: Store, span: Span, now: float) -> float | None:
    """Within the patterns' sample, which is where both kinds of finding are known."""
    sampled = range(span.start, store.findings.mined_span().stop) or range(*span)
    outcomes = settled_outcomes(store, sampled[-SAMPLE_TRACES:], now)
    failures = {outcome.position for outcome in outcomes if not outcome.succeeded}
    explained = {position for position, _ in store.findings.at(failures)}
    explained.update(*(pattern.positions for pattern in store.findings.patterns()))
    return len(failures & explained) / len(failures) if failures else None
