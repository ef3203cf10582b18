"""The built-in rules that give an error's wording a category.

The first rule that matches decides. Rules see lower-case words: `RateLimitError` and
`rate_limit_error` both read "rate limit error". A quoted value, path or identifier reads `x0`, a
number reads `0`, and a status that was found is appended as `http404` or `exit127`.
A phrase matches whole words only, and `~` stands for up to three words of any kind.
"""

from rootward.model.diagnosis import Category

_TIMEOUT = Category.TIMEOUT
_RATE = Category.RATE_LIMITED
_DENIED = Category.PERMISSION_DENIED
_PARSE = Category.PARSE_ERROR
_ARGUMENTS = Category.BAD_PARAMETERS
_UNAVAILABLE = Category.TOOL_UNAVAILABLE
_CONTEXT = Category.MISSING_CONTEXT

_ARG = "(arg|argument|param|parameter|option|flag|switch|keyword|kwarg|operand)s?"
_SECRET = (
    "(api ?key|access key|token|credentials?|password|signature|jwt|session|certificate|login)"
)
_PROGRAM = "(tool|command|module|model|package|plugin|executable|binary|program|driver|deployment|service|engine|library)"
_ABSENT = "(not found|not exist|not registered|not installed|not available|unavailable|not loaded|not enabled|not configured)"
_FORMAT = "(json|xml|yaml|toml|csv|html|pdf|zip|gzip|gzipped|tar|archive|image|png|jpeg|base64|utf-?8|unicode|pickle|parquet|protobuf|pem)"
_CANNOT = "(cannot|can't|can not|could not|couldn't|unable to|failed to|error)"

Rule = tuple[Category, tuple[str, ...]]

# Wording so plain that it outranks the status: a quota may be sent as 403, a bad key as 400.
_PLAIN: tuple[Rule, ...] = (
    (_PARSE, ("invalid json", "json invalid", "output parser", "(response|output) validation")),
    (
        _ARGUMENTS,
        (
            f"(unexpected|unknown|unrecogni[sz]ed|illegal|no such) (keyword |command line )?{_ARG}",
            "validation errors? for",
            "(invalid|negative) (value for )?timeout",
            "timeout ~ (must|should|cannot|can't) be",
            "timeout value",
            "context (length|window)",
            "(prompt|input) is too long",
        ),
    ),
    (
        _RATE,
        (
            "rate ?limit(s|ed|ing|er)?",
            "too many (\\w+ )?(requests|connections|clients|calls|attempts)",
            "quotas?",
            "throttl\\w+",
            "overloaded",
            "slow down",
            "(over|at) capacity",
            "(request|usage|daily|monthly|concurrency|spending|plan) limit",
            "throughput exceeded",
            "(requests|tokens|calls) per (second|min|minute|hour|day)",
            "credit balance",
            "(insufficient|out of) credits?",
            "max number of clients",
            "connection slots",
        ),
    ),
    (
        _DENIED,
        (
            "(content|usage|security|safety|access|organization|management) (policy|policies|filter|system)",
            "(by|violates|against) ~ (policy|guardrail)",
            "gatekeeper",
            "guardrails?",
            "(access|permission) (is )?denied",
            f"(invalid|incorrect|bad|wrong|expired|revoked|missing|no) (x-|auth |access |bearer |security |valid )?(api[ -]?key|access key|credentials?|password|auth|authentication|authorization|grant)",
            f"{_SECRET} (has |is |was )?(been )?(expired|revoked|not valid)",
            "expired (token|signature)",
        ),
    ),
    (
        _UNAVAILABLE,
        (
            f"{_PROGRAM}:? (x0 |named x0 )?(is |was |does )?{_ABSENT}",
            f"(unknown|no such|unregistered) (tool|model|command)",
            "no (module|tool) named",
            "connection refused",
            "econnrefused",
        ),
    ),
)

_STATUSES: tuple[Rule, ...] = (
    (_TIMEOUT, ("http(408|504|522|524)", "exit124")),
    (_RATE, ("http(402|420|429|529)",)),
    (_DENIED, ("http(401|403|407|451)",)),
    (_ARGUMENTS, ("http(400|405|406|411|413|414|415|416|422|431)",)),
    (_CONTEXT, ("http(404|409|410|412|423)",)),
    (_UNAVAILABLE, ("http(501|502|503|52\\d)", "exit127")),
)

