"""Puts a server's question to the user."""

import math
from typing import Any

from fx.tools.inquiries import Inquirer, Inquiry, Option
from libfx.host import one_line

MAX_FIELDS = 30
_SKIP = "Leave it out"


async def fill_in(server: str, request: dict[str, Any], inquire: Inquirer) -> dict[str, Any]:
    """The result of an elicitation request. If it names a page, its address is shown, and never opened."""
    form = request.get("requestedSchema") or {}
    fields = form.get("properties") or {}
    page = f" Open this address yourself, if you trust it: {request['url']}" if "url" in request else ""
    question = f"MCP server {server} asks: {one_line(request.get('message', ''), 1000)}{page}"
    if len(fields) > MAX_FIELDS:
        return {"action": "decline"}
    if (said := await inquire([Inquiry(question, [Option("Go on"), Option("Decline")])])) != ["Go on"]:
        return {"action": "decline" if said else "cancel"}
    content: dict[str, Any] = {}
    hints = dict.fromkeys(fields, "")
    required = form.get("required", ())
    while names := list(hints):
        said = await inquire(
            [_inquiry(name, fields[name], hints[name], is_required=name in required) for name in names]
        )
        if len(said) < len(names):
            return {"action": "cancel"}
        for name, text in zip(names, said, strict=True):
            try:
                if text != _SKIP and (text or (name in required and "default" not in fields[name])):
                    content[name] = _value(fields[name], text)
                del hints[name]
            except ValueError as error:
                hints[name] = f" ({error})"
    return {"action": "accept"} | ({} if page else {"content": content})


def _inquiry(name: str, field: dict[str, Any], hint: str, *, is_required: bool) -> Inquiry:
    choices = list(_choices(field))
    label = ": ".join(filter(None, [field.get("title", name), field.get("description")]))
    if field.get("type") == "array" or len(choices) > 5:
        label = f"{label} [{', '.join(choices)}]"
        choices = []
    options = [Option(choice) for choice in choices]
    if "default" in field:
        options.append(Option(_SKIP, f"It will be {field['default']}"))
    elif not is_required:
        options.append(Option(_SKIP))
    return Inquiry(one_line(label, 600) + hint, options)


def _choices(field: dict[str, Any]) -> dict[str, Any]:
    """The values, by what each is called."""
    if field.get("type") == "boolean":
        return {"Yes": True, "No": False}
    field = field.get("items", field)
    titled = {
        each.get("title", each["const"]): each["const"] for each in field.get("oneOf") or field.get("anyOf") or ()
    }
    return titled or dict(zip(field.get("enumNames") or field.get("enum", ()), field.get("enum", ()), strict=False))


def _value(field: dict[str, Any], text: str) -> Any:
    """The answer as a value of the field's type. Raises ValueError, which says what would do."""
    kind = field.get("type")
    if not text:
        raise ValueError("it needs an answer")
    if choices := {str(label).lower(): value for label, value in _choices(field).items()}:
        picked = [each.strip().lower() for each in (text.split(",") if kind == "array" else [text])]
        if not choices.keys() >= set(picked):
            raise ValueError("choose from the list" + (", with commas between" if kind == "array" else ""))
        return [choices[each] for each in picked] if kind == "array" else choices[picked[0]]
    if kind not in ("integer", "number"):
        return text
    least = field.get("minimum", -math.inf)
    most = field.get("maximum", math.inf)
    try:
        number = int(text) if kind == "integer" else float(text)
        if least <= number <= most and math.isfinite(number):
            return number
    except (ValueError, OverflowError):
        pass
    bounds = (f" from {least}" if "minimum" in field else "") + (f" up to {most}" if "maximum" in field else "")
    raise ValueError(f"give a {'whole ' if kind == 'integer' else ''}number{bounds}")
