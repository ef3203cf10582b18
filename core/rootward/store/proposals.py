"""Proposals, the private record kept beside each, and the traces that ran with each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from rootward.errors import InputError, NotFoundError
from rootward.model.finding import Finding
from rootward.model.proposal import Basis, Proposal, ProposalStatus
from rootward.store.counts import Span
from rootward.store.database import Database


class Ledger(Struct, frozen=True):
    """What a proposal needs to be watched and undone. It never leaves the database."""

    finding_hits: int = 0
    finding_traces: int = 1
    """With `finding_hits`, how common the finding was when this was proposed."""
    decided_position: int = 0
    """The newest trace when it was last applied, rejected or rolled back."""
    from_pattern: bool = False
    template: str = ""
    """The patch as its handler wrote it, before any model or person did."""
    in_overlay: bool = False
    """Such a file goes once nothing is left in it, whichever patch made it."""
    bytes_before: bytes | None = None
    """The file as apply found it. None if apply created it."""
    bytes_after: bytes | None = None
    versions: frozenset[str] = frozenset()
    """Versions of the file that hold the patch."""
    unverified: bool = False
    baseline: dict[Basis, tuple[int, int]] = {}
    """(succeeded, sessions) before the apply."""

    @classmethod
    def of(cls, finding: Finding, span: Span) -> "Ledger":
        traces = span.stop - span.start
        return cls(finding.count, traces, from_pattern=finding.kind == "pattern")


class Entry(Struct, frozen=True):
    proposal: Proposal
    ledger: Ledger = field(default_factory=Ledger)

    def changed(self, **fields: Any) -> "Entry":
        return Entry(replace(self.proposal, **fields), self.ledger)

    def noted(self, **fields: Any) -> "Entry":
        return Entry(self.proposal, replace(self.ledger, **fields))


class ProposalStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, entry: Entry) -> None:
        proposal, home = entry.proposal, self._db.path.parent
        # So that a copied or moved home changes its own files, and not the original's.
        if Path(proposal.path).is_relative_to(home):
            proposal = replace(proposal, path=str(Path(proposal.path).relative_to(home)))
        self._db.run(
            """INSERT INTO proposals VALUES (?, ?, CAST(? AS TEXT), ?)
            ON CONFLICT (proposal_id) DO UPDATE
            SET status = excluded.status, proposal = excluded.proposal, ledger = excluded.ledger""",
            [
                proposal.proposal_id,
                proposal.status,
                msgspec.json.encode(proposal),
                msgspec.msgpack.encode(entry.ledger),
            ],
        )

    def get(self, id_or_prefix: str) -> Entry:
        prefix = id_or_prefix.strip().lower()
        usable = prefix.isascii() and prefix.isalnum()
        found = self._entries("instr(proposal_id, ?) = 1", prefix) if usable else []
        if not found:
            raise NotFoundError(f"No proposal has the id {id_or_prefix!r}.")
        if len(found) > 1:
            ids = ", ".join(entry.proposal.proposal_id for entry in found[:5])
            raise InputError(f"{id_or_prefix!r} starts {len(found)} proposals' ids: {ids}")
        return found[0]

    def entries(self, status: ProposalStatus | None = None) -> list[Entry]:
        """Newest first, and those of one cycle in the order of their findings' rank."""
        return self._entries("status = ?", status) if status else self._entries("1")

    def awaiting_reload(self) -> list[Entry]:
        return self._entries("json_extract(proposal, '$.on_change.state') = 'pending'")

    def expose(self, proposal_id: str, positions: Iterable[int]) -> None:
        self._db.insert(
            "INSERT OR IGNORE INTO exposures VALUES {rows}",
            [(proposal_id, position) for position in positions],
        )

    def exposed(self, proposal_id: str) -> list[int]:
        return self._db.column(
            "SELECT position FROM exposures WHERE proposal_id = ? ORDER BY position", [proposal_id]
        )

    def exposed_to_undone(self, start: int) -> set[int]:
        """Traces from `start` on that ran with a change that is no longer in place."""
        return set(
            self._db.column(
                """SELECT position FROM proposals CROSS JOIN exposures USING (proposal_id)
                WHERE status != 'applied' AND position >= ?""",
                [start],
            )
        )

    def _entries(self, where: str, *parameters: str) -> list[Entry]:
        rows = self._db.rows(
            f"""SELECT proposal, ledger FROM proposals WHERE {where}
            ORDER BY json_extract(proposal, '$.created_at') DESC, rowid""",
            parameters,
        )
        return [self._entry(*row) for row in rows]

    def _entry(self, stored: str, ledger: bytes) -> Entry:
        proposal = msgspec.json.decode(stored, type=Proposal)
        entry = Entry(proposal, msgspec.msgpack.decode(ledger, type=Ledger))
        return entry.changed(path=str(self._db.path.parent / proposal.path))
