"""What has happened: the audit log, past cycles, and a file change that is under way."""

import msgspec
from msgspec import Struct

from rootward.masking import mask
from rootward.model.proposal import AuditEntry
from rootward.model.report import Cycle
from rootward.store.database import Database
from rootward.store.proposals import Entry

CYCLES_KEPT = 100


class Intent(Struct, frozen=True):
    """Written before a file is changed, so that a kill in between can be made good."""

    entry: Entry
    """The proposal as it stands once the file holds `content`."""
    audit: AuditEntry
    content: bytes | None
    """None removes the file."""


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db

    def log(self, entry: AuditEntry) -> None:
        who, why = mask(entry.who), mask(entry.why)
        self._db.run(
            "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?)",
            [entry.at, who, entry.action, entry.proposal_id, why, entry.position],
        )

    def audit(self, limit: int, offset: int = 0) -> list[AuditEntry]:
        """Newest first."""
        sql = "SELECT * FROM audit ORDER BY rowid DESC LIMIT ? OFFSET ?"
        return [AuditEntry(*row) for row in self._db.rows(sql, [limit, offset])]

    def file_changes(self, from_position: int) -> list[AuditEntry]:
        """Applies, and what undid them, oldest first."""
        rows = self._db.rows(
            """SELECT * FROM audit WHERE action IN ('apply', 'rollback', 'reject') AND position >= ?
            AND proposal_id IN (SELECT proposal_id FROM audit WHERE action = 'apply')
            ORDER BY rowid""",
            [from_position],
        )
        return [AuditEntry(*row) for row in rows]

    def record_cycle(self, cycle: Cycle, analysed_up_to: int) -> None:
        with self._db.transaction():
            self._db.run(
                "INSERT INTO cycles (cycle) VALUES (CAST(? AS TEXT))", [msgspec.json.encode(cycle)]
            )
            self._db.run(
                "DELETE FROM cycles WHERE id <= (SELECT max(id) FROM cycles) - ?", [CYCLES_KEPT]
            )
            if not cycle.skipped:
                self._db.put("analysed_up_to", analysed_up_to)
                self._db.put("last_cycle", cycle.started_at)
                self._db.put("cycles_completed", self.cycles_completed() + 1)

    def cycles(self, limit: int = CYCLES_KEPT, offset: int = 0) -> list[Cycle]:
        """Newest first, skipped ones too."""
        sql = "SELECT cycle FROM cycles ORDER BY id DESC LIMIT ? OFFSET ?"
        return [msgspec.json.decode(c, type=Cycle) for c in self._db.column(sql, [limit, offset])]

    def analysed_up_to(self) -> int:
        return int(self._db.get("analysed_up_to"))

    def cycles_completed(self) -> int:
        return int(self._db.get("cycles_completed"))

    def last_cycle(self) -> float | None:
        started_at: float | None = self._db.get("last_cycle", None)
        return started_at

    def intent(self) -> Intent | None:
        packed = self._db.get("intent", None)
        return None if packed is None else msgspec.msgpack.decode(packed, type=Intent)

    def set_intent(self, intent: Intent | None) -> None:
        self._db.put("intent", msgspec.msgpack.encode(intent) if intent else None)
