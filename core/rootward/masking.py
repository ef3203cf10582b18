"""Find keys, tokens and passwords in text, and blank them."""

import re2

MASK = "[masked]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|\bpwd|_pwd|_pass|secret|(?:api|access|private|secret|account|auth"
    r"|signing|encryption|subscription|license)[ _-]?key(?:[_-]?id)?|token|credentials?"
    r"|secret[_-]?key[_-]?base|connection[_-]?string)"
)
_ASSIGNED = r"""\\*["']?\s*(?::|=>?)\s*"""

# Where a pattern has a group, only the group is the secret.
_PATTERNS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$)",
    # Formats that name their issuer. Text that holds JSON may have "\n" just before one.
    r"(?:\b|\\[nrt]|_)("
    r"(?:sk|rk)[-_](?:live_|test_)?[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|npm|gsk|r8|whsec|lsv2|dop_v1|shpat)_\w{20,}"
    r"|(?:glpat|pypi|xai|pplx|tvly|nvapi)-[\w-]{20,}"
    r"|(?:xox[a-z]|xapp)-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}"
    r"|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"
    r")",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]+)",
    r"://[^\s/:@]*:([^\s/]+)@",
    rf"""(?i:authorization){_ASSIGNED}\\*["']?(?:(?i:bearer|basic|token) +)?([\w.~+/=-]{{8,}})""",
    r"\b(?i:bearer) +([\w.~+/=-]{16,}|[\w.~+/=-]{4,}\d[\w.~+/=-]{3,})",
    rf"""(?i:cookie){_ASSIGNED}\\*["']?([^\s"'\\=]+=[^\n"'\\]+)""",
    rf'(?i:{_SECRET_NAME}){_ASSIGNED}\\+"([^"\\\n]+)',
    rf'(?i:{_SECRET_NAME}){_ASSIGNED}"((?:[^"\\\n]|\\.)+)',
    rf"(?i:{_SECRET_NAME}){_ASSIGNED}b?'([^'\n]+)",
    rf"""(?i:{_SECRET_NAME})\\*["']?[ \t]*[:=][ \t]*"""
    r"""([^\s"'\\,;&(){}\[\]<>=][^\s"'\\,;&)}]{3,})""",
    r"""--(?i:password|token|api-key|secret) +["']?([^\s"'\\-][^\s"'\\]+)""",
    r"""\bcurl [^\n]*?(?:-u|--user) +["']?[^\s:"']+:([^\s"'\\]+)""",
    r"""\b(?i:password is) +["']?([^\s"'\\]*[\d!@#$%^&*][^\s"'\\]*)""",
    r"[?&](?i:key|sig|signature|x-amz-signature)=([\w%.~+/=-]{16,})",
)

_SECRET = re2.compile("|".join(f"(?:{pattern})" for pattern in _PATTERNS).encode())
_SECRET_KEY = re2.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)$".encode())


def holds_secret(text: bytes) -> bool:
    return _SECRET.search(text) is not None


def names_secret(key: str) -> bool:
    """Whether the value under this key of a mapping is a secret, whatever it looks like."""
    return _SECRET_KEY.search(key.encode(errors="replace")) is not None


def mask(text: str) -> str:
    """`text` with its secrets blanked, and with no NUL or half of a surrogate pair."""
    raw = text.encode(errors="replace").replace(b"\0", b"")
    masked: bytes = _SECRET.sub(_blank, raw) if holds_secret(raw) else raw
    return masked.decode(errors="replace")


def _blank(match: "re2._Match") -> bytes:
    start, end = match.span(match.lastindex or 0)
    whole: bytes = match.group()
    return whole[: start - match.start()] + MASK.encode() + whole[end - match.start() :]
