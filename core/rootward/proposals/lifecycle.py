"""Apply, reject, roll back, keep and edit. Each is atomic, audited and safe against a kill."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rootward.config import ConfigFile
from rootward.errors import ConflictError, InputError, RootwardError
from rootward.home import Home, read_if_present, remove_drafts, write_atomically
from rootward.model.proposal import Action, AuditEntry, Proposal, ProposalStatus, Reload
from rootward.proposals import patches, settings_file, verdicts
from rootward.store import Store
from rootward.store.journal import Intent
from rootward.store.proposals import Entry

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PROPOSED, _APPLIED = ProposalStatus.PROPOSED, ProposalStatus.APPLIED
_ALLOWED_FROM: dict[Action, tuple[ProposalStatus, ...]] = {
    "apply": (_PROPOSED,),
    "edit": (_PROPOSED,),
    "reject": (_PROPOSED, _APPLIED),
    "rollback": (_APPLIED,),
    "keep": (_APPLIED,),
}


class Lifecycle:
    def __init__(
        self, home: Home, store: Store, config: ConfigFile, clock: Callable[[], float]
    ) -> None:
        self._home, self._store, self._config, self._clock = home, store, config, clock

    def check(self, action: Action, proposal_id: str) -> Entry:
        """The proposal, if the action is possible now. Otherwise an error that says why not."""
        entry = self._store.proposals.get(proposal_id)
        proposal = entry.proposal
        if proposal.status not in _ALLOWED_FROM[action] or (
            action == "keep" and not proposal.active
        ):
            state = "not applied" if proposal.status is _PROPOSED else f"already {proposal.stage}"
            state = state.replace("watching", "applied")
            raise ConflictError(f"Cannot {_verb(action)} {proposal.proposal_id}: it is {state}.")
        if action == "apply":
            self._require_free_slot(proposal)
        if action == "apply" or (action != "keep" and proposal.status is _APPLIED):
            self.contents(entry)
        return entry

    def apply(self, proposal_id: str, who: str, why: str) -> Proposal:
        with self.locked():
            entry = self.check("apply", proposal_id)
            before, after = self.contents(entry)
            now = self._clock()
            baseline = verdicts.baseline(self._store, now)
            entry = entry.noted(
                bytes_before=before,
                bytes_after=after,
                baseline=baseline,
                in_overlay=patches.is_overlay(self._home, entry.proposal),
            )
            entry = self._decided(entry, status=_APPLIED, applied_at=now)
            entry = verdicts.judged(entry, self._store, self._config.current.gepa, now)
            return self._change_file(entry, after, self._audit(entry, "apply", who, why))

    def rollback(self, proposal_id: str, who: str, why: str) -> Proposal:
        with self.locked():
            entry = self.check("rollback", proposal_id)
            return self._undo(entry, ProposalStatus.ROLLED_BACK, who, why)

    def reject(self, proposal_id: str, who: str, why: str) -> Proposal:
        with self.locked():
            entry = self.check("reject", proposal_id)
            if entry.proposal.status is _APPLIED:
                return self._undo(entry, ProposalStatus.REJECTED, who, why)
            entry = self._decided(entry, status=ProposalStatus.REJECTED, reason=why)
            return self.record(entry, "reject", who, why)

    def keep(self, proposal_id: str, who: str, why: str) -> Proposal:
        with self.locked():
            entry = self.check("keep", proposal_id)
            assert entry.proposal.watch, "every applied proposal has a watch"
            watch = replace(entry.proposal.watch, verdict="keep", reason=why or f"kept by {who}")
            return self.record(entry.changed(watch=watch), "keep", who, why)

    def edit(self, proposal_id: str, patch_after: str, who: str) -> Proposal:
        with self.locked():
            entry = self.check("edit", proposal_id)
            if not patch_after.strip():
                raise InputError("The patch is empty. Reject the proposal instead.")
            before = entry.proposal.patch_before
            if not entry.proposal.optimization_type.is_text:
                current = patches.as_text(read_if_present(self._home.tools))
                values = settings_file.present_values(current, settings_file.parse(patch_after))
                before = settings_file.render(values)
            entry = entry.changed(
                patch_before=before,
                patch_after=patch_after,
                written_by=f"edited by {who}",
                proof=None,
            )
            return self.record(entry, "edit", who, "")

    def record(self, entry: Entry, action: str, who: str, why: str) -> Proposal:
        """Save a proposal together with the audit entry that explains it."""
        with self._store.db.transaction():
            self._store.proposals.save(entry)
            self._store.journal.log(self._audit(entry, action, who, why))
        return entry.proposal

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to read a proposal and write it back."""
        with self._lock:
            self._settle()
            yield

    def recover(self) -> None:
        """Make the records agree with the file, if a process died between writing the two."""
        if self._store.journal.intent():
            with self._lock:
                self._settle()

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return self._home.lock("proposals")

    def _require_free_slot(self, proposal: Proposal) -> None:
        applied = self._store.proposals.entries(_APPLIED)
        active = [entry.proposal.proposal_id for entry in applied if entry.proposal.active]
        if len(active) >= (most := self._config.current.gepa.max_active_optimizations):
            raise ConflictError(
                f"Cannot apply {proposal.proposal_id} while {', '.join(active)} is being watched"
                f" (max_active_optimizations is {most}). Wait for the verdict, or keep or roll"
                " that back."
            )

    def contents(self, entry: Entry) -> tuple[bytes | None, bytes | None]:
        """The file now, and once the proposal is applied or, if it is applied, undone."""
        proposal = entry.proposal
        undo = proposal.status is _APPLIED
        try:
            now = patches.read_for_change(self._home, proposal)
            return now, patches.unpatched(entry, now) if undo else patches.patched(proposal, now)
        except (RootwardError, OSError) as error:
            raise ConflictError(
                f"Cannot {'roll back' if undo else 'apply'} {proposal.proposal_id} in"
                f" {proposal.path}: {error}. The file is untouched."
            ) from error

    def _undo(self, entry: Entry, status: ProposalStatus, who: str, why: str) -> Proposal:
        _, restored = self.contents(entry)
        entry = self._decided(entry, status=status, reason=why)
        action = "rollback" if status is ProposalStatus.ROLLED_BACK else "reject"
        return self._change_file(entry, restored, self._audit(entry, action, who, why))

    def _decided(self, entry: Entry, **changes: Any) -> Entry:
        return entry.changed(**changes).noted(decided_position=self._store.counts.newest())

    def _change_file(self, entry: Entry, content: bytes | None, audit: AuditEntry) -> Proposal:
        entry = entry.changed(
            on_change=Reload("pending") if self._config.current.on_change else None
        )
        path = Path(entry.proposal.path)
        self._store.journal.set_intent(Intent(entry, audit, content))
        try:
            if content is None:
                path.resolve().unlink(missing_ok=True)
            else:
                self._home.create()
                write_atomically(path, content)
        except OSError as error:
            raise RootwardError(f"Could not write {path}: {error}. It is untouched.") from error
        finally:
            self._settle()
        return entry.proposal

    def _settle(self) -> None:
        """The file is the truth: an intent counts if the file shows it, and is dropped if not."""
        if not (intent := self._store.journal.intent()):
            return
        entry, path = intent.entry, Path(intent.entry.proposal.path)
        remove_drafts(path)
        current = read_if_present(path)
        applying = entry.proposal.status is _APPLIED
        with self._store.db.transaction():
            # The second test holds even if a person has edited the file since the kill.
            if current == intent.content or patches.in_effect(entry, current) == applying:
                self._store.proposals.save(entry)
                self._store.journal.log(intent.audit)
            self._store.journal.set_intent(None)

    def _audit(self, entry: Entry, action: str, who: str, why: str) -> AuditEntry:
        newest = self._store.counts.newest()
        return AuditEntry(self._clock(), who, action, entry.proposal.proposal_id, why, newest)


def _verb(action: Action) -> str:
    return "roll back" if action == "rollback" else action
