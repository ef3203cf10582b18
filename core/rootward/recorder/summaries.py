"""Arguments and results as short text, in a time that does not grow with their size."""

from itertools import islice
from typing import Any

import msgspec

# More than the store keeps, so that it sees the whole of a secret that straddles its cut.
_CHARS = 1000
_VALUES = 48
_RECORD_MARKS = ("__dataclass_fields__", "__pydantic_fields__")
_SCALARS = (int, float, bool, type(None))


def summary(value: object) -> str:
    if isinstance(value, str):
        return _text(value)
    plain = abridged(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()[:_CHARS]


def abridged(value: object) -> Any:
    """A small copy in JSON's own types."""
    try:
        return _abridged(value, [_VALUES])
    except Exception as error:  # noqa: BLE001 - any object's repr may raise anything
        return f"<{type(value).__name__} that cannot be shown: {type(error).__name__}>"


def describe_error(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # noqa: BLE001 - so may its str; the type's name is what is left
        return type(error).__name__


def _abridged(value: Any, budget: list[int]) -> Any:
    """`budget` holds how many more values may be copied."""
    budget[0] -= 1
    if type(value) in _SCALARS:
        return value if type(value) is not int or value.bit_length() < 64 else str(value)[:_CHARS]
    if hasattr(value, "__dict__") and any(hasattr(type(value), mark) for mark in _RECORD_MARKS):
        value = _shown_fields(value)  # Its repr would spell out everything within.
    if isinstance(value, dict):
        items = islice(value.items(), _VALUES)
        return {_text(str(key)): _abridged(item, budget) for key, item in items if budget[0] > 0}
    if isinstance(value, list | tuple | set | frozenset):
        return [_abridged(item, budget) for item in islice(value, _VALUES) if budget[0] > 0]
    if isinstance(value, str):
        return _text(value)
    return _text(repr(value[:_CHARS] if isinstance(value, bytes | bytearray) else value))


def _text(text: str) -> str:
    """Cut, and with no half of a surrogate pair."""
    return text[:_CHARS].encode(errors="replace").decode()


def _shown_fields(record: Any) -> dict[str, Any]:
    """Those that its repr would show: `repr=False` is how a secret field is kept out of logs."""
    fields = getattr(record, "__dataclass_fields__", None) or type(record).__pydantic_fields__
    return {name: getattr(record, name) for name, field in fields.items() if field.repr}
