"""`permissions`: the mode, the rules, and what one session has been granted."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

import libfx
from fx.agent.launch import Launch
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.config.rules import Rule
from fx.config.settings import MODES
from fx.permissions.consent import Consent
from fx.permissions.remembered import MEMO, Remembered, read_remembered
from libfx.host import parse_arguments, read_memo, to_json, write_memo

if TYPE_CHECKING:
    from fx.agent.coder import Coder

USAGE = "Use: /permissions [ask|auto|yolo|reset], /permissions remember allow|deny TOOL JSON, /permissions revoke ID"


def permissions(launch: Launch, consent: Consent | None = None, exact: Sequence[Remembered] = ()) -> Report:
    """Without a session's `consent`, it shows the settings alone."""
    settings = launch.settings()
    grants = consent.grants if consent else []
    mode = (consent and consent.mode) or settings.permission_mode
    rules = [(layer.source, rule) for layer in reversed(settings.layers) for rule in layer.rules]
    data = {
        "kind": "permissions",
        "mode": mode,
        "grant_count": len(grants),
        "grant_scope": "session",
        "runtime_grants_available": consent is not None,
        "rules_scope": "persistent_config",
        "rules": [msgspec.structs.asdict(rule) for _, rule in rules],
        "grants": [{"tool_name": g.permission, "target_path": g.target, "display_target": str(g)} for g in grants],
    }
    sections = {
        "Rules": [f"{rule_line(rule)}  ({source})" for source, rule in rules] or ["none"],
        "Granted in this session": [f"{grant.permission}  {grant}" for grant in grants],
        "Remembered in this session": [f"{rule.id}  {rule.action} {rule.tool} {to_json(rule.input)}" for rule in exact],
    }
    blocks = ("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
    return Report(data, "\n\n".join([f"Mode: {mode}", *blocks]))


def rule_line(rule: Rule) -> str:
    return f"{rule.action:5}  {rule.permission}  {rule.pattern}"


async def session_permissions(
    launch: Launch, coder: "Coder", session: libfx.Session, text: str, dialog: Dialog
) -> Report:
    """`/permissions`, given what follows its name. A new mode holds from the next call, even in a running turn."""
    consent = coder.consent(session.id)
    exact = read_remembered(await read_memo(session, MEMO))
    match text.split(maxsplit=3):
        case []:
            pass
        case ["reset"]:
            consent.mode = "ask"
            consent.grants = []
        case ["full-access"]:
            consent.mode = "yolo"
        case [word] if mode := next((mode for mode in MODES if mode == word), None):
            consent.mode = mode
        case ["remember", "allow" | "deny" as word, name, arguments]:
            action: Literal["allow", "deny"] = "allow" if word == "allow" else "deny"
            id = max((rule.id for rule in exact), default=0) + 1
            input = _checked(coder.tools(launch.workspace), name, arguments)
            question = f"{action.title()} exactly this call for the rest of the session? {name} {to_json(input)}"
            if await dialog.choose(question, {"yes": "Remember it", "no": "Do not"}, "no") == "yes":
                exact = [rule for rule in exact if (rule.tool, rule.input) != (name, input)]
                exact.append(Remembered(id, action, name, input, ascii(launch.workspace.root)))
                await write_memo(session, MEMO, msgspec.to_builtins(exact))
        case ["revoke", number]:
            if number not in (str(rule.id) for rule in exact):
                raise libfx.FxError(f"There is no remembered rule {number}. /permissions lists them.", code="NotFound")
            exact = [rule for rule in exact if str(rule.id) != number]
            await write_memo(session, MEMO, msgspec.to_builtins(exact))
        case _:
            raise libfx.FxError(USAGE, code="InvalidArguments")
    return permissions(launch, consent, exact)


def _checked(tools: Sequence[libfx.Tool], name: str, arguments: str) -> dict[str, object]:
    """With its defaults, as the gate will see it."""
    if (tool := next((tool for tool in tools if tool.name == name), None)) is None:
        names = ", ".join(tool.name for tool in tools)
        raise libfx.FxError(f"There is no tool named {name}. Use one of: {names}.", code="InvalidArguments")
    try:
        return dict(msgspec.to_builtins(tool.check(parse_arguments(arguments))))
    except ValueError as error:
        raise libfx.FxError(f"Give {name}'s arguments as a JSON object: {error}", code="InvalidArguments") from None
