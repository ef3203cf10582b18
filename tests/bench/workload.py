"""Seeded native traces to time things on."""

from hashlib import sha256
from mmap import mmap
from random import Random

import msgspec

TOOLS = [
    "planner",
    "web_search",
    "get_user",
    "get_order",
    "list_orders",
    "read_file",
    "run_query",
    "send_email",
    "book_table",
    "refund",
    "check_stock",
    "formulate_response",
]
WORDS = [
    "the",
    "order",
    "customer",
    "flight",
    "total",
    "price",
    "account",
    "search",
    "result",
    "table",
    "booking",
    "payment",
    "address",
    "status",
    "pending",
    "shipped",
    "item",
    "user",
    "found",
    "returned",
    "with",
    "for",
    "and",
    "from",
    "today",
    "key",
    "token",
    "count",
]
ERRORS = (
    ("timeout", "ReadTimeout: HTTPSConnectionPool(host='api.example.com'): timed out after {n} ms"),
    ("error", "429 Too Many Requests: rate limit reached, request id req_{id}"),
    ("error", "TypeError: call() missing 1 required positional argument: 'order_id'"),
    ("error", "order {id} not found"),
    ("error", "JSONDecodeError: Expecting value: line 1 column {n} (char {n})"),
    ("error", "PermissionError: [Errno 13] Permission denied: '/data/{id}.csv'"),
)
START = 1_790_000_000


def traces(number, steps=(4, 12), chars=120, signatures=0, seed=0):
    """15% fail, each at one step. With `signatures`, all do, in that many different ways."""
    random = Random(seed)
    prose = " ".join(random.choices(WORDS, k=100_000))

    def text(length):
        start = random.randrange(len(prose) - length)
        return prose[start : start + length]

    def some_id(bits):
        return f"{random.getrandbits(bits):0{bits // 4}x}"

    for n in range(number):
        at, parent, made = START + n / 10, None, []
        for _ in range(random.randint(*steps)):
            step = {
                "step_id": some_id(64),
                "parent_id": parent,
                "tool_name": random.choice(TOOLS),
                "input_summary": text(chars),
                "output_summary": text(chars),
                "status": "success",
                "duration_ms": random.randint(20, 2000),
                "ts": round(at, 3),
            }
            made.append(step)
            at, parent = at + step["duration_ms"] / 1000, step["step_id"]
        failed = bool(signatures) or random.random() < 0.15
        if failed:
            status, error = random.choice(ERRORS)
            broken = {"error_detail": error.format(n=random.randint(1, 9000), id=some_id(48))}
            if signatures:
                broken = {"error_detail": _distinct_error(n % signatures), "tool_name": "run_query"}
            random.choice(made).update(broken, status=status)
        yield {
            "trace_id": some_id(128),
            "session_id": some_id(64),
            "goal": text(60),
            "success_score": 0.1 if failed else 0.9,
            "model_used": "model-a",
            "total_duration_ms": round(1000 * (at - START - n / 10)),
            "created_at": START + n / 10,
            "steps": made,
        }


def write(path, records):
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    return path


def renew_ids(path):
    """Give every trace in a file of `traces` another random id, in place."""
    start, length = len(b'{"trace_id":"'), 32
    with path.open("r+b") as file, mmap(file.fileno(), 0) as content:
        line = 0
        while line < len(content):
            at = slice(line + start, line + start + length)
            content[at] = sha256(content[at]).hexdigest()[:length].encode()
            line = content.find(b"\n", line) + 1


def _distinct_error(number):
    words = [WORDS[number // len(WORDS) ** place % len(WORDS)] for place in range(4)]
    return f"could not reconcile {' '.join(words)} today"
