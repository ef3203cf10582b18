"""Findings as rows, and one finding in full."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from rootward.model.finding import Finding
from rootward.model.proposal import Proposal
from rootward_console import wording
from rootward_console.drawing import plots
from rootward_console.drawing.columns import Column
from rootward_console.drawing.text import BLANK, WIDE, beside, brief, facts, half, literal, state
from rootward_console.wording import count, percent


def name(finding: Finding) -> Text:
    return literal(brief(finding.tool_name, "bold"), " ", brief(finding.error_signature))


def proposals_for(finding_id: str | None, proposals: Sequence[Proposal]) -> list[Proposal]:
    return [proposal for proposal in proposals if proposal.finding_id == finding_id]


def columns(proposals: Sequence[Proposal]) -> list[Column[Finding]]:
    stages = {proposal.finding_id: state(proposal.stage) for proposal in reversed(proposals)}
    return [
        Column("category", _category, 17, needs=90),
        Column("finding", _name_and_rates, share=1),
        Column("traces", lambda f: f"{f.count:,}", 7, right=True),
        Column("priority", lambda f: f"{f.priority:,.1f}", 9, right=True, needs=130),
        Column("confidence", lambda f: f"{f.avg_confidence:.2f}", 10, right=True, needs=150),
        Column("trend", lambda f: plots.sparkline(f.trend), 12),
        Column("cost", _cost, 7, right=True),
        Column("fix", lambda f: stages.get(f.finding_id, BLANK), 13, needs=110),
    ]


def detail(finding: Finding, proposals: Sequence[Proposal], width: int, _: int) -> Iterator[Text]:
    yield name(finding)
    if finding.advice:
        yield literal((finding.advice, "warn"))
    fix: Text | str = "none yet; a cycle (c) proposes one after three sessions"
    for proposal in proposals_for(finding.finding_id, proposals)[:1]:
        fix = literal(state(proposal.stage), " ", brief(proposal.title))
    bounds = f"{percent(finding.impact_low)} to {percent(finding.impact_high)}"
    cost = f"{percent(finding.estimated_impact)} of all traces ({bounds})"
    seen = f"{count(finding.count, 'trace')}, confidence {finding.avg_confidence:.2f}"
    about = [
        ("Kind", literal(_category(finding), f" in {seen}")),
        ("Cost", cost if finding.impact_high else "none: the agent recovers from it"),
        ("Fix", fix),
    ]
    if width >= WIDE:
        yield BLANK
        yield from beside(facts(about, half(width)), _shapes(finding, half(width)), width)
    else:
        yield from facts([*about, *_rates(finding, width)], width)


def _rates(finding: Finding, width: int) -> list[tuple[str, Text]]:
    rates = [
        ("With it", finding.failure_rate_with, "bad"),
        ("Without", finding.failure_rate_without, "muted"),
    ]
    return [
        (label, literal(plots.gauge(rate, width - 19, style), f" {percent(rate):>4} fail"))
        for label, rate, style in rates
        if rate is not None
    ]


def _shapes(finding: Finding, width: int) -> Iterator[Text]:
    peak = max(finding.trend, default=0)
    each = max(1, (width - 19) // max(1, len(finding.trend)))
    shares = [(share / (peak or 1), "accent") for share in finding.trend for _ in range(each)]
    top, *rest = plots.bars(shares, 3)
    trend = Text("\n").join([literal(top, (f" peak {percent(peak)}", "muted")), *rest])
    return facts([*_rates(finding, width), ("Trend", trend)], width)


def _category(finding: Finding) -> Text:
    return brief(wording.category(finding), "warn" if finding.kind == "pattern" else "accent")


def _name_and_rates(finding: Finding) -> Text:
    if finding.kind != "pattern":
        return name(finding)
    rates = f"{percent(finding.failure_rate_with)} vs {percent(finding.failure_rate_without)}"
    return literal(("≈ ", "warn"), name(finding), (f" · {rates} fail", "muted"))


def _cost(finding: Finding) -> Text:
    return brief(wording.cost(finding), "bad" if finding.impact_low >= 0.01 else "muted")
