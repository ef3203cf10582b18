"""`@tool`: records each call as a step, and makes it obey tools.yaml."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

if TYPE_CHECKING:
    from rootward.recorder.calls import Tool

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *, name: str | None = None, idempotent: bool = False
) -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None, /, *, name: str | None = None, idempotent: bool = False
) -> Function | Callable[[Function], Function]:
    """Decorate a function or method, sync or async.

    `idempotent=True` says that a call may be repeated, or answered by a recent equal call, with no
    harm. No other tool is ever retried or cached.
    """

    def decorate(function: Function) -> Function:
        from rootward.recorder.calls import Tool

        described = Tool(function, name or function.__name__, idempotent)
        wrapper = _async_wrapper(described) if described.is_async else _wrapper(described)
        return cast(Function, wraps(function)(wrapper))

    return decorate(function) if function else decorate


def _wrapper(described: "Tool") -> Callable[..., Any]:
    def call_tool(*args: Any, **kwargs: Any) -> Any:
        with described.call(args, kwargs) as call:
            return call.run()

    return call_tool


def _async_wrapper(described: "Tool") -> Callable[..., Any]:
    async def call_tool(*args: Any, **kwargs: Any) -> Any:
        with described.call(args, kwargs) as call:
            return await call.run_async()

    return call_tool
