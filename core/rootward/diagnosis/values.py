"""Separate what an error says from the values that it mentions.

A number becomes `0` and any other value `x0`. Both still read as words to later expressions.
"""

import re

from rootward.diagnosis.pattern import Pattern, any_of

NUMBER = "0"
VALUE = "x0"

_HAS_DIGIT = Pattern(
    r"(?a)(?<![\w-])(?:(-?\d++(?:[.,]\d++)*+)(?![\w-])|[A-Za-z_-]*+\d[\w.-]*(?<=\w))"
)
_HTTP_CODES = {
    str(code) for code in (*range(400, 432), 451, 499, *range(500, 505), *range(520, 530))
}
_EXIT_WORDS = ("code ", "status ", "code: ", "status: ", "code=", "exit ", "with ")
_DURATION = Pattern(r"(?:[\d.]++(?:[mnu]?s|secs?|min|[mh]))++")
_TERM = Pattern(
    r"(?i)utf-?\d+|base64|oauth2|x509|[a-z][\w.]*(?:error|exception)|[a-z]+\d?\.[\w.]*\.(?-i:[A-Z][a-z])\w+"
)

_REASONS = any_of(
    "client server bad unauthori[sz]ed payment forbidden not method request conflict gone payload"
    " content unsupported unprocessable too internal service gateway precondition rate resource"
    " invalid permission deadline quota error status response overloaded"
)
_STATUS = Pattern(
    r"(?im)(?:(?:\bhttp(?:/\S{1,3})?|(?<!exit )(?:status|code)|error|exception|returned|respon(?:se|ded)"
    r"(?: with)?|failed(?: with)?|^)[\s:=(\[\"']{0,4}(?<![\w.])([45]\d\d)\b(?![.,/-]\d| ?(?:ms|s|bytes|rows|items)\b)"
    rf"|(?<![\w.:/-])([45]\d\d)[ :(-]{{1,3}}{_REASONS}\b|\(([45]\d\d)\)|(?:got|received) an? ([45]\d\d)\b)"
)
_EXIT = Pattern(r"(?i)\bexit(?:ed)?(?: with)?(?: exit)?[ _]?(?:code|status)?[ :=(]{1,2}(\d{1,3})\b")

_QUOTED = Pattern(
    r"""(?<![\w])[bru]?(?:'((?:[^'\n]|(?<=\w)'(?=\w))*+)'|"((?:[^"\\\n]|\\.)*+)"(?!\w))"""
    r"|`[^`'\n]*+[`']|‘[^’\n]*+’|“[^”\n]*+”"
)
# What stands just before a quoted string that is the message itself, and not a value in it.
_OPENS_MESSAGE = Pattern(
    r"(?i)(?:^|(?:error|exception)(?:: \(?|\(| )|\((?:-?\d+|x0), |(?:message|details?|reason|msg|desc) ?[=:] ?"
    r"|(?:returned|error:) )\Z"
)
_FIELD = Pattern(
    r"""(?i)["'](?:error_?)?(?:message|msg|error|detail|code|type|reason|title|description|status)["']"""
    r"""\s*:\s*\[?(?:"((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?)"""
)
_PAYLOAD = Pattern(r"""(?s)(?:\bb?['"])?(?:\[\s*)?\{\s*["'].*""")
_HTML = Pattern(r"(?is)<(?:!doctype html|html).*?<(?:title|x0)>([^<]*).*")
_LOCATION = Pattern(
    r"\b[a-z][\w+]*+://\S*[^\s.,:;)'\"]|\[masked\]|<[\w.]+ (?:object )?at \w+>|<\w[^\s<>]*>"
    r"|(?<![^\s(=\[,:])(?!I/O|and/or)[\w.~:@*+-]*+(?:[/\\]|(?<=\w)@)[^\s,;()\[\]]*[\w/*]"
    r"|(?<![\w.-])[\w.+-]++@[\w.-]*\w"
)
_COLLECTION = Pattern(r"\{[^{}\n]*+\}|\[(?![A-Z][A-Za-z_ ]{4,}0?\])[^\[\]\n]*+\]")
_COMPOUND = Pattern(r"(?<![\w-])(?:--?[A-Za-z][\w-]*+|[.$#]?\w++(?:[.-]\w++)*+(?:\(\))?)")
_CLASS_NAME = Pattern(
    r"(?:\w+\.)*(\w*(?:Error|Exception|Timeout|Fault|Failure|NotFound|Denied|Exceeded|Expired|Exists?"
    r"|Violation|Unavailable|Refused)|(?:Invalid|NoSuch|Unknown|Undefined|Missing|Bad|Unsupported|TooMany)[A-Z]\w+)"
)
_CODE_WORDS = any_of(
    "not no invalid missing denied exceeded exhausted err error failed unknown unavailable expired"
    " too bad already insufficient unauthorized forbidden unsupported required refused timed limited"
)
_ERROR_CODE = Pattern(rf"(?i:(?:\w+_)?{_CODE_WORDS}(?:_\w+)?)|E[A-Z]{{4,}}|EAI_\w+|SQLITE_\w+")
_IDENTIFIER = Pattern(r"^[-.$#]|[._(]|[a-z][A-Z]|\d")


