"""What the server does unasked: the watch, a pending `on_change`, and cycles that are due."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rootward.engine import Engine
from rootward.errors import RootwardError

_log = logging.getLogger(__name__)


@contextmanager
def scheduled(engine: Engine, seconds: float) -> Iterator[None]:
    """Each chore has a thread, so the watch goes on while a cycle waits for a model."""
    stop = Event()
    chores = {"The watch": engine.tick, "The scheduled cycle": lambda: _cycle(engine)}
    threads = [
        Thread(target=_repeat, args=(name, chore, seconds, stop), name=name, daemon=True)
        for name, chore in chores.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _cycle(engine: Engine) -> None:
    if cycle := engine.cycle_if_due():
        done = f"{cycle.traces_analyzed} traces, {cycle.proposals_generated} proposals"
        _log.info("Cycle %s: %s", cycle.cycle_id, cycle.skipped or done)


def _repeat(name: str, chore: Callable[[], None], seconds: float, stop: Event) -> None:
    last_failure = None
    while not stop.is_set():
        try:
            chore()
        except Exception as error:  # noqa: BLE001 - whatever it was, the next turn must come.
            if repr(error) != last_failure:
                is_bug = not isinstance(error, RootwardError | OSError)
                _log.error("%s failed, and will be tried again: %s", name, error, exc_info=is_bug)
            last_failure = repr(error)
        else:
            if last_failure:
                _log.info("%s works again.", name)
            last_failure = None
        stop.wait(seconds)
