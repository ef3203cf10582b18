"""Causes that lie outside the agent, where a better prompt would be money wasted."""

import re

from rootward.model.diagnosis import Category

_OUTSIDE = (
    (
        Category.TOOL_UNAVAILABLE,
        r"\b5\d\d\b|connect|unreach|unavailable|gateway|resol[uv]|dns|\bdown\b|outage|maintenance"
        r"|ECONN|ENOTFOUND|EAI_AGAIN|not known|internal server",
        "This looks like an outage. A prompt will not fix it: restore the service.",
    ),
    (
        Category.RATE_LIMITED,
        r"",
        "This is a quota or rate limit. A prompt will not fix it: call less, or raise the limit.",
    ),
    (
        Category.PERMISSION_DENIED,
        r"\b401\b|expire|revoked|credential|unauthori[sz]ed|authenticat|api.?key|token|invalid.auth",
        "Credentials have expired or are wrong. A prompt will not fix it: renew them.",
    ),
)


def advice_for(category: Category, signature: str) -> str:
    for outside, sign, advice in _OUTSIDE:
        if category is outside and re.search(sign, signature, re.IGNORECASE):
            return advice
    return ""
