"""`fx connectors` and `/connectors`: the manifests, and their approval. Nothing here sends a request."""

import json
import os
import re
from typing import Any

import libfx
from fx.agent.launch import Launch
from fx.commands.report import Report, columns, invalid_arguments
from fx.config.connectors import NAME, Entry, Origin, decide, folder_of, read_entries, tools_of
from fx.config.private_files import replace_file
from fx.config.profile import create_profile
from fx.config.routes import key_variables
from libfx.host import counted

_EXAMPLE = {
    "kind": "query",
    "description": "Look an item up by its id.",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    "agent": {"exposed": False},
    "http": {"method": "GET", "path": "/items/{id}"},
}


def run(launch: Launch, words: list[str]) -> Report | None:
    """None for words that are not a command."""
    match words:
        case [] | ["list"]:
            return _list(_entries(launch))
        case ["show", name]:
            return _show(_entry(launch, name))
        case ["approve" | "reject" as verb, name]:
            entry = _entry(launch, name)
            if entry.origin != "project":
                raise invalid_arguments(
                    f"{name} is your own, and needs no approval. To turn it off, remove {entry.path}."
                )
            if verb == "approve" and entry.state == "invalid":
                raise invalid_arguments(entry.reason)
            decide(entry, launch.workspace.root, approve=verb == "approve")
            return _change_report("Approved" if verb == "approve" else "Rejected", _entry(launch, name))
    return None


def init(
    launch: Launch, name: str, chosen: list[str], origin: Origin, *, document: str | None, base_url: str | None
) -> Report:
    """Each of `chosen` is an operation of the document, or `NAME=OPERATION`."""
    if not re.fullmatch(NAME, name):
        raise invalid_arguments(
            f"{name[:80]!r} cannot name a connector. Use 1 to 40 letters, digits or -, with a letter first."
        )
    if known := _entries(launch).get(name):
        raise invalid_arguments(f"{known.path} is already there. Edit it, or choose another name.")
    manifest: dict[str, Any] = {"name": name, "description": "", "http": {}, "operations": {"getItem": _EXAMPLE}}
    try:
        if document:
            manifest = libfx.openapi_manifest(os.path.expanduser(document), chosen, name=name)
        manifest["http"] = {"baseUrl": base_url or manifest["http"].get("baseUrl"), "headers": {}}
        if not manifest["http"]["baseUrl"]:
            raise ValueError("Say where the service is, with --base-url URL.")
        tools_of(libfx.HttpConnector(manifest))
    except ValueError as error:
        raise invalid_arguments(str(error)) from None
    create_profile()
    folder = folder_of(origin, launch.workspace.root)
    os.makedirs(folder, exist_ok=True)
    replace_file(
        os.path.join(folder, f"{name}.json"), f"{json.dumps(manifest, indent=2, ensure_ascii=False)}\n".encode()
    )
    advice = 'For a key, put "Authorization": "Bearer ${VARIABLE}" in its http.headers.'
    if not document:
        advice += ' An operation is offered once "exposed" is true.'
    return _change_report("Saved", _entry(launch, name), advice)


def _list(entries: dict[str, Entry]) -> Report:
    rows = [[each.name, each.origin, each.state, _count(each)] for each in entries.values()]
    listing = columns(rows) if rows else "There are no connectors. See `fx help connectors` to add one."
    text = "\n\n".join([listing, *(each.reason for each in entries.values() if each.reason)])
    is_fine = all(each.state != "invalid" for each in entries.values())
    return Report({"kind": "connectors", "connectors": [*map(_facts, entries.values())]}, text, ok=is_fine)


def _show(entry: Entry) -> Report:
    """A project's manifest is shown whole, with nothing invisible in it, since that is what the user is to judge."""
    manifest = entry.data
    if entry.origin == "profile" and isinstance(server := manifest.get("http"), dict):
        written = server["headers"] if isinstance(server.get("headers"), dict) else {}
        headers = {name: value if "${" in str(value) else "***" for name, value in written.items()}
        manifest = manifest | {"http": server | {"headers": headers}}
    lines = [json.dumps(manifest, indent=2), "", f"{entry.name}: {entry.state}, from {entry.path}", *_tools(entry)]
    return Report({"kind": "connectors", **_facts(entry), "manifest": manifest}, "\n".join(lines))


def _change_report(what: str, entry: Entry, *more: str) -> Report:
    text = "\n".join([f"{what} {entry.path}.", *_tools(entry), *more])
    return Report({"kind": "connectors", "changed": True, **_facts(entry)}, text)


def _tools(entry: Entry) -> list[str]:
    rows = [[tool.name, "reads" if tool.effect == "read" else "writes"] for tool in entry.tools]
    return [*(f"  {line}" for line in columns(rows).splitlines()), *filter(None, [entry.reason])]


def _facts(entry: Entry) -> dict[str, Any]:
    tools = [{"name": tool.name, "effect": tool.effect} for tool in entry.tools]
    facts = {"name": entry.name, "source": entry.origin, "path": entry.path, "state": entry.state}
    return facts | {"tools": tools, "reason": entry.reason or None}


def _count(entry: Entry) -> str:
    return counted(len(entry.tools), "tool") if entry.state == "ready" else ""


def _entries(launch: Launch) -> dict[str, Entry]:
    return read_entries(launch.workspace.root, key_variables(launch.settings(), None))


def _entry(launch: Launch, name: str) -> Entry:
    entries = _entries(launch)
    if name not in entries:
        raise invalid_arguments(f"There is no connector {name[:80]!r}. There are: {', '.join(entries) or 'none'}.")
    return entries[name]
