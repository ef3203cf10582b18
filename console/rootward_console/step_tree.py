"""A trace's steps in the order, and at the depth, in which a tree shows them."""

from collections import defaultdict
from typing import NamedTuple

from rootward.model.trace import Step, Trace


class Branch(NamedTuple):
    step: Step
    depth: int


def branches(trace: Trace, plumbing: bool = False) -> list[Branch]:
    """Every step once, parents first, orphans and parent loops included.

    Without `plumbing`, such steps are left out and their children move up, unless they are all
    that the trace has.
    """
    plumbing = plumbing or all(step.kind == "plumbing" for step in trace.steps)
    unplaced = {step.step_id for step in trace.steps}
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in trace.steps:
        children[step.parent_id if step.parent_id in unplaced else None].append(step)
    placed = []
    for top in (*children[None], *trace.steps):  # What no root reaches hangs from a loop.
        stack = [Branch(top, 0)]
        while stack:
            step, depth = branch = stack.pop()
            if step.step_id not in unplaced:
                continue
            unplaced.remove(step.step_id)
            shown = plumbing or step.kind != "plumbing"
            if shown:
                placed.append(branch)
            stack += [Branch(child, depth + shown) for child in reversed(children[step.step_id])]
    return placed


def guides(placed: list[Branch], deepest: int = 8) -> list[str]:
    """The lines that lead to each branch. Past `deepest`, its depth as a number instead."""
    continues = [False] * (deepest + 1)  # At each depth, whether a sibling is still to come.
    drawn = []
    for _, depth in reversed(placed):
        trunk = "".join("│ " if more else "  " for more in continues[1:depth])
        if depth > deepest:
            drawn.append(f"{trunk[: 2 * deepest - 2]}{depth} ")
            continue
        drawn.append(trunk + ("├ " if continues[depth] else "└ ") if depth else "")
        continues[depth:] = [True] + [False] * (deepest - depth)
    return drawn[::-1]
