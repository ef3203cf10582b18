"""Recent results of one idempotent tool."""

import pickle
import threading
from collections.abc import Hashable
from copy import deepcopy
from typing import Any

MISS = object()
_MOST_RESULTS = 1024
# What deepcopy and pickle raise for a generator, a socket or a lock.
_UNCOPYABLE = (TypeError, AttributeError, RecursionError, pickle.PicklingError)


class ResultCache:
    """Results go in and out as copies, so that a caller who changes one spoils no other."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[float, Any]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable | None, stored_since: float) -> Any:
        stored_at, result = self._results.get(key, (None, None))
        return MISS if stored_at is None or stored_at < stored_since else deepcopy(result)

    def put(self, key: Hashable, result: Any, now: float) -> None:
        try:
            copy = deepcopy(result)
        except _UNCOPYABLE:
            return  # It cannot be handed out twice, so the tool runs each time.
        with self._lock:
            self._results.pop(key, None)
            self._results[key] = now, copy
            if len(self._results) > _MOST_RESULTS:
                del self._results[next(iter(self._results))]


def key_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hashable | None:
    """Equal only for equal calls. None where an argument cannot be told from another."""
    try:
        return tuple(
            (name, _exact(value)) for name, value in (*enumerate(args), *sorted(kwargs.items()))
        )
    except _UNCOPYABLE:
        return None


def _exact(value: Any) -> object:
    hashable = isinstance(value, Hashable) and not isinstance(value, tuple)
    return (type(value), value) if hashable else pickle.dumps(value)
