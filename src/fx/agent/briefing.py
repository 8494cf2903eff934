"""Gives the model a folder's own AGENTS.md when a call first goes there.

The text travels in a tool result, so the start of each request stays as it was. The result's detail names the files,
and so the history alone says what the model knows: after a restart or a rewind too.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

import libfx
from fx.permissions.gate import Gate
from fx.workspace.instructions import Loader, Source, nested_sources
from fx.workspace.paths import Workspace
from libfx.host import Approval, Deferral, Denial, GateRequest, well_formed

_KEY = "instructions"
_GO_TO_FOLDERS = frozenset({"read_file", "write_file", "edit_file", "glob_files", "grep_files", "shell"})
_DEFERRED = (
    "Its folder has instructions that you had not seen{where}. "
    "Read them, then send the call again, changed if they require it."
)


class Briefing(Struct):
    """Wraps a gate.

    A read runs, and brings the instructions with its result. Any other call waits until they are seen.
    """

    gate: Gate
    workspace: Workspace
    loader: Loader
    claims: dict[str, tuple[str, set[Source]]] = {}
    """By session: its latest reply, and the files that the reply's reads bring.

    The reads run together, and one copy of each file is enough.
    """

    async def __call__(self, request: GateRequest) -> Denial | Deferral | Approval | None:
        if not (sources := self._sources(request)):
            return await self.gate(request)
        seen, just_given, reply = _given(request.history)
        unseen = [source for source in sources if well_formed(source.path) not in seen]
        new = [source for source in unseen if well_formed(source.path) not in just_given]
        if request.tool.effect != "read":
            # Before the gate, so that the user is asked about the call only once.
            if text := self.loader.load(new):
                return Deferral(f"{_DEFERRED.format(where='')}\n\n{text}", _detail(new))
            if len(new) < len(unseen):
                return Deferral(_DEFERRED.format(where=". They are in an earlier result of this reply"))
            return await self.gate(request)
        ruling = await self.gate(request)
        if isinstance(ruling, Denial):
            return ruling
        new = self._claim(request, reply, new)
        if not (text := self.loader.load(new)):
            return ruling
        note = f"[The result ends here. fx adds what follows.]\n\n{text}"
        return Approval(f"{note}\n\n{ruling.note}" if ruling else note, _detail(new))

    def _sources(self, request: libfx.PermissionRequest) -> list[Source]:
        found = []
        for path in _targets(request.name, request.input):
            with contextlib.suppress(ValueError, OSError):  # The gate or the tool explains it.
                found += nested_sources(self.workspace, self.workspace.resolve(path))
        return [source for source in dict.fromkeys(found) if self.gate.may_show(request.session_id, source.path)]

    def _claim(self, request: libfx.PermissionRequest, reply: str, sources: list[Source]) -> list[Source]:
        """The sources that no other read of this reply is bringing already."""
        earlier, claimed = self.claims.get(request.session_id, ("", set()))
        claimed = claimed if earlier == reply else set()
        self.claims[request.session_id] = reply, claimed | set(sources)
        return [source for source in sources if source not in claimed]


def _targets(tool: str, input: dict[str, Any]) -> Iterator[str]:
    if tool == "apply_patch":
        from fx.workspace.patches import paths_in

        yield from paths_in(input["input"])
    elif tool in _GO_TO_FOLDERS and (path := input.get("path") or input.get("cwd")):
        yield path


def _given(history: Sequence[object]) -> tuple[set[str], set[str], str]:
    """The files that the model had seen when it wrote its latest reply, those given since, and an id for the reply."""
    seen: set[str] = set()
    since: set[str] = set()
    reply = ""
    for message in reversed(history):
        if isinstance(message, libfx.ToolMessage) and message.detail:
            (seen if reply else since).update(message.detail.get(_KEY, ()))
        elif not reply and isinstance(message, libfx.AssistantMessage) and message.calls:
            reply = message.calls[0].id
    return seen, since, reply


def _detail(sources: list[Source]) -> dict[str, Any]:
    return {_KEY: [well_formed(source.path) for source in sources]}
