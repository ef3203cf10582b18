"""One trace: its steps as a tree with a waterfall, and the selected step in full."""

from asyncio import to_thread
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container

from rootward.model.diagnosis import Diagnosis
from rootward.model.trace import Trace
from rootward_console import keys
from rootward_console.drawing import traces
from rootward_console.screens.view import View, offering
from rootward_console.step_tree import Branch
from rootward_console.widgets.rows import Rows
from rootward_console.widgets.sheet import Sheet, plain
from rootward_console.wording import count

# A longer trace is read when it is opened, and not again at every pulse.
_MOST_STEPS_FOLLOWED = 2000


class TraceScreen(View):
    TAB = "traces"
    BINDINGS = offering(keys.NEXT_FAILURE, keys.PLUMBING, keys.loud(keys.COPY))

    def __init__(self) -> None:
        super().__init__()
        self._trace_id = ""
        self._summary = Sheet(id="summary")
        self._steps = Rows[Branch](lambda branch: branch.step.step_id, id="steps")
        self._detail = Sheet(id="step")
        self._plumbing = False
        self._tree: traces.StepTree | None = None
        self._shown: tuple[Trace, Diagnosis, bool] | None = None

    def open(self, trace_id: str) -> None:
        """One screen serves every trace, as building it takes longer than reading one."""
        self._trace_id, self._tree, self._shown = trace_id, None, None
        self.app.push_screen(self)
        if self.is_mounted:
            self._steps.show([], [], "Loading…")
            for sheet in (self._summary, self._detail):
                sheet.label("")
                sheet.show(plain(""))
            self.set_focus(self._steps)
            self.reload(afresh=True)

    def panels(self) -> ComposeResult:
        yield self._summary
        yield Container(self._steps, self._detail, id="split")

    def stale(self) -> bool:
        return super().stale() and len(self._steps.items) <= _MOST_STEPS_FOLLOWED

    async def load(self) -> None:
        backend, trace_id = self.app.backend, self._trace_id
        found = await to_thread(
            lambda: (backend.trace(trace_id), backend.diagnosis(trace_id), self._plumbing)
        )
        if found == self._shown:
            return
        tree = await to_thread(traces.StepTree, *found)
        if trace_id != self._trace_id:
            return
        first, self._tree = self._tree is None, tree
        trace, diagnosis, _ = self._shown = found
        self._summary.label(f"Trace {trace_id}")
        self._summary.show(partial(traces.summary, trace, diagnosis, self.app.clock()))
        self._show_steps()
        if first and diagnosis.causes:
            self._steps.select(diagnosis.causes[0].step_id)
        self.on_rows_moved()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_steps)

    def _show_steps(self) -> None:
        if tree := self._tree:
            folded = f", and {tree.folded:,} of plumbing folded (z)" * bool(tree.folded)
            self._steps.label("Steps", count(len(tree.branches), "step") + folded)
            self._steps.show(tree.branches, tree.columns(self._steps.width), "It has no steps.")

    def on_rows_moved(self) -> None:
        if branch := self._steps.selected:
            self._detail.label(branch.step.tool_name)
            self._detail.show(partial(traces.step_detail, branch.step), branch.step.step_id)

    def on_rows_opened(self) -> None:
        self.set_focus(self._detail)

    def action_next_failure(self) -> None:
        failed = [row for row, branch in enumerate(self._steps.items) if branch.step.failed]
        if not failed:
            self.app.say("No step in sight failed.")
            return
        self._steps.place(next((row for row in failed if row > self._steps.cursor), failed[0]))
        self.on_rows_moved()

    def action_plumbing(self) -> None:
        if self._tree and not (self._tree.folded or self._plumbing):
            self.app.say("This trace has no plumbing to show.")
            return
        self._plumbing = not self._plumbing
        self.reload()

    def text_to_copy(self) -> str:
        branch = self._steps.selected
        if self._summary.has_focus or branch is None:
            return self._trace_id
        sections = [f"{title}: {words}" for title, words in traces.step_sections(branch.step)]
        return "\n".join([f"Trace {self._trace_id}, {branch.step.tool_name}", *sections])
