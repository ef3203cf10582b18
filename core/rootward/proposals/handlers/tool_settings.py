"""Failures that a tool's own settings can mend. Retries and caches need an idempotent tool."""

import math
import re
from collections import Counter
from statistics import median
from typing import Any

from rootward.diagnosis.errors import named_parameter
from rootward.model.proposal import OptimizationType
from rootward.model.trace import Step
from rootward.proposals.evidence import Draft, Evidence, arguments, code
from rootward.proposals.handlers import prompts

_TIMEOUT_HEADROOM = 2.4
_LONGEST_TIMEOUT = 3600
_UNKNOWN_TIMEOUT = 30
_CACHE_SECONDS = 60
_FEWEST_CALLS = 5
_LONGEST_INTERVAL = 5
# Only how much to fetch. A default for `confirm`, `amount` or `user_id` would make a decision.
_SAFE_TO_DEFAULT = re.compile(
    r"(?i)limit|page|offset|depth|(page|batch)_?size|per_?page|top_?[kn]|(max|num)_?results"
)
# No wait refills these.
_SPENT = re.compile(r"(?i)insufficient|billing|credit|current quota|monthly|payment")
_SECONDS = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(?:s|secs?|seconds?)\b|timeout=(\d{1,5}(?:\.\d+)?)")


def for_timeout(evidence: Evidence) -> Draft:
    settings: dict[str, Any] = {}
    changes, limit = [], _present_timeout(evidence)
    facts = [evidence.seen, f"Those calls gave up after about {_seconds(limit)}." if limit else ""]
    slowest = max((step.duration_ms / 1000 for _, step in evidence.working_calls), default=0)
    wanted = max(_TIMEOUT_HEADROOM * limit, min(1.5 * slowest, 5 * limit)) or _UNKNOWN_TIMEOUT
    timeout = max(1, math.ceil(round(min(wanted, _LONGEST_TIMEOUT), 3)))
    if timeout > limit and all(
        f.step.metadata.get("takes_timeout", True) for f in evidence.failures
    ):
        settings["timeout"] = timeout
        changes.append(f"timeout {f'{_seconds(limit)} → ' if limit else ''}{timeout} s")
        facts.append(f"The slowest call that worked took {_seconds(slowest)}." if slowest else "")
    if evidence.idempotent:
        settings["retry"] = {"max_retries": 2, "base_delay": 2, "max_delay": 10}
        changes.append("2 retries")
    if not (settings and evidence.is_tool):
        return prompts.for_fixed_timeout(evidence)
    return _draft(evidence, "timeout_config", changes, [*facts, _on_retries(evidence)], settings)


def for_rate_limit(evidence: Evidence) -> Draft:
    if not evidence.is_tool or _SPENT.search(evidence.finding.error_signature):
        return prompts.for_dead_end(evidence)
    asked = _seconds_in_errors(evidence)
    facts = [evidence.seen, f"The service asked for a wait of {_seconds(asked)}." if asked else ""]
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
        # Half the usual gap spreads a burst out, and leaves room for all of the traffic.
        interval = min(max(0.01, round(_mean_gap(evidence) / 2, 2)), _LONGEST_INTERVAL)
        settings = {"min_interval": interval}
        changes = [f"at least {_seconds(interval)} between calls"]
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
    if evidence.is_tool and len(worked) >= _FEWEST_CALLS and kinds in ({int}, {float}, {bool}):
        kind = kinds.pop().__name__
        if not failed and len(set(worked)) == 1 and _SAFE_TO_DEFAULT.fullmatch(parameter):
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
    return min(max(limit, evidence.settings.timeout or 0), 10 * _LONGEST_TIMEOUT)


def _seconds_in_errors(evidence: Evidence) -> float:
    found = (_SECONDS.search(failure.step.error_detail) for failure in evidence.failures)
    return median([float(match[1] or match[2]) for match in found if match] or [0])


def _share_of_repeated_calls(evidence: Evidence) -> float:
    """0 unless a cache would spare a fair part of them."""
    inputs = [step.input_summary for step in _calls(evidence) if step.input_summary]
    share = 1 - len(set(inputs)) / len(inputs) if inputs else 0
    return share if share >= 0.2 else 0


def _mean_gap(evidence: Evidence) -> float:
    """Seconds from one recent call to the next. Where calls are undated, one is assumed."""
    times = [step.ts for step in _calls(evidence) if step.ts]
    return (max(times) - min(times)) / (len(times) - 1) if len(times) > 1 else 1


def _calls(evidence: Evidence) -> list[Step]:
    return [step for _, step in evidence.working_calls] + [f.step for f in evidence.failures]


def _seconds(seconds: float) -> str:
    return f"{seconds:,.2f}".rstrip("0").rstrip(".") + " s"


def _values(parameter: str, calls: list[dict[str, Any]]) -> list[Any]:
    return [call[parameter] for call in calls if call.get(parameter) is not None]


def _is_quoted_number(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"-?\d+(\.\d+)?|true|false", value, re.I))
