"""Carries finished traces to the store on a thread of its own."""

import threading
from collections.abc import Callable

from rootward.model.trace import Trace
from rootward.recorder.warning import OUTAGE, warn_once

MOST_WAITING_STEPS = 250_000
_BATCH_TRACES = 2000
_LINGER_SECONDS = 0.1
_RETRY_SECONDS = 2.0


class Sender:
    def __init__(self, store: Callable[[list[Trace]], None]) -> None:
        self._store = store
        self._waiting: list[Trace] = []
        self._waiting_steps = 0
        self._sent = self._failures = 0
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._stopped = False
        self.writing = threading.Lock()
        """Held while the database is open, which it must not be across a fork."""
        threading.Thread(target=self._run, name="rootward-sender", daemon=True).start()

    def send(self, trace: Trace) -> None:
        with self._changed:
            if self._waiting_steps >= MOST_WAITING_STEPS:
                warn_once(OUTAGE, "traces come faster than they are stored; some are dropped")
                return
            self._waiting.append(trace)
            self._waiting_steps += 1 + len(trace.steps)
            if len(self._waiting) == 1:
                self._changed.notify_all()

    def flush(self, patience: float) -> bool:
        """Wait for what has been sent so far, unless storing fails or stalls for `patience` s."""
        with self._changed:
            goal, failures = self._sent + len(self._waiting), self._failures
            while self._sent < goal and self._failures == failures:
                self._hurry.set()
                if not self._changed.wait(patience):
                    warn_once(OUTAGE, f"gave up waiting to store {goal - self._sent} traces")
                    break
            return self._sent >= goal

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _run(self) -> None:
        while self._await_traces():
            if len(self._waiting) < _BATCH_TRACES:
                self._hurry.wait(_LINGER_SECONDS)
            batch = self._waiting[:_BATCH_TRACES]
            try:
                with self.writing:
                    self._store(batch)
            except Exception as error:  # noqa: BLE001 - the thread must outlive any failure
                warn_once(OUTAGE, f"traces are not being stored, and wait in memory: {error}")
                self._finished([])
                self._hurry.wait(_RETRY_SECONDS)
            else:
                self._finished(batch)

    def _await_traces(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stopped)
            return not self._stopped

    def _finished(self, stored: list[Trace]) -> None:
        with self._changed:
            del self._waiting[: len(stored)]
            self._waiting_steps -= sum(1 + len(trace.steps) for trace in stored)
            self._sent += len(stored)
            self._failures += not stored
            self._hurry.clear()
            self._changed.notify_all()
