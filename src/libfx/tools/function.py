"""Makes a tool of a function or a method, from its hints and its docstring."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from libfx.core.messages import Effect
from libfx.tools.callbacks import is_async
from libfx.tools.signature import Signature, underlying
from libfx.tools.tool import ApprovalRule, Execute, OnTask, Tool, ToolContext


class FunctionTool(Tool):
    """It can still be called as the function that it was. In a class, each instance has a tool of its own."""

    def __init__(
        self,
        function: Callable[..., Any],
        names: Mapping[str, Any],
        name: str | None,
        description: str | None,
        **options: Any,
    ) -> None:
        source = underlying(function)
        name = name or (type(function) if source.__name__ == "__call__" else source).__name__
        if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
            raise TypeError(f"Tool {name} is a generator. Return its result, and report output with ctx.progress.")
        self._is_unbound = _takes_self(function)
        self._function = function
        self._signature = signature = Signature(function, names, is_method=self._is_unbound)
        description = description or inspect.getdoc(source) or ""
        super().__init__(name, description, signature.schema(), self._executor(), check=signature.check, **options)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._function(*arguments, **named)

    def __get__(self, instance: object, _: type | None = None) -> "FunctionTool":
        if instance is None or not self._is_unbound:
            return self
        bound = copy.copy(self)
        for attribute in ("_function", "requires_approval", "poll_task", "cancel_task"):
            if _takes_self(method := getattr(self, attribute)):
                setattr(bound, attribute, functools.partial(method, instance))
        bound._is_unbound = False
        bound.execute = bound._executor()
        return bound

    def _executor(self) -> Execute:
        def execute(input: dict[str, Any], ctx: ToolContext) -> Any:
            return self._function(**input, **dict.fromkeys(self._signature.contexts, ctx))

        async def execute_async(input: dict[str, Any], ctx: ToolContext) -> Any:
            return await execute(input, ctx)

        return execute_async if is_async(self._function) else execute


def tool(
    function: None = None,
    /,
    *,
    idempotent: bool | None = None,
    writes: bool | None = None,
    effect: Effect | None = None,
    ordered: bool | None = None,
    requires_approval: ApprovalRule | None = None,
    name: str | None = None,
    description: str | None = None,
    inline_bytes: int | None = None,
    poll_task: OnTask | None = None,
    cancel_task: OnTask | None = None,
) -> Callable[[Callable[..., Any]], FunctionTool]:
    """Decorate a function or a method, sync or async. Give `idempotent` or `effect`; see `Tool` for the rest.

    Arguments are checked against the hints. `Annotated[int, "..."]` describes one to the model.
    """
    if function is not None:
        raise TypeError("Say whether the tool may run twice: @tool(idempotent=True) or @tool(idempotent=False).")

    def decorate(function: Callable[..., Any]) -> FunctionTool:
        return FunctionTool(
            function,
            sys._getframe(1).f_locals,
            name,
            description,
            idempotent=idempotent,
            writes=writes,
            effect=effect,
            ordered=ordered,
            requires_approval=requires_approval,
            inline_bytes=inline_bytes,
            poll_task=poll_task,
            cancel_task=cancel_task,
        )

    return decorate


def _takes_self(function: Any) -> bool:
    return inspect.isfunction(function) and next(iter(inspect.signature(function).parameters), None) == "self"