_SPECIFIC: tuple[Rule, ...] = (
    (
        _TIMEOUT,
        (
            "timed? ?out",
            "timeouts",
            "e(socket)?timedout",
            "deadline",
            "time limit",
            "took too long",
            "(max|maximum) (statement )?(execution|run) ?time",
            "(did not|didn't) (respond|finish|complete) (with)?in",
            "no (response|reply|answer) (within|after)",
            "(exceeded|longer than|within) 0 (s|ms|seconds)",
        ),
    ),
    (
        _DENIED,
        (
            "unauthori[sz]ed",
            "unauthenticated",
            "forbidden",
            "not (authori[sz]ed|authenticated|logged in|authed)",
            "authentication",
            "authori[sz]ation",
            "auth (error|failed|required)",
            "permissions?",
            "privileges?",
            "operation not permitted",
            "eacces",
            "eperm",
            "erofs",
            "noauth",
            "noperm",
            "wrongpass",
            "read[ -]?only",
            "(missing|insufficient|required) scopes?",
            "must be (the )?(owner|superuser|root|admin)",
            "are you root",
            "(locate|load|find) credentials",
            "login (failed|required)",
            "could not read (username|password)",
            "signature (verification|does not match|mismatch)",
            "invalid signature",
            "(requires|needs) approval",
            "certificate verif\\w+",
            "self[ -]signed",
            "host key verification",
            "security (error|exception)",
            "(user|operator) (rejected|declined|denied|doesn't want)",
            "(allow|white|block|deny) ?list(ed)?",
            "(outside|not in) ~ (allowed|sandbox|workspace)",
            "import of ~ not allowed",
            "protected branch",
            "no password supplied",
            "password is required",
            "account ~ (suspended|disabled|inactive|locked)",
        ),
    ),
    (
        _UNAVAILABLE,
        (
            "(module not found|import|class not found|no class def found) (error|exception)",
            "cannot import",
            f"{_CANNOT} (find|load|locate|resolve) ~ {_PROGRAM}",
            f"no (such|suitable) {_PROGRAM}",
            f"{_CANNOT} (connect|reach|establish|resolve (host|hostname|address))",
            "can't locate x0 in",
            "connect(ion)? (error|exception|failed|failure|reset|closed|aborted|lost|terminated|is closed)",
            "(closed|lost) (the )?connection",
            "unreachable",
            "no route to host",
            "broken pipe",
            "hang up",
            "e(connreset|notfound|hostunreach|netunreach|pipe|ai again)",
            "getaddrinfo",
            "name resolution",
            "name or service not known",
            "(unknown|no such) host",
            "translate host name",
            "(server|remote) disconnected",
            "empty reply",
            "fetch failed",
            "network error",
            "bad gateway",
            "(service|server|temporarily) unavailable",
            "(is|are) (down|offline|not running)",
            "maintenance",
            "shutting down",
            "gone away",
            "unimplemented",
            "not implemented",
            "method not found",
            "no matching distribution",
            "satisfies the requirement",
            "spawn \\S+ enoent",
            "is not recognized as",
            "not a (valid tool|git command)",
            "cannot run program",
            "shared (object|libraries)",
            "(optional|missing) dependency",
            "not installed",
            "bad interpreter",
            "^(x0|sh|bash|dash|zsh): .*: not found",
            "^env: .*no such file",
            "circuit ~ open",
        ),
    ),
    # Code and queries are arguments, though a parser is what rejects them.
    (
        _ARGUMENTS,
        (
            "(sql|query|regex|regexp|regular expression|pattern|expression|selector|xpath|template|jsonpath) ~ (syntax|parse|parsing)",
            "(invalid|malformed|bad) (regex|regexp|regular expression|pattern|expression|selector|query|predicate)",
            "syntax error(:|,)? (at or )?near",
            "near x0: syntax",
            "syntax error at end",
            "invalid syntax",
            "compile error",
            "(indentation|tab|pattern|sympify) error",
            "url parse",
            "parse url",
            "(date ?time|date) parse",
        ),
    ),
    (
        _PARSE,
        (
            f"(invalid|malformed|bad|corrupt|corrupted|truncated|not|incomplete) (a |an |in )?(valid )?{_FORMAT}",
            f"{_FORMAT} ?(decode|decoding|parse|parser|parsing|syntax|read|stream|mapping|reader|load)",
            "(yaml|toml|csv|json) (error|exception)",
            "(in|of|as) json",
            "(decode|decoding|scanner|composer|constructor|unpickling|expat|unmarshal) (error|exception)",
            f"{_CANNOT} (decode|decoding|deserialize|unmarshal|decompress|identify image|tokenizing)",
            "codec can't decode",
            "not well-formed",
            "mismatched tag",
            "tag mismatch",
            "junk after",
            "extra data",
            "premature end",
            "expecting (value|property name|x0 delimiter)",
            "unterminated string starting",
            "incorrect (padding|header check)",
            "magic (number|bytes|header)",
            "corrupt(ed)?",
            "not a (database|zipfile)",
            "file format not recognized",
            "does not look like",
            "byte sequence",
            "invalid (utf-?8|load key)",
            "ran out of input",
            "no columns to parse",
            "(eof|end of \\w+) while parsing",
            "(parse|parsing|invalid|malformed|unparseable) (the )?(llm |model |tool |server )?(output|response|reply|document)",
        ),
    ),
    (
        _CONTEXT,
        (
            "no such",
            "not found",
            "(does not|doesn't|do not|did not) exist",
            "already",
            "e(noent|exist|isdir|notdir|notempty)",
            "(key|index|lookup|attribute|name|reference) error",
            "(file|key|object) exists",
            "is a directory",
            "not a directory",
            f"{_CANNOT} (find|locate|resolve|stat)",
            "not defined",
            "undefined (table|column|variable|function|name|reference)",
            "unknown (\\w+ )?(column|table|database|revision|resource|user|channel|key|id|object)",
            "duplicate (key|entry)",
            "(unique|foreign key) (constraint|violation)",
            "not enough (?:[^avp]\\w+)",
            "insufficient",
            "no (\\w+ ){1,2}(was |were )?(found|named|matches|matching)",
            "no rule to make",
            "did not match any",
            "not in (list|index|the)",
            "has no (attribute|column|member)",
            "not empty",
            "not a git repository",
            "properties of (undefined|null)",
            "null pointer",
            "conflict",
            "out of stock",
            "sold out",
            "not been read",
        ),
    ),
    (
        _ARGUMENTS,
        (
            f"{_ARG}",
            "validation",
            "bad request",
            "unprocessable",
            "(must|should) (be|have|not|contain|match|start|provide)",
            "(is|are) (a )?required",
            "required (property|field|key)",
            "field required",
            "out of (range|bounds)",
            "too (long|large|big|short|small|many values|few)",
            "(greater|less|longer|shorter) than",
            "not (a )?valid",
            "not one of",
            "not of type",
            "(wrong|incorrect) (number|type|format)",
            "(type|value|range|overflow|number format) (error|exception)",
            f"{_CANNOT} (convert|cast|coerce)",
            "not[ -]null",
            "check constraint",
            "(unknown|unrecognized) (\\w+ )?(format|type|operator|field)",
        ),
    ),
)

