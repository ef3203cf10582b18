"""One finding in full, as several screens show it."""

from collections.abc import Sequence
from functools import partial

from rootward.model.finding import Finding
from rootward.model.proposal import Proposal
from rootward_console.drawing.findings import detail
from rootward_console.widgets.sheet import Sheet, plain


class FindingSheet(Sheet):
    def __init__(self, focus: bool = True) -> None:
        super().__init__(id="finding", focus=focus)

    def describe(self, finding: Finding | None, proposals: Sequence[Proposal]) -> None:
        finding_id = finding.finding_id if finding else ""
        self.label(f"Finding {finding_id}")
        self.show(partial(detail, finding, proposals) if finding else plain(""), finding_id)
