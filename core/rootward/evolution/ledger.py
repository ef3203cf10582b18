"""Everything a run has paid for: counted against its caps, logged, and never bought twice."""

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rootward.model.run import Caps, Spend

T = TypeVar("T")


class RunStopped(BaseException):
    """Ends the run. GEPA turns any `Exception` into a score of 0 and carries on."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class CallError(Exception):
    """A model or the check command gave nothing usable."""


@dataclass
class Receipt:
    tokens: int = 0
    cost: float | None = None
    outcome: str = "ok"


class _Charge(Struct, tag=True, omit_defaults=True):
    calls: int = 0
    tokens: int = 0
    cost: float | None = None


class _Result(Struct, tag=True):
    key: str
    value: Any


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


class Ledger:
    """Backed by a journal. The search is seeded, so a resumed run replays from it for free."""

    def __init__(self, journal: Path, caps: Caps, log: Callable[[str], None]) -> None:
        self.spend = Spend()
        self.log = log
        self._journal, self._caps = journal, caps
        self._results: dict[str, Any] = {}
        self._failures: dict[str, CallError] = {}
        self._key_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.RLock()
        self._stopped: RunStopped | None = None
        self._replay()

    def once(self, key: str, shape: type[T], buy: Callable[[], T]) -> T:
        """Buy a result, unless it was bought before. A failure is tried again only on resume."""
        with self._lock:
            key_lock = self._key_locks[key]
        with key_lock:
            if key in self._failures:
                raise self._failures[key]
            if key in self._results:
                self._count(reused=self.spend.reused + 1)
            else:
                try:
                    self._record(_Result(key, msgspec.to_builtins(buy())))
                except CallError as error:
                    self._failures[key] = error
                    raise
            return msgspec.convert(self._results[key], shape)

    @contextmanager
    def call(self, label: str) -> Iterator[Receipt]:
        """Around each model call or check. It is charged first, in case the process is killed."""
        with self._lock:
            self._require_allowance()
            self._record(_Charge(calls=1))
            number = self.spend.calls
        receipt, began = Receipt(), time.monotonic()
        try:
            yield receipt
        except Exception as error:
            receipt.outcome = f"failed: {error}"
            raise
        finally:
            self._record(_Charge(tokens=receipt.tokens, cost=receipt.cost))
            took = time.monotonic() - began
            self.log(f"call {number} {label} {took:.3f}s {receipt.tokens} tokens {receipt.outcome}")

    def count_unscored(self) -> None:
        with self._lock:
            self._count(unscored=self.spend.unscored + 1)

    def stop(self, reason: str, message: str) -> NoReturn:
        """End the run in this thread now, and in the others at their next call."""
        self._stopped = self._stopped or RunStopped(reason, message)
        raise self._stopped

    def _require_allowance(self) -> None:
        if self._stopped:
            raise self._stopped
        if self.spend.calls >= self._caps.calls:
            self.stop("call_cap", f"Stopped at the cap of {self._caps.calls:,} calls.")
        if (self.spend.cost or 0) >= self._caps.cost:
            self.stop("cost_cap", f"Stopped at the cost cap of ${self._caps.cost:g}.")

    def _count(self, **totals: Any) -> None:
        with self._lock:
            self.spend = replace(self.spend, **totals)

    def _record(self, entry: _Charge | _Result) -> None:
        with self._lock, self._journal.open("ab") as journal:
            journal.write(msgspec.json.encode(entry) + b"\n")
            self._apply(entry)

    def _apply(self, entry: _Charge | _Result) -> None:
        if isinstance(entry, _Result):
            self._results[entry.key] = entry.value
            return
        self._count(calls=self.spend.calls + entry.calls, tokens=self.spend.tokens + entry.tokens)
        if entry.cost is not None:
            self._count(cost=(self.spend.cost or 0) + entry.cost)

    def _replay(self) -> None:
        with self._journal.open("a+b") as journal:
            journal.seek(0)
            content = journal.read()
            whole_lines = content[: content.rfind(b"\n") + 1]  # A kill may have torn the last.
            journal.truncate(len(whole_lines))
        for entry in msgspec.json.Decoder(_Charge | _Result).decode_lines(whole_lines):
            self._apply(entry)
