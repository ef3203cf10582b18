"""Rootward: record an agent, find why it fails, fix it, and undo what hurts."""

from rootward.errors import ToolRefusedError
from rootward.recorder.prompts import guidance, read_prompt
from rootward.recorder.runtime import configure, flush
from rootward.recorder.scopes import score, step, trace
from rootward.recorder.tools import tool

__all__ = [
    "ToolRefusedError",
    "configure",
    "flush",
    "guidance",
    "read_prompt",
    "score",
    "step",
    "tool",
    "trace",
]
