"""Every route of the REST API. The server and the client are both driven by this table.

A route's arguments and answer are those of the `Backend` method that it names. An argument goes in
the path if the path names it, else in the query of a GET or the JSON body of a POST. An argument
that is a record is spread into its fields.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter, Signature, signature
from typing import Any, Literal

from msgspec import NODEFAULT, Struct, defstruct

from rootward.backend import Backend, first_traces

PREFIX = "/api/v1/evolution"


@dataclass(frozen=True)
class Route:
    verb: Literal["GET", "POST"]
    path: str
    method: Callable[..., Any]
    key: str | None = None
    """The answer goes into an object under this key, as it is not an object itself."""
    for_agents: bool = False

    @property
    def name(self) -> str:
        return self.method.__name__

    @cached_property
    def signature(self) -> Signature:
        """The method's, without `self`."""
        whole = signature(self.method)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def record(self) -> Parameter | None:
        """The parameter that holds all the others, where there is one."""
        parameters = self.signature.parameters.values()
        return next(
            (each for each in parameters if isinstance(each.annotation, type(Struct))), None
        )

    @cached_property
    def arguments_type(self) -> Any:
        if self.record:
            return self.record.annotation
        fields = [
            (each.name, each.annotation, NODEFAULT if each.default is each.empty else each.default)
            for each in self.signature.parameters.values()
        ]
        return defstruct(self.name, fields)

    @cached_property
    def answer_type(self) -> Any:
        answer = self.signature.return_annotation
        return defstruct(self.name, [(self.key, answer)]) if self.key else answer


# Its body is traces in any native form, not arguments.
INGEST = Route("POST", "/traces", Backend.ingest, for_agents=True)

ROUTES = (
    Route("POST", "/traces/{trace_id}/score", Backend.score, "result", for_agents=True),
    Route("GET", "/overlay", Backend.overlay, for_agents=True),
    Route("GET", "/pulse", Backend.pulse),
    Route("GET", "/status", Backend.status),
    Route("GET", "/overview", Backend.overview),
    Route("GET", "/traces", first_traces, "traces"),
    Route("GET", "/search", Backend.traces),
    Route("GET", "/traces/{trace_id}", Backend.trace),
    Route("GET", "/traces/{trace_id}/diagnosis", Backend.diagnosis),
    Route("GET", "/findings", Backend.findings, "findings"),
    Route("GET", "/finding-count", Backend.finding_count, "count"),
    Route("GET", "/findings/{finding_id}", Backend.finding),
    Route("POST", "/findings/{finding_id}/cases", Backend.draft_cases, "path"),
    Route("POST", "/run", Backend.cycle),
    Route("GET", "/history", Backend.history),
    Route("GET", "/proposals", Backend.proposals, "proposals"),
    Route("GET", "/proposals/{proposal_id}", Backend.proposal),
    Route("GET", "/proposals/{proposal_id}/refusal", Backend.refusal, "refusal"),
    Route("POST", "/proposals/{proposal_id}/apply", Backend.apply),
    Route("POST", "/proposals/{proposal_id}/reject", Backend.reject),
    Route("POST", "/proposals/{proposal_id}/rollback", Backend.rollback),
    Route("POST", "/proposals/{proposal_id}/keep", Backend.keep),
    Route("POST", "/proposals/{proposal_id}/edit", Backend.edit),
    Route("GET", "/run-choices", Backend.run_choices),
    Route("POST", "/run-estimate", Backend.estimate_run),
    Route("POST", "/runs", Backend.start_run),
    Route("GET", "/runs", Backend.runs, "runs"),
    Route("GET", "/runs/{run_id}", Backend.run),
    Route("POST", "/runs/{run_id}/answer", Backend.answer_run),
    Route("POST", "/runs/{run_id}/cancel", Backend.cancel_run),
    Route("POST", "/runs/{run_id}/resume", Backend.resume_run),
)
