"""Makes a tool of a function, from its hints and its docstring."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from libfx.core.messages import Effect
from libfx.tools.tool import Approval, OnTask, Tool, ToolContext


def tool(
    function: None = None,
    /,
    *,
    idempotent: bool | None = None,
    writes: bool | None = None,
    effect: Effect | None = None,
    ordered: bool | None = None,
    requires_approval: Approval | None = None,
    name: str | None = None,
    description: str | None = None,
    inline_bytes: int | None = None,
    poll_task: OnTask | None = None,
    cancel_task: OnTask | None = None,
) -> Callable[[Callable[..., Any]], Tool]:
    """Decorate a function, sync or async. Give `idempotent` or `effect`; see `Tool` for the rest.

    Arguments are checked against the hints. `Annotated[int, "..."]` describes one to the model.
    """
    if function is not None:
        raise TypeError("Say whether the tool may run twice: @tool(idempotent=True) or @tool(idempotent=False).")

    def decorate(function: Callable[..., Any]) -> Tool:
        signature = _Signature(function)

        def execute(input: dict[str, Any], ctx: ToolContext) -> Any:
            return function(**input, **dict.fromkeys(signature.contexts, ctx))

        async def execute_async(input: dict[str, Any], ctx: ToolContext) -> Any:
            return await execute(input, ctx)

        return Tool(
            name or function.__name__,
            description or inspect.getdoc(function) or "",
            signature.schema(),
            execute_async if inspect.iscoroutinefunction(function) else execute,
            idempotent=idempotent,
            writes=writes,
            effect=effect,
            ordered=ordered,
            requires_approval=requires_approval,
            check=signature.check,
            inline_bytes=inline_bytes,
            poll_task=poll_task,
            cancel_task=cancel_task,
        )

    return decorate


class _Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.contexts: list[str] = []
        self._optional: set[str] = set()
        fields: list[Any] = []
        for name, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(name, Any)
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"A tool's arguments are passed by name, so it cannot take {parameter}.")
            if hint in (ToolContext, ToolContext | None):
                self.contexts.append(name)
            elif parameter.default is parameter.empty:
                fields.append((name, _described(hint)))
            else:
                self._optional.add(name)
                fields.append((name, _described(hint), parameter.default))
        self._struct = msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)

    def schema(self) -> dict[str, Any]:
        nested: dict[str, Any] = {}

        def of_pydantic(model: Any) -> dict[str, Any]:
            if not hasattr(model, "model_json_schema"):
                raise NotImplementedError
            own: dict[str, Any] = model.model_json_schema()
            nested.update(own.pop("$defs", {}))
            return own

        _, definitions = msgspec.json.schema_components([self._struct], schema_hook=of_pydantic)
        definitions |= nested
        schema: dict[str, Any] = definitions.pop("Arguments")
        del schema["title"]
        schema["properties"] = {name: _tidy(field) for name, field in schema["properties"].items()}
        return schema | {"$defs": definitions} if definitions else schema

    def check(self, input: dict[str, Any]) -> dict[str, Any]:
        # Models write null for an argument that they mean to leave out, and "5" for 5.
        given = {name: value for name, value in input.items() if value is not None or name not in self._optional}
        try:
            return msgspec.structs.asdict(msgspec.convert(given, self._struct, strict=False, dec_hook=_from_pydantic))
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None


def _from_pydantic(model: Any, value: Any) -> Any:
    return model.model_validate(value)


def _described(hint: Any) -> Any:
    if get_origin(hint) is not Annotated:
        return hint
    base, *notes = get_args(hint)
    return Annotated[(base, *(msgspec.Meta(description=note) if isinstance(note, str) else note for note in notes))]


def _tidy(field: dict[str, Any]) -> dict[str, Any]:
    """Write `X | None = None` as a plain optional X, which is shorter and which every server accepts."""
    if field.get("default", ...) is None:
        del field["default"]
        if len(choices := [choice for choice in field.get("anyOf", ()) if choice != {"type": "null"}]) == 1:
            del field["anyOf"]
            field = choices[0] | field
    if "enum" in field and all(isinstance(value, str) for value in field["enum"]):
        field = {"type": "string"} | field
    return field
