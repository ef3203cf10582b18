"""All SQL, the schema and its migrations."""

from pathlib import Path

from rootward.store.counts import Counts, Span
from rootward.store.database import Database
from rootward.store.findings import FindingStore
from rootward.store.journal import Journal
from rootward.store.proposals import ProposalStore
from rootward.store.traces import TraceStore
from rootward.store.writer import TraceWriter


class Store:
    """One database, by subject. Safe to share among threads, and the file among processes."""

    def __init__(self, path: Path) -> None:
        self.db = Database(path)
        self.counts = Counts(self.db)
        self.traces = TraceStore(self.db, self.counts)
        self.writer = TraceWriter(self.db, self.traces, self.counts)
        self.findings = FindingStore(self.db)
        self.proposals = ProposalStore(self.db)
        self.journal = Journal(self.db)

    def unanalysed(self) -> Span:
        """The traces that no cycle has seen."""
        whole = self.counts.span()
        return Span(max(whole.start, self.journal.analysed_up_to() + 1), whole.stop)