def blur_numbers(text: str) -> str:
    """Blank ids and numbers, but for those that may be a status. This much is done uncached."""
    return _HAS_DIGIT.re.sub(_blur, text)


def _blur(match: re.Match[str]) -> str:
    token = match[0]
    if match[1]:
        is_code = token in _HTTP_CODES or (
            len(token) <= 3 and match.string.endswith(_EXIT_WORDS, 0, match.start())
        )
        return token if is_code else NUMBER
    if _DURATION.re.fullmatch(token):
        return f"{NUMBER} s"
    return token if _TERM.re.fullmatch(token) else VALUE


def http_status(text: str) -> str:
    found = _STATUS.re.search(text)
    code = found[found.lastindex or 0] if found else ""
    return code if code in _HTTP_CODES else ""


def exit_status(text: str) -> str:
    found = _EXIT.re.search(text)
    return found[1] if found else ""


def wording(text: str) -> str:
    """`text` with its payloads opened, and its quoted values, paths and identifiers blanked."""
    text = _HTML.re.sub(r"\1", text)
    text = _PAYLOAD.re.sub(_open_payload, text)
    text = _QUOTED.re.sub(_open_or_blank, text)
    text = _LOCATION.re.sub(VALUE, text)
    for _ in range(3):  # innermost first
        text = _COLLECTION.re.sub(VALUE, text)
    return _COMPOUND.re.sub(_keep_or_blank, text)


def _open_payload(match: re.Match[str]) -> str:
    """Of a JSON or Python mapping, only the fields that describe an error."""
    fields = [
        (double or single).replace('\\"', '"').replace("\\'", "'").replace("\\n", " ")
        for double, single in _FIELD.re.findall(match[0])
    ]
    told = [field for field in dict.fromkeys(fields) if field != "error" and not field.isdigit()]
    codes = [field.replace("_", " ") for field in told if " " not in field]
    sentences = [field for field in told if " " in field]
    return ": ".join(codes[-1:] + sentences) if told else match[0]


def _open_or_blank(match: re.Match[str]) -> str:
    inner = match[1] or match[2] or ""
    before = match.string[max(0, match.start() - 14) : match.start()]
    is_subject = match.string[match.end() : match.end() + 2].rstrip().startswith(" ")
    is_message = inner.count(" ") >= 2 and not is_subject and _OPENS_MESSAGE.re.search(before)
    if is_message or (inner[:3] in _HTTP_CODES and inner[3:4] == " "):
        return _QUOTED.re.sub(_open_or_blank, inner.replace("\\n", "\n").replace("\\", ""))
    return VALUE


def _keep_or_blank(match: re.Match[str]) -> str:
    token = match[0]
    if token.isdigit() or not _IDENTIFIER.re.search(token):
        return token
    if named := _CLASS_NAME.re.fullmatch(token):
        return named[1]
    if _ERROR_CODE.re.fullmatch(token) or _TERM.re.fullmatch(token):
        return token.rpartition(".")[2]
    name = token.rpartition(".")[2]
    return name if name[0].isupper() and _stands_as_label(match) else VALUE


def _stands_as_label(match: re.Match[str]) -> bool:
    """Whether the token is where an exception's name goes: `Name: ...` or `occurred (Name)`."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    opens_line = not before or before.endswith("\n")
    return (opens_line and after[:1] in ("", ":")) or before.endswith("occurred (")
