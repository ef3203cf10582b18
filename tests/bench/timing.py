"""The yardsticks, P and T, and the ways of measuring against them."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ROOTWARD = str(Path(sys.executable).with_name("rootward"))

_MINIMAL_APP = """
import os
from textual.app import App
from textual.widgets import Static

class Minimal(App):
    def compose(self):
        yield Static("hello")

    def on_ready(self):
        os._exit(0)

Minimal().run(headless=True)
"""


def seconds(work, repeats=1):
    """The median, if it is repeated."""
    took = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        took.append(time.perf_counter() - started)
    return median(took)


def process(*command, show=False):
    """Seconds from start to exit, and peak memory in MB."""
    started = time.perf_counter()
    child = subprocess.Popen([*map(str, command)], stdout=None if show else subprocess.DEVNULL)
    peak_kb = 0
    # The child's own high-water mark. `ru_maxrss` would start from this process's size.
    while child.poll() is None:
        status = Path(f"/proc/{child.pid}/status").read_text()
        peak_kb = (
            int(status.partition("VmHWM:")[2].split(maxsplit=1)[0])
            if "VmHWM" in status
            else peak_kb
        )
        time.sleep(0.002 if time.perf_counter() - started < 1 else 0.05)
    assert child.returncode == 0, command
    return time.perf_counter() - started, peak_kb / 1024


def process_seconds(*command, repeats=7):
    return median(process(*command)[0] for _ in range(repeats))


def parse_seconds(path):
    """P: `json.loads` on each line."""

    def parse():
        with path.open("rb") as file:
            for line in file:
                json.loads(line)

    return seconds(parse, 3 if path.stat().st_size < 10**9 else 1)


def minimal_app_seconds():
    """T: from starting Python to a minimal Textual app's first frame."""
    return process_seconds(sys.executable, "-c", _MINIMAL_APP)


def report(what, figure):
    print(f"  {what:<52}{figure}", flush=True)


def ms(took):
    return f"{1000 * took:,.1f} ms"
