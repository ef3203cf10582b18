"""One readable line that is the same for every occurrence of an error."""

from rootward.diagnosis.pattern import Pattern, any_of
from rootward.diagnosis.values import VALUE

MAX_LENGTH = 120

# Things that errors name: the word after one of these is likely a name, as in "no table users".
_THINGS = any_of(
    "table column relation field property attribute key index collection database schema view"
    " function method module package library class symbol variable command subcommand option flag"
    " argument parameter tool model agent user username role account customer order item product"
    " file directory folder path branch ref revision remote tag repository repo bucket queue topic"
    " channel host hostname container image pod namespace service resource project target task job"
    " node id name named called type format encoding timezone city location currency unit sheet"
    " worksheet group script template plugin ticket document record reservation flight organization"
    " element constraint scheme protocol dialect driver operator sequence entity label locale"
)
# Words that carry on the sentence, so are never a name.
_PROSE = any_of(
    "a an the is are was were be been has have had does do did not no cannot can could must should"
    " may might will would to of in on at by for from with without as or and but if that which this"
    " it its your you when while because after before than too already only also still now yet"
    " found exists exist failed fails missing required requires needs expected expects takes got"
    " invalid unknown unavailable unreachable denied refused forbidden unauthorized blocked expired"
    " exceeded exceeds reached timeout error exception failure mismatch violation conflict empty"
    " provided specified given supplied returned contains matches timed out limit value values"
    " number count length size list balance amount status call execution validation lookup line"
    " access permission permissions lacks overloaded aborted closed locked reset busy card code"
    " isn doesn don didn wasn hasn couldn true false"
)
_NAME = rf"(?!(?:{_PROSE}|{_THINGS})\b)[\w-]+"
_ANY_NAME = rf"(?!{_PROSE}\b)[\w-]+"
_COUNTED = any_of("error argument item character row column field time element value byte attempt")

# A line that only announces the next.
_PREAMBLE = Pattern(
    r"(?i)(?::|failed\.?(?: \(.*\))?|validation errors? for \S+|terminated with|^\W*\w*error\W*|^x0\W*"
    r"|while (?:scanning|parsing) [\w ]+|^in x0.*|^\S+|^Command failed.*|^status = .*|error code \w+|\(\d+\))$"
)
_SENTENCE_END = Pattern(r"(?<=[\w)])(?:[.!?;]\s|\s--?\s(?=[a-z]))")
# A sentence that says nothing by itself.
_VAGUE = Pattern(r"(?i)(?:failed|error|occurred|wrong|request|exception|\d)\W*$")
_MISSING_ARGUMENT = Pattern(
    r"(?i)\bmissing (?:0 )?(?:required )?(?:positional |keyword-only )?(argument|parameter):? '(\w+)'"
)

