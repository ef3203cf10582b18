"""Failures that a tool's own settings can mend. Retries and caches need an idempotent tool."""

import math
import re
from collections import Counter
from itertools import pairwise
from statistics import median
from typing import Any

from rootward.diagnosis.errors import named_parameter
from rootward.model.proposal import OptimizationType
from rootward.proposals.evidence import Draft, Evidence, arguments, code
from rootward.proposals.handlers import prompts

_TIMEOUT_HEADROOM = 2.4
_LONGEST_TIMEOUT = 3600
_UNKNOWN_TIMEOUT = 30
_CACHE_SECONDS = 60
_FEWEST_CALLS = 5
_SECONDS = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(?:s|secs?|seconds?)\b|timeout=(\d{1,5}(?:\.\d+)?)")


def for_timeout(evidence: Evidence) -> Draft:
    settings: dict[str, Any] = {}
    changes, limit = [], _present_timeout(evidence)
    facts = [evidence.seen, f"Those calls gave up after about {limit:.3g} s." if limit else ""]
    if all(failure.step.metadata.get("takes_timeout", True) for failure in evidence.failures):
        slowest = max((step.duration_ms / 1000 for _, step in evidence.working_calls), default=0)
        wanted = max(_TIMEOUT_HEADROOM * limit, min(1.5 * slowest, 5 * limit)) or _UNKNOWN_TIMEOUT
        settings["timeout"] = min(math.ceil(round(wanted, 3)), _LONGEST_TIMEOUT)
        changes.append(f"timeout {f'{limit:.3g} s → ' if limit else ''}{settings['timeout']} s")
        facts.append(f"The slowest call that worked took {slowest:.3g} s." if slowest else "")
    if evidence.idempotent:
        settings["retry"] = {"max_retries": 2, "base_delay": 2, "max_delay": 10}
        changes.append("2 retries")
    if not settings:
        return prompts.for_fixed_timeout(evidence)
    return _draft(evidence, "timeout_config", changes, [*facts, _on_retries(evidence)], settings)


def for_rate_limit(evidence: Evidence) -> Draft:
    asked = _seconds_in_errors(evidence)
    facts = [evidence.seen, f"The service asked for a wait of {asked:.3g} s." if asked else ""]
    wait = min(math.ceil(asked) or 1, 60)
    settings: dict[str, Any]
    if evidence.idempotent:
        settings = {"retry": {"max_retries": 3, "base_delay": wait, "max_delay": 8 * wait}}
        changes = [f"3 retries, backing off from {wait} s"]
        if repeated := _share_of_repeated_calls(evidence):
            settings["cache_seconds"] = _CACHE_SECONDS
            changes.append(f"cache for {_CACHE_SECONDS} s")
            facts.append(f"{repeated:.0%} of its calls repeat the arguments of an earlier one.")
    else:
        # Every call pays this wait, so it is kept short whatever the service asked for.
        interval = min(max(1, math.ceil(2 * _usual_gap(evidence))), 5)
        settings, changes = {"min_interval": interval}, [f"at least {interval} s between calls"]
    return _draft(evidence, "rate_limit", changes, [*facts, _on_retries(evidence)], settings)


def for_bad_parameters(evidence: Evidence) -> Draft:
    named = Counter(named_parameter(failure.step.error_detail) for failure in evidence.failures)
    parameter = next((name for name, _ in named.most_common() if name), None)
    if parameter is None:
        return prompts.for_refused_arguments(evidence)
    worked = _values(parameter, [arguments(step) for _, step in evidence.working_calls])
    failed = _values(parameter, [arguments(failure.step) for failure in evidence.failures])
    kinds = {type(value) for value in worked}
    # Only numbers and booleans are ever copied from traces into settings.
    if len(worked) >= _FEWEST_CALLS and len(kinds) == 1 and kinds <= {int, float, bool}:
        kind = kinds.pop().__name__
        if not failed and len(set(worked)) == 1:
            fact = f"All {len(worked)} calls that worked passed {code(parameter)} as {worked[0]}."
            defaults = {"defaults": evidence.settings.defaults | {parameter: worked[0]}}
            change = f"{parameter} defaults to {worked[0]}"
            return _draft(evidence, "params", [change], [evidence.seen, fact], defaults)
        if failed and all(_is_quoted_number(value) for value in failed):
            fact = f"They passed {code(parameter)} as text, and calls that worked as {kind}."
            types = {"types": {**evidence.settings.types, parameter: kind}}
            change = f"convert {parameter} to {kind}"
            return _draft(evidence, "params", [change], [evidence.seen, fact], types)
    return prompts.for_parameter(evidence, parameter, worked, omitted=not failed)


def _draft(
    evidence: Evidence, target: str, changes: list[str], facts: list[str], settings: dict[str, Any]
) -> Draft:
    return Draft(
        OptimizationType.TOOL_PARAM,
        f"{evidence.tool}.{target}",
        title=f"{evidence.tool}: {', '.join(changes)}",
        description=" ".join(filter(None, facts)),
        settings=settings,
    )


def _on_retries(evidence: Evidence) -> str:
    if evidence.idempotent:
        return "The tool is declared idempotent, so calling it again is safe."
    return "The tool is not declared idempotent, so no call is ever made twice."


def _present_timeout(evidence: Evidence) -> float:
    """As recorded, else the longer of what was measured and what the error says. Else 0."""
    steps = [failure.step for failure in evidence.failures]
    recorded = [t for step in steps if isinstance(t := step.metadata.get("timeout"), int | float)]
    measured = [step.duration_ms / 1000 for step in steps if step.duration_ms]
    limit = median(recorded or [max(median(measured or [0]), _seconds_in_errors(evidence))])
    return max(limit, evidence.settings.timeout or 0)


def _seconds_in_errors(evidence: Evidence) -> float:
    found = (_SECONDS.search(failure.step.error_detail) for failure in evidence.failures)
    return median([float(match[1] or match[2]) for match in found if match] or [0])


def _share_of_repeated_calls(evidence: Evidence) -> float:
    """0 unless a cache would spare a fair part of them."""
    steps = [step for _, step in evidence.working_calls] + [f.step for f in evidence.failures]
    share = 1 - len({step.input_summary for step in steps}) / len(steps)
    return share if share >= 0.2 else 0


def _usual_gap(evidence: Evidence) -> float:
    """Seconds between one call and the next, in the traces that met the limit."""
    gaps = [
        second.ts - first.ts
        for failure in evidence.failures
        for first, second in pairwise(
            s for s in failure.trace.steps if s.tool_name == evidence.tool
        )
    ]
    return median(gaps or [0])


def _values(parameter: str, calls: list[dict[str, Any]]) -> list[Any]:
    return [call[parameter] for call in calls if call.get(parameter) is not None]


def _is_quoted_number(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"-?\d+(\.\d+)?|true|false", value, re.I))
