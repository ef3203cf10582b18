"""Find keys, tokens and passwords in text, and blank them."""

import re2

MASK = "[masked]"

_LABEL = (
    r"(?i:(?:pass(?:words?|wd|phrase|code)|(?:\b|_)pwd|(?:db|smtp|user|admin|auth)_pass|secrets?"
    r"|(?:api|access|private|secret|account|auth|signing|encryption|subscription|license)"
    r"[ _-]?key(?:s|[_-]?id|[_-]?base| provided)?|token|credentials?|connection[_-]?string)"
    r"(?:[_-]?(?:confirm(?:ation)?|value|string|hash|\d))?|\"pass|'pass)"
)
# Text that holds JSON within JSON has backslashes before its quotes.
_QUOTE = r"""\\*["']"""
_IS = rf"(?:{_QUOTE})?\s*(?::|=>?)\s*\[?"
_UNQUOTED = r"""[^\s"'\\,;&(){}\[\]<>=][^\s"'\\,;&)}]{3,}"""
_RANDOM = r"[\w-]*[A-Za-z0-9]{16}[\w-]*"

# Where a pattern has a group, only the group is the secret.
_PATTERNS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$)",
    # Formats that name their issuer.
    r"(?:\b|\\[nrt]|_)("
    r"(?:sk-|[sr]k_(?:live|test)_|glpat-)[\w-]{16,}"
    r"|(?:(?:sk|gh[pousr]|github_pat|hf|npm|gsk|r8|whsec|lsv2|dop_v1|shpat)_"
    rf"|(?:pypi|xai|pplx|tvly|nvapi)-){_RANDOM}"
    r"|(?:xox[a-z]|xapp)-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}"
    r"|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"
    r")",
    # In addresses.
    r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|/bot\d+:)([\w/-]{16,})",
    r"""://[^\s/:@"']*:([^\s/"']+|[^\s\d"'][^\s"'@]*)@""",
    r"://([A-Za-z0-9_]{20,})@",
    r"[?&](?i:key|sig|signature|x-amz-signature)=([\w%.~+/=-]{16,})",
    # In headers.
    rf"(?i:authorization){_IS}(?:{_QUOTE})?(?:(?i:bearer|basic|token) +)?([\w.~+/=-]{{8,}})",
    r"\b(?i:bearer) +([\w.~+/=-]{16,}|[\w.~+/=-]{4,}\d[\w.~+/=-]{3,})",
    rf"""(?i:cookie){_IS}(?:{_QUOTE})?([^\s"'\\=]+=[^\n"'\\]+)""",
    # After a label.
    rf'{_LABEL}{_IS}\\+"([^"\\\n]+)',
    rf'{_LABEL}{_IS}"((?:[^"\\\n]|\\.)+)',
    rf"{_LABEL}{_IS}b?'([^'\n]+)",
    rf"{_LABEL}(?:{_QUOTE})?[ \t]*[:=][ \t]*({_UNQUOTED})",
    rf"""{_LABEL}{_QUOTE},\s*{_QUOTE}(?i:value){_IS}{_QUOTE}([^"'\\\n]+)""",
    rf"""\(b?'[\w-]*{_LABEL}',\s*b?'([^'\n]+)'\)""",
    rf"<[\w:]*{_LABEL}>([^<]+)</",
    rf"[A-Z0-9]_(?:KEY|PASS){_IS}(?:{_QUOTE})?({_RANDOM})",
    r"""\b(?i:password is) +["']?([^\s"'\\]*[\d!@#$%^&*][^\s"'\\]*)""",
    # On command lines.
    r"""--(?i:password|token|api-key|secret) +["']?([^\s"'\\-][^\s"'\\]+)""",
    r"""\bcurl [^\n]*?(?:-u|--user) +["']?[^\s:"']+:([^\s"'\\]+)""",
    r"""\bmysql\w* (?:[^\n"]*? )?-p([^\s"'\\]+)""",
    # Blanks nothing, but tells `holds_secret` of a key whose value is an object or a number.
    rf'(?:{_LABEL}|(?i:authorization|cookie))":()',
)
# What follows a label but is no secret: no value, prose ("invalid token: expired") or code.
_PLAIN_WORD = re2.compile(
    rb"(?i)(?:null|none|true|false|undefined|time[d]?(?:out)?|expired|revoked|invalid|missing"
    rb"|required|failed|unable|cannot|could|must|unknown|unexpected|expected|malformed|denied"
    rb"|forbidden|unauthorized|permission|access|connection|request|rate|http|field|value|user"
    rb"|context|deadline|service|signature|[\w.]*(?:error|exception)"
    rb"|[a-z_.]+[\[(][a-z_]*\]?|(?:self|os|process|config|settings)\.[a-z_.]+)?[.:]?"
)

_SECRET = re2.compile("|".join(f"(?:{pattern})" for pattern in _PATTERNS).encode())
_SECRET_KEY = re2.compile(rf"(?:{_LABEL}|(?i:^pass|authorization|cookie))$".encode())


def holds_secret(text: bytes) -> bool:
    """Quick, and never wrong when it says no."""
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
    start, end = (at - match.start() for at in match.span(match.lastindex or 0))
    whole: bytes = match.group()
    if _PLAIN_WORD.fullmatch(whole[start:end]):
        return whole
    return whole[:start] + MASK.encode() + whole[end:]