# Applied in order.
_REWRITES = (
    # Wrappers, and tails that quote the input or give advice.
    (
        r"^(?:(?:Uncaught|Error|ERROR|error|Exception|fatal|FATAL|Exception in thread x0|x0):? +)+(?=\w+:? \w)(?<=: )",
        "",
    ),
    (r"(?:\w+: )?x0\(host=.*?\): (?:Max retries exceeded.*?Caused by )?", ""),
    (
        r"(?i)[\s(,.:]*\b(?:did you mean|perhaps you|maybe you|available \w+(?: are|:)|valid \w+(?: are|:)).*",
        "",
    ),
    (
        r"(?i)\b(got|received|but (?:found|was)|one of|near|json output|completion|output:|input:)(?! an unexp| multiple):? .*",
        r"\1 x0",
    ),
    (r"(?i)(validation errors? for) \S+ (?:\S+ (?=(?-i:[A-Z])))?", r"\1 x0: "),
    (r"(?i)\b(command(?: failed)?:) .*?(?=$| \w+: )", r"\1 x0"),
    # Names that nothing marks as names but their place.
    (rf"(?i)\b({_THINGS}s?(?: name| id)?:?) {_NAME}", r"\1 x0"),
    (
        rf"(?i)\b((?:such|unknown|unrecognized|undefined|unsupported|invalid|missing|required) (?:\w+ )?{_THINGS}s?:?) {_ANY_NAME}(?=$|[,.:;)]| in | for )",
        r"\1 x0",
    ),
    (
        rf"(?i)\b({_THINGS}) {_ANY_NAME}(?= (?:does not|doesn't|already) exist| was not found)",
        r"\1 x0",
    ),
    (
        r"(?i)[\w-]+(?= is not (?:defined|a function|iterable|a constructor)|: (?:command )?not found$|: (?:no such file|is a dir|not a dir|permission denied$))",
        "x0",
    ),
    (
        rf"(?i)(?<=[a-z]{{2}})(?<!error)(?<!exception): (?!(?-i:E[A-Z]{{4}})|[a-z]+_[a-z_]+){_ANY_NAME}(?:, [\w-]+)*\.?$",
        ": x0",
    ),
    (rf"(?i)\b(for|named|from|on|in|to find|to locate|of) {_NAME}(?=\.?$|: )", r"\1 x0"),
    (r"\b(\w+)=[^\s,)]+", r"\1=x0"),
    # Numbers, their units, and lists of any length.
    (r"(?<!\w)[-$€£]?\d+\b", "0"),
    (r"\b0 ?(?:ms|milliseconds?|seconds?|secs?|minutes?|hours?)\b", "0 s"),
    (rf"\b(0 (?:\w+ ){{0,2}}{_COUNTED})\b(?!\()", r"\1s"),
    (r"\b0 was\b", "0 were"),
    (r"(?<!\w)x0(?:(?:,? (?:and|or) |[,:.*-]* ?)x?0\b)+", "x0"),
    (r"\((?:x?0,? ?)+\)", "(x0)"),
)
_COMPILED_REWRITES = tuple((Pattern(source), template) for source, template in _REWRITES)
_KEPT_CODE = "§"
_EXIT_STATUS = Pattern(r"(?i)(\bexit[a-z ]{1,22}:? ?)<n>")
_PLACEHOLDER = Pattern(r"\b(x?)0\b")


def signature_of(text: str, worded: str, status: str) -> str:
    """`worded` is `text` with its values blanked, and `status` is such as "HTTP 404", or empty."""
    # Which argument is missing decides the fix, so this one name is kept.
    if missing := _MISSING_ARGUMENT.re.search(text):
        return f"missing {missing[1].lower()} '{missing[2].replace(VALUE, '<x>')}'"[:MAX_LENGTH]
    line = _first_sentence(_headline(worded))
    code = status.rpartition(" ")[2]
    if status.startswith("HTTP"):
        line = line.replace(code, _KEPT_CODE, 1)
    for pattern, template in _COMPILED_REWRITES:
        line = pattern.re.sub(template, line)
    line = _PLACEHOLDER.re.sub(lambda found: "<x>" if found[1] else "<n>", line).strip(" .:,")
    if _KEPT_CODE in line:
        return _shorten(line.replace(_KEPT_CODE, code), MAX_LENGTH)
    if _EXIT_STATUS.re.search(line):
        return _shorten(_EXIT_STATUS.re.sub(rf"\g<1>{code or '<n>'}", line), MAX_LENGTH)
    return _shorten(f"{status}: {line}" if status.startswith("HTTP") else line, MAX_LENGTH)


def _headline(worded: str) -> str:
    lines = []
    for line in worded.splitlines():
        lines.append(line.strip())
        if not _PREAMBLE.re.search(lines[-1][-80:]):
            break
    printable = "".join(char if char.isprintable() else " " for char in " ".join(lines))
    return " ".join(printable.split())


def _first_sentence(line: str) -> str:
    for end in _SENTENCE_END.re.finditer(line):
        sentence = line[: end.start()]
        if not _VAGUE.re.search(sentence[-20:]) or sentence.count(" ") > 9:
            return sentence
    return line


def _shorten(line: str, limit: int) -> str:
    """Causes come last in a chain of wrappers, so both ends are kept."""
    if len(line) <= limit:
        return line
    half = (limit - 3) // 2
    return f"{line[:half].rsplit(' ', 1)[0]} … {line[-half:].split(' ', 1)[-1]}"
