"""What every front end may ask. The Engine answers from a home, the client from a server."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol, cast

from msgspec.structs import replace

from rootward.errors import ConflictError
from rootward.model.diagnosis import Diagnosis
from rootward.model.finding import Finding
from rootward.model.proposal import Action, Proposal, ProposalStatus
from rootward.model.report import (
    Cycle,
    History,
    Overlay,
    Overview,
    Pulse,
    Receipt,
    Status,
    TracePage,
    TraceQuery,
    TraceRow,
)
from rootward.model.run import Estimate, Run
from rootward.model.run_settings import RunChoices, RunRequest
from rootward.model.trace import Trace


class Backend(Protocol):
    """Any method may block, may be called from any thread, and fails only with a RootwardError.

    `since_hours` counts back from now by arrival, and None is the whole store. A proposal or a run
    may be named by a unique prefix of its id.
    """

    def ingest(self, traces: Sequence[Trace]) -> Receipt:
        """Mask, merge, diagnose and commit traces, then check the watch."""

    def score(self, trace_id: str, score: float) -> None:
        """Give a stored trace its score, in place of any earlier or inferred outcome."""

    def overlay(self) -> Overlay: ...

    def pulse(self) -> Pulse: ...

    def status(self) -> Status: ...

    def overview(self, since_hours: float | None = None) -> Overview: ...

    def traces(self, query: TraceQuery) -> TracePage: ...

    def trace(self, trace_id: str) -> Trace: ...

    def diagnosis(self, trace_id: str) -> Diagnosis: ...

    def findings(
        self, since_hours: float | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Finding]:
        """By priority, highest first."""

    def finding_count(self, since_hours: float | None = None) -> int: ...

    def finding(self, finding_id: str) -> Finding: ...

    def proposals(
        self, status: ProposalStatus | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Proposal]:
        """Newest first."""

    def proposal(self, proposal_id: str) -> Proposal: ...

    def history(self, limit: int = 100, offset: int = 0) -> History:
        """Newest first."""

    def refusal(self, proposal_id: str, action: Action) -> str | None:
        """Why the action is not possible now, or None if it is."""

    def cycle(self) -> Cycle: ...

    def apply(self, proposal_id: str, reason: str = "", who: str = "") -> Proposal:
        """`who`, here and below, is for the audit log. It defaults to the login name."""

    def reject(self, proposal_id: str, reason: str = "", who: str = "") -> Proposal: ...

    def rollback(self, proposal_id: str, reason: str = "", who: str = "") -> Proposal: ...

    def keep(self, proposal_id: str, reason: str = "", who: str = "") -> Proposal: ...

    def edit(self, proposal_id: str, patch_after: str, who: str = "") -> Proposal: ...

    def tick(self) -> None:
        """Do what is due: check the watch and run a pending `on_change`. Call it now and then."""

    def run_choices(self) -> RunChoices: ...

    def estimate_run(self, request: RunRequest) -> Estimate: ...

    def start_run(self, request: RunRequest) -> Run: ...

    def runs(self, limit: int | None = None, offset: int = 0) -> list[Run]:
        """Newest first."""

    def run(self, run_id: str) -> Run: ...

    def answer_run(self, run_id: str, proceed: bool) -> Run: ...

    def cancel_run(self, run_id: str) -> Run: ...

    def resume_run(self, run_id: str) -> Run: ...

    def draft_cases(self, finding_id: str) -> str:
        """Write cases from the finding's traces for the user to complete, and return the path."""

    def close(self) -> None: ...


def search(backend: Backend, query: TraceQuery) -> Iterator[TracePage]:
    """Page after page, to the end of the store."""
    while True:
        page = backend.traces(query)
        yield page
        if page.next is None:
            return
        query = replace(query, **{"after" if query.oldest_first else "before": page.next})


def first_traces(backend: Backend, query: TraceQuery) -> list[TraceRow]:
    """As many as the query's limit, however many pages that takes."""
    found = (trace for page in search(backend, query) for trace in page.traces)
    return list(islice(found, query.limit))


READ_ONLY = "Rootward was started with --read-only, so it changes nothing."
_QUESTIONS = frozenset(
    {
        *("overlay", "pulse", "status", "overview", "traces", "trace", "diagnosis", "findings"),
        *("finding", "proposals", "proposal", "history", "run_choices", "estimate_run", "runs"),
        *("run", "finding_count", "close"),
    }
)


class _ReadOnly:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def tick(self) -> None:
        """What is due is left to a process that may act."""

    def refusal(self, proposal_id: str, action: Action) -> str:
        return READ_ONLY

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name) if name in _QUESTIONS else _refuse


def _refuse(*args: object, **kwargs: object) -> None:
    raise ConflictError(READ_ONLY)


def read_only(backend: Backend) -> Backend:
    """The same backend, refusing all that is not known to be a mere question."""
    return cast(Backend, _ReadOnly(backend))
