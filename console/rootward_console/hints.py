"""What a newcomer to the demo might press next."""

from collections.abc import Sequence

from rootward.model.diagnosis import Category
from rootward.model.proposal import OptimizationType, Proposal
from rootward_console.drawing.proposals import queued


def suggestion(proposals: Sequence[Proposal]) -> Proposal | None:
    """First the fix worth most, then one that looks as good and backfires."""
    stages = {proposal.stage for proposal in proposals}
    waiting = [p for p in queued(proposals) if p.stage == "proposed" and p.finding_id]
    if "watching" in stages or {"kept", "rolled back"} <= stages:
        return None
    return next((p for p in waiting if _backfires(p) == ("kept" in stages)), None)


def hint(proposals: Sequence[Proposal], reading: str | None) -> str:
    """`reading` is the id of the proposal whose diff is on screen."""
    stages = {proposal.stage for proposal in proposals}
    suggested = suggestion(proposals)
    if "watching" in stages:
        return "The agent now obeys the change. See the watch decide, on 1 or 4."
    if suggested and suggested.proposal_id == reading:
        return "Read the diff, then press a to apply it."
    if suggested and "kept" in stages:
        return "Kept. Now a fix that backfires: press 4 for its diff."
    if suggested:
        return "Fixes are waiting. Press 4 to read the best one's diff."
    if "rolled back" in stages:
        return "That is the loop. Press 5 to see a prompt evolved and proven."
    return "This agent is failing. Press c to get proposals for fixes."


def _backfires(proposal: Proposal) -> bool:
    retries = proposal.optimization_type is OptimizationType.TOOL_PARAM
    return retries and proposal.failure_category == Category.RATE_LIMITED
