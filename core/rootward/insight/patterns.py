"""Silent failures: what failed traces share and passing ones do not."""

from rootward.diagnosis.traits import traits_of
from rootward.insight.impact import impact
from rootward.insight.sessions import one_per_session, settled_outcomes
from rootward.model.diagnosis import Category, Trait
from rootward.model.finding import Finding
from rootward.stats import Association, find_associations, rate_difference
from rootward.store import Store
from rootward.store.counts import Span
from rootward.store.findings import Pattern
from rootward.store.writer import finding_id

SAMPLE_TRACES = 2000
_SAMPLE_STEPS = 60_000
# Mining takes a moment. So in a store larger than the sample, a reader puts up with the patterns
# until this share of it is newer, and for this long after it has mined them itself.
_STALE_SHARE = 0.1
_REST_SECONDS = 20


def refresh(store: Store, now: float) -> None:
    if _unseen(store):
        _mine(store, now)


class Refresher:
    """Keeps the patterns fresh enough for questions that may come several times a second."""

    def __init__(self, store: Store) -> None:
        self._store, self._resting_until = store, 0.0

    def refresh(self, now: float) -> None:
        size = len(range(*self._store.counts.span()))
        if size <= SAMPLE_TRACES:
            refresh(self._store, now)
        elif now >= self._resting_until and _unseen(self._store) > _STALE_SHARE * size:
            self._resting_until = now + _REST_SECONDS
            _mine(self._store, now)


def _unseen(store: Store) -> int:
    """How many traces have come or changed since the last mining."""
    new = store.counts.newest() + 1 - (store.findings.mined_span().stop or 1)
    return new + store.writer.rewritten() - store.findings.mined_rewritten()


def _mine(store: Store, now: float) -> None:
    with store.db.snapshot():
        newest, rewritten = store.counts.newest(), store.writer.rewritten()
        traces = store.traces.sample(SAMPLE_TRACES, _SAMPLE_STEPS)
        outcomes = settled_outcomes(store, traces, now)
        with_cause = {position for position, _ in store.findings.at(traces)}
    traits = dict(zip(traces, traits_of(list(traces.values())), strict=True))
    sessions = one_per_session(outcomes)
    associations = find_associations(
        [not session.succeeded for session in sessions],
        [traits[session.position] for session in sessions],
    )
    quiet = [
        (not s.succeeded, traits[s.position]) for s in sessions if s.position not in with_cause
    ]
    failures = sorted(outcome.position for outcome in outcomes if not outcome.succeeded)
    found = [
        Pattern(_finding(each), [at for at in failures if each.trait in traits[at]])
        for each in associations
        if _holds_without_errors(each.trait, quiet)
    ]
    store.findings.replace_patterns(found, Span(min(traces, default=0), newest + 1), rewritten)


def _holds_without_errors(trait: Trait, quiet: list[tuple[bool, frozenset[Trait]]]) -> bool:
    """A tool that fails loudly also goes with failure, but its root cause has told that story."""
    with_it = [failed for failed, traits in quiet if trait in traits]
    without = [failed for failed, traits in quiet if trait not in traits]
    if not (with_it and without):
        return False
    lift = rate_difference(sum(with_it), len(with_it), sum(without), len(without))
    return lift.low > 0


def _finding(association: Association[Trait]) -> Finding:
    trait = association.trait
    cost = impact(
        association.with_total,
        association.with_failed,
        association.with_total + association.without_total,
        association.with_failed + association.without_failed,
    )
    # The share of its failures that traces without it would not have had.
    attributable = 1 - (cost["failure_rate_without"] or 0) / cost["failure_rate_with"]
    return Finding(
        finding_id=finding_id("pattern", trait.kind, trait.tool_name, trait.description),
        kind="pattern",
        failure_category=Category.MISSING_CONTEXT,
        tool_name=trait.tool_name,
        error_signature=trait.description,
        count=association.with_failed,
        avg_confidence=round(attributable, 4),
        priority=round(association.with_failed * attributable, 4),
        advice=(
            f"An association, not a proven cause: {association.with_failed} of"
            f" {association.with_total} sessions with it failed, against"
            f" {association.without_failed} of {association.without_total} without"
            f" ({100 * association.low:.0f} to {100 * association.high:.0f} points more)."
        ),
        trait=trait,
        **cost,
    )
