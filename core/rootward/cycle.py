"""One turn of the loop: check the watch, analyse what is new, propose, and perhaps apply."""

import time
from dataclasses import dataclass
from hashlib import sha256

from msgspec.structs import replace

from rootward.config import Config
from rootward.diagnosis.attribution import Diagnoser
from rootward.errors import ConflictError, RootwardError
from rootward.home import Home
from rootward.insight import findings, patterns
from rootward.insight.health import DAY
from rootward.model.proposal import ProposalStatus
from rootward.model.report import Cycle
from rootward.proposals.lifecycle import Lifecycle
from rootward.proposals.patches import is_configured
from rootward.proposals.proposer import Proposer
from rootward.proposals.watch import Watcher
from rootward.store import Store
from rootward.store.counts import Span
from rootward.store.proposals import Entry

MIN_CONFIDENCE = 0.6


@dataclass(frozen=True)
class CycleRunner:
    home: Home
    store: Store
    config: Config
    diagnoser: Diagnoser
    lifecycle: Lifecycle
    watcher: Watcher
    now: float

    def run(self) -> Cycle:
        with self.home.lock("cycle"):
            return self._run()

    def run_if_due(self) -> Cycle | None:
        if not self._is_due():
            return None
        with self.home.lock("cycle"):  # Another scheduler may have been first.
            return self._run() if self._is_due() else None

    def _is_due(self) -> bool:
        settings, last = self.config.gepa, self.store.journal.cycles(limit=1)
        waited = self.now - last[0].started_at if last else float("inf")
        return settings.enabled and waited >= 3600 * settings.evolution_interval_hours

    def _run(self) -> Cycle:
        started = time.perf_counter()
        rollbacks = self.watcher.check()
        expired = self.store.writer.delete_old_traces(
            self.now - DAY * self.config.gepa.retention_days
        )
        new = self.store.unanalysed()
        count, needed = (
            self.store.counts.traces(new).traces,
            self.config.gepa.min_traces_for_proposal,
        )
        name = f"{self.now} {self.store.db.get('revision')}"
        cycle = Cycle(
            sha256(name.encode()).hexdigest()[:12],
            auto_rollbacks=rollbacks,
            started_at=self.now,
            traces_expired=expired,
        )
        if count < needed:
            cycle = replace(cycle, skipped=f"{count} new traces, and a cycle needs {needed}")
        else:
            cycle = self._analyse(replace(cycle, traces_analyzed=count), new)
        cycle = replace(cycle, duration_ms=round(1000 * (time.perf_counter() - started)))
        self.store.journal.record_cycle(cycle, analysed_up_to=new.stop - 1)
        return cycle

    def _analyse(self, cycle: Cycle, new: Span) -> Cycle:
        self.store.writer.diagnose_again(self.diagnoser)
        patterns.refresh(self.store, self.now)
        # Looking back a day as well catches traces whose failing part came after the last cycle.
        recent = Span(min(new.start, self.store.counts.span(self.now - DAY).start), new.stop)
        proposer = Proposer(self.home, self.store, self.config, self.diagnoser, self.now)
        entries = self._written_by_model(proposer.propose(recent))
        with self.lifecycle.locked(), self.store.db.transaction():
            # A stale proposal that was drafted again may have been applied or rejected meanwhile.
            stored = [entry.proposal for entry in self.store.proposals.entries()]
            decided = {p.proposal_id for p in stored if p.status is not ProposalStatus.PROPOSED}
            entries = [entry for entry in entries if entry.proposal.proposal_id not in decided]
            for entry in entries:
                self.lifecycle.record(
                    entry, "propose", f"cycle {cycle.cycle_id}", entry.proposal.title
                )
        return replace(
            cycle,
            findings_count=findings.count(self.store, new),
            proposals_generated=len(entries),
            proposal_applied=self._auto_apply() if self.config.gepa.auto_apply else None,
        )

    def _written_by_model(self, entries: list[Entry]) -> list[Entry]:
        model = self.config.models.for_role("reflection")
        if model is None or not self.config.models.configured:
            return entries
        from rootward.evolution.patch_writer import write_patch

        written, failure = [], None
        for entry in entries:
            proposal = entry.proposal
            if proposal.optimization_type.is_text and not failure:
                try:
                    text = write_patch(
                        self.config.models, proposal.description, proposal.patch_after
                    )
                    entry = entry.changed(patch_after=text, written_by=f"model {model.model}")
                except RootwardError as error:
                    failure = error  # A model that is down is not waited for again.
            if proposal.optimization_type.is_text and failure:
                entry = entry.changed(written_by=f"template, as the model failed: {failure}")
            written.append(entry)
        return written

    def _auto_apply(self) -> str | None:
        pending = filter(_safe_unattended, self.store.proposals.entries(ProposalStatus.PROPOSED))
        proposals = [
            e.proposal for e in pending if is_configured(self.home, self.config, e.proposal)
        ]
        for best in sorted(proposals, key=lambda p: (-p.estimated_impact, -p.confidence)):
            why = f"confidence {best.confidence:.2f}"
            try:
                return self.lifecycle.apply(best.proposal_id, "auto_apply", why).proposal_id
            except ConflictError:
                continue  # No free slot, or its file has moved on. It waits for the operator.
        return None


def _safe_unattended(entry: Entry) -> bool:
    """Text comes from traces or a model, so it must pass the gate's strictest rule."""
    proposal, proof = entry.proposal, entry.proposal.proof
    proven = proof is not None and proof.strict
    return (
        proposal.confidence >= MIN_CONFIDENCE
        and proposal.estimated_impact > 0
        and not entry.ledger.from_pattern
        and (proven or not proposal.optimization_type.is_text)
    )
