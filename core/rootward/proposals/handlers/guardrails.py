"""Failures that refusing a doomed call can contain. A guardrail only ever narrows what may run."""

from collections import Counter

from rootward.model.proposal import OptimizationType
from rootward.proposals.evidence import Draft, Evidence, code
from rootward.proposals.handlers import prompts

_TARGET = "gatekeeper.rules"


def for_hallucination(evidence: Evidence) -> Draft:
    lookup = evidence.skipped_lookup
    if lookup is None or not evidence.is_tool:
        return prompts.for_unchecked_claims(evidence)
    return Draft(
        OptimizationType.GUARDRAIL,
        _TARGET,
        title=f"{evidence.tool}: only after {lookup} has succeeded",
        description=(
            f"{evidence.seen} Calls that worked had a result of {code(lookup)} to go on, and these"
            " mostly had none. Such a call is now refused with a message that names the look-up."
        ),
        settings={"only_after": sorted({*evidence.settings.only_after, lookup})},
    )


def for_cascade(evidence: Evidence) -> Draft:
    fallen = Counter(
        tool
        for failure in evidence.failures
        for tool in {
            step.tool_name: None
            for step in failure.trace.steps
            if step.step_id in failure.affected and step.kind == "tool"
        }
    )
    usual = len(evidence.failures) / 2
    dependents = [tool for tool, n in fallen.most_common(6) if n >= usual and tool != evidence.tool]
    if not (dependents and evidence.is_tool):
        return prompts.for_runaway_failure(evidence)
    return Draft(
        OptimizationType.GUARDRAIL,
        _TARGET,
        title=f"{evidence.tool}: when it fails, hold back {', '.join(dependents)}",
        description=(
            f"{evidence.seen} It took {evidence.finding.avg_downstream:.3g} steps with it on"
            f" average, mostly {', '.join(map(code, dependents))}. Those are now refused at once"
            f" until {evidence.name} works, so the agent can turn to something else."
        ),
        settings={"blocks_on_failure": sorted({*evidence.settings.blocks_on_failure, *dependents})},
    )


def for_permission(evidence: Evidence) -> Draft:
    if not evidence.is_tool:
        return prompts.for_dead_end(evidence)
    repeats = f" In {evidence.repeats} of the newest {len(evidence.failures)}, it was tried again."
    return Draft(
        OptimizationType.GUARDRAIL,
        _TARGET,
        title=f"{evidence.tool}: never repeat a refused call",
        description=(
            f"{evidence.seen}{repeats if evidence.repeats else ''} A call that failed is now not"
            " made again until another tool has succeeded, as blind repeats risk a lock-out. If the"
            " agent should have this access, grant it yourself: no proposal widens a permission."
        ),
        settings={"max_failures": 1},
    )
