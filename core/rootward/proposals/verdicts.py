"""Which sessions the watch compares, and what it makes of them."""

from rootward.config import LoopSettings
from rootward.insight.changes import RECENT_TRACES, last_shift, like_with_like
from rootward.insight.sessions import one_per_session, settled_outcomes
from rootward.model.proposal import Basis, Metrics, ProposalStatus, Watch
from rootward.stats import MIN_BASELINE, rate_difference, watch_outcomes
from rootward.store import Store
from rootward.store.proposals import Entry
from rootward.store.traces import Outcome

BASELINE_SESSIONS = 300
# With this many sessions in and no score among them, scores are not merely late.
_SESSIONS_WITHOUT_SCORES = 50
_BASES: tuple[Basis, ...] = ("scored", "inferred")


def baseline(store: Store, now: float) -> dict[Basis, tuple[int, int]]:
    """The newest sessions since the last shift, so a fix in an incident is held to the incident."""
    recent = range(*store.counts.span())[-RECENT_TRACES:]
    undone = store.proposals.exposed_to_undone(recent.start)
    outcomes = settled_outcomes(store, (at for at in recent if at not in undone), now)
    sessions = like_with_like(outcomes)
    steady = _since_last_patch(store, shift.after if (shift := last_shift(sessions)) else sessions)
    if len(steady) < len(sessions):
        first = sessions[-max(len(steady), MIN_BASELINE) :][0]
        outcomes = [outcome for outcome in outcomes if outcome >= first]
    newest = {basis: _successes(outcomes, basis)[-BASELINE_SESSIONS:] for basis in _BASES}
    return {basis: (sum(successes), len(successes)) for basis, successes in newest.items()}


def judged(entry: Entry, store: Store, settings: LoopSettings, now: float) -> Entry:
    """The entry with its watch and metrics brought up to date."""
    exposed = store.proposals.exposed(entry.proposal.proposal_id)
    outcomes = settled_outcomes(store, exposed, now)
    after = {basis: _successes(outcomes, basis) for basis in _BASES}
    basis = _basis(entry.ledger.baseline, after)
    succeeded, sessions = entry.ledger.baseline[basis]
    result = watch_outcomes(
        [True] * succeeded + [False] * (sessions - succeeded),
        after[basis],
        threshold=settings.auto_rollback_threshold,
        rule=settings.rollback_rule,
    )
    reason = result.reason
    if outcomes and not after[basis] and sessions >= MIN_BASELINE:
        reason = f"no verdict: the baseline's outcomes are {basis}, and none since the change is"
    return entry.changed(
        metrics_before=Metrics(_rounded(result.before_rate), sessions, basis),
        metrics_after=Metrics(_rounded(result.after_rate), result.sessions, basis),
        watch=Watch(
            verdict=result.verdict,
            reason=reason,
            threshold=settings.auto_rollback_threshold,
            low=result.low,
            high=result.high,
            seen=len(exposed),
            unverified=entry.ledger.unverified,
        ),
    )


def _since_last_patch(store: Store, sessions: list[Outcome]) -> list[Outcome]:
    """An earlier patch is a known place to look for a shift, so far less evidence will do there."""
    applied = store.proposals.entries(ProposalStatus.APPLIED)
    patched_at = max((entry.ledger.decided_position for entry in applied), default=0)
    before = [session.succeeded for session in sessions if session.position <= patched_at]
    since = [session for session in sessions if session.position > patched_at]
    if not (before and since):
        return sessions
    successes = sum(session.succeeded for session in since)
    moved = rate_difference(successes, len(since), sum(before), len(before), confidence=0.7)
    return sessions if moved.low <= 0 <= moved.high else since


def _successes(outcomes: list[Outcome], basis: Basis) -> list[bool]:
    alike = [outcome for outcome in outcomes if outcome.inferred == (basis == "inferred")]
    return [bool(outcome.succeeded) for outcome in one_per_session(alike)]


def _basis(before: dict[Basis, tuple[int, int]], after: dict[Basis, list[bool]]) -> Basis:
    """Scores see failures that raise no error, so they are used wherever there are enough."""
    scored, inferred = before["scored"][1], before["inferred"][1]
    if inferred < MIN_BASELINE:
        return "scored" if scored >= inferred else "inferred"
    scores_stopped = not after["scored"] and len(after["inferred"]) >= _SESSIONS_WITHOUT_SCORES
    return "inferred" if scored < MIN_BASELINE or scores_stopped else "scored"


def _rounded(rate: float | None) -> float | None:
    return None if rate is None else round(rate, 4)
