"""How a run's verdict reaches the proposals. Called from the run's own process."""

import time
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from rootward.config import ConfigFile, load_config
from rootward.errors import ConflictError, NotFoundError
from rootward.home import Home
from rootward.insight import findings
from rootward.model.proposal import OptimizationType, Proof, Proposal, ProposalStatus
from rootward.proposals import patches
from rootward.proposals.lifecycle import Lifecycle
from rootward.store import Store
from rootward.store.proposals import Entry, Ledger

# The level of the gate's interval.
_CONFIDENCE = 0.9


class Texts(NamedTuple):
    """A file, whole, without a patch and with it."""

    path: Path
    before: str
    after: str


def record_pass(
    home: Home, proof: Proof, change: Texts, gain: float, finding_id: str | None = None
) -> str:
    """Make a proposal of an evolved text, once for each run."""
    store, lifecycle = _open(home)
    file, before, after = change
    run = f"run {proof.run_id}"
    targets = load_config(home.config).targets
    named = [name for name, written in targets.items() if home.resolve(written) == file]
    entry = Entry(
        Proposal(
            proposal_id=sha256(proof.run_id.encode()).hexdigest()[:12],
            finding_id=finding_id or "",
            optimization_type=OptimizationType.PROMPT_PATCH,
            target=named[0] if named else file.name,
            title=f"{file.name}: evolved text, {100 * gain:+.0f} points on the holdout",
            description=proof.summary,
            path=str(file),
            patch_before=before,
            patch_after=after,
            estimated_impact=round(max(0.0, gain), 4),
            confidence=_CONFIDENCE,
            created_at=time.time(),
            written_by=run,
            proof=proof,
        )
    )
    proposal_id = entry.proposal.proposal_id
    with lifecycle.locked():
        if all(each.proposal.proposal_id != proposal_id for each in store.proposals.entries()):
            lifecycle.record(_with_evidence(store, entry), "propose", run, proof.summary)
    return proposal_id


def record_proof(home: Home, proposal_id: str, proof: Proof, proven_text: str) -> None:
    """The verdict holds only if applying the proposal would still give the text that was tried."""
    store, lifecycle = _open(home)
    with lifecycle.locked():
        entry = store.proposals.get(proposal_id)
        try:
            current = _texts(lifecycle, entry).after == proven_text
        except ConflictError:
            current = False
        stale = "" if current else " The patch or its file has changed since, so this is void."
        entry = entry.changed(proof=proof) if current else entry
        lifecycle.record(entry, "prove", f"run {proof.run_id}", proof.summary + stale)


def texts_to_prove(home: Home, proposal_id: str) -> Texts:
    store, lifecycle = _open(home)
    return _texts(lifecycle, store.proposals.get(proposal_id))


def _texts(lifecycle: Lifecycle, entry: Entry) -> Texts:
    proposal = entry.proposal
    if not proposal.optimization_type.is_text:
        raise ConflictError(
            f"{proposal.proposal_id} changes a tool's settings, and the gate judges only text."
        )
    now, changed = lifecycle.contents(entry)
    before, after = (changed, now) if proposal.status is ProposalStatus.APPLIED else (now, changed)
    return Texts(Path(proposal.path), patches.as_text(before), patches.as_text(after))


def _open(home: Home) -> tuple[Store, Lifecycle]:
    home.create()
    store = Store(home.database)
    return store, Lifecycle(home, store, ConfigFile(home.config), time.time)


def _with_evidence(store: Store, entry: Entry) -> Entry:
    span = store.counts.span()
    try:
        finding = findings.find(store, entry.proposal.finding_id, span)
    except NotFoundError:
        return entry  # The run began from no finding, or from one whose traces have expired.
    entry = entry.changed(
        failure_category=finding.failure_category,
        tool_name=finding.tool_name,
        evidence_trace_ids=finding.trace_ids,
    )
    return Entry(entry.proposal, Ledger.of(finding, span))