# Single words, which mislead too often to be heard before anything else.
_LOOSE: tuple[Rule, ...] = (
    (Category.WRONG_TOOL_CHOICE, ("(wrong|incorrect|inappropriate) tool",)),
    (
        Category.CASCADE_FAILURE,
        ("(previous|earlier|parent|upstream) (step|task) ~ failed", "dependency failed"),
    ),
    (
        _DENIED,
        ("denied", "blocked", "not permitted", "policy", "exit126", "(invalid|missing) token"),
    ),
    (
        _RATE,
        (
            "too many",
            "resource exhausted",
            "limit (exceeded|reached)",
            "(retry|try again) (after|later|in)",
            "busy",
        ),
    ),
    (_UNAVAILABLE, ("unavailable", "not registered", "http500", "internal server error")),
    (_ARGUMENTS, ("syntax error", "unterminated", "unmatched", "unbalanced", "unclosed")),
    (
        _PARSE,
        (
            "json",
            "yaml",
            "xml",
            "pars(e|er|ed|ing)",
            "decod(e|ed|ing)",
            "syntax",
            "unexpected (token|character|end|eof)",
            "truncated",
        ),
    ),
    (
        _ARGUMENTS,
        (
            "invalid",
            "missing",
            "malformed",
            "illegal",
            "unsupported",
            "not supported",
            "expected",
            "unknown [^e]\\w+",
            "unrecogni[sz]ed",
            "bad",
            "not allowed",
            "mismatch",
            "exceeds",
            "by zero",
        ),
    ),
    (_CONTEXT, ("not available",)),
    (
        Category.HALLUCINATION,
        ("incorrect", "wrong", "hallucinat\\w+", "fabricated", "factual(ly)?"),
    ),
)

RULES = (*_PLAIN, *_STATUSES, *_SPECIFIC, *_LOOSE)
