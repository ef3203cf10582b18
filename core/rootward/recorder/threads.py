"""Which step is running here. Asyncio tasks inherit that, and threads are taught to."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from rootward.recorder.scopes import Recording

Scope = tuple["Recording", str | None]
"""The open trace, and the id of the step that new steps descend from."""

scope: ContextVar[Scope | None] = ContextVar("rootward_scope", default=None)


@cache
def carry_scope_into_threads() -> None:
    """Wrap `Thread.start` and `ThreadPoolExecutor.submit`, once. No other context is carried."""
    from concurrent.futures import ThreadPoolExecutor

    start: Callable[..., None] = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_in_scope(thread: threading.Thread) -> None:
        if scope.get():
            thread.run = _in_this_scope(thread.run)  # type: ignore[method-assign]
        start(thread)

    @wraps(submit)
    def submit_in_scope(pool: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, _in_this_scope(work), *args, **kwargs)

    threading.Thread.start = cast(Any, start_in_scope)  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit_in_scope  # type: ignore[method-assign]


def _in_this_scope(work: Callable[..., Any]) -> Callable[..., Any]:
    carried = scope.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        token = scope.set(carried)
        try:
            return work(*args, **kwargs)
        finally:
            scope.reset(token)

    return run
