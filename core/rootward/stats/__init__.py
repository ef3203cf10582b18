"""Numbers to verdicts. Pure Python, but for the gate, which loads numpy and scipy when called."""

from rootward.stats.associations import Association, find_associations
from rootward.stats.checks import StatsInputError
from rootward.stats.gate import GateResult, GateRule, GateVerdict, decide_deploy
from rootward.stats.power import MIN_CASES, provable_gain
from rootward.stats.rates import Interval, rate_difference
from rootward.stats.shifts import Shift, find_shift
from rootward.stats.watch import (
    MAX_SESSIONS,
    MIN_BASELINE,
    MIN_SESSIONS,
    WatchResult,
    WatchRule,
    WatchVerdict,
    watch_outcomes,
)

__all__ = [
    "MAX_SESSIONS",
    "MIN_BASELINE",
    "MIN_CASES",
    "MIN_SESSIONS",
    "Association",
    "GateResult",
    "GateRule",
    "GateVerdict",
    "Interval",
    "Shift",
    "StatsInputError",
    "WatchResult",
    "WatchRule",
    "WatchVerdict",
    "decide_deploy",
    "find_associations",
    "find_shift",
    "provable_gain",
    "rate_difference",
    "watch_outcomes",
]
