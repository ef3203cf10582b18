"""Carries traces from files into a backend, in batches of bounded size."""

import time
from collections.abc import Callable, Iterable

from rootward.backend import Backend
from rootward.errors import UnavailableError
from rootward.model.report import ImportSummary, Receipt
from rootward.model.trace import FAILED_STATUSES, Skipped, Trace

# A batch goes out at whichever comes first. Each step is charged for its objects as well.
_BATCH_CHARS = 24_000_000
_STEP_CHARS = 400
_BATCH_SECONDS = 1.0


class Importer:
    def __init__(
        self,
        backend: Backend,
        on_skip: Callable[[Skipped], None],
        on_batch: Callable[[ImportSummary], None],
        on_outage: Callable[[UnavailableError], None] | None = None,
    ) -> None:
        """With `on_outage`, a batch that cannot be stored is tried again each time that returns."""
        self.summary = ImportSummary()
        """What has been committed so far, which still holds if the import is interrupted."""
        self._backend, self._on_skip, self._on_batch = backend, on_skip, on_batch
        self._on_outage = on_outage
        self._batch: list[Trace] = []
        self._chars = 0
        self._sent_at = time.monotonic()
        self._seen = bytearray()  # A bit for each position, as a trace may come in many parts.

    def run(self, records: Iterable[Trace | Skipped | None]) -> ImportSummary:
        """None among the records means that the input has gone quiet for now."""
        try:
            for record in records:
                if isinstance(record, Trace):
                    self._add(record)
                elif record is None:
                    self._send()
                else:
                    self._skip(record)
        finally:
            self._send()  # What was read before an error or an interrupt is kept.
        return self.summary

    def _add(self, trace: Trace) -> None:
        self._batch.append(trace)
        self._chars += _STEP_CHARS * (1 + len(trace.steps)) + len(trace.goal)
        self._chars += sum(
            [
                len(s.input_summary) + len(s.output_summary) + len(s.error_detail)
                for s in trace.steps
            ]
        )
        if self._chars > _BATCH_CHARS or time.monotonic() - self._sent_at > _BATCH_SECONDS:
            self._send()

    def _skip(self, skipped: Skipped) -> None:
        self.summary.skipped += 1
        self._on_skip(skipped)

    def _send(self) -> None:
        batch, self._batch, self._chars = self._batch, [], 0
        if not batch:
            return
        receipt = self._ingest(batch)
        self._sent_at = time.monotonic()
        calls: list[str] = [
            step.status for trace in batch for step in trace.steps if step.kind == "tool"
        ]
        self.summary.traces += self._count_unseen(receipt.positions)
        self.summary.new_traces += receipt.new_traces
        self.summary.steps += sum([len(trace.steps) for trace in batch])
        self.summary.tool_calls += len(calls)
        self.summary.failed_tool_calls += sum(map(calls.count, FAILED_STATUSES))
        for skipped in receipt.skipped:
            self._skip(skipped)
        self._on_batch(self.summary)

    def _ingest(self, batch: list[Trace]) -> Receipt:
        while True:
            try:
                return self._backend.ingest(batch)
            except UnavailableError as error:
                if self._on_outage is None:
                    raise
                self._on_outage(error)

    def _count_unseen(self, positions: list[int]) -> int:
        self._seen += bytes(max(0, max(positions, default=0) // 8 + 1 - len(self._seen)))
        unseen = 0
        for position in positions:
            byte, bit = position >> 3, 1 << (position & 7)
            unseen += not self._seen[byte] & bit
            self._seen[byte] |= bit
        return unseen
