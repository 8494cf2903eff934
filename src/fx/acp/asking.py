"""Puts approvals and questions to the user, through the editor."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from acp import RequestError

from fx.acp import calls
from fx.acp.wire import Json, log
from fx.commands.dialog import NoAnswer
from fx.commands.report import fenced
from fx.commands.transcript import CallLog
from fx.permissions.access import ON_PATHS
from fx.permissions.questions import Answer, Decision, Question
from fx.tools.inquiries import Inquiry
from fx.tools.previews import previews
from libfx.host import new_id, to_json

if TYPE_CHECKING:
    from fx.acp.session import Session

_CHOICES = {"allow_once": "once", "allow_always": "session", "allow_network": "workspace"}


class Asking:
    """`approve` is the session's asker, and `inquire` its inquirer. The rest makes it a `Dialog` for commands."""

    interactive = True

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._editor = session.editor

    @property
    def has_forms(self) -> bool:
        return bool(self._editor.capabilities.elicitation and self._editor.capabilities.elicitation.form)

    async def approve(self, question: Question) -> Answer:
        request = question.request
        view = self._session.view
        workspace = self._session.chat.workspace
        call = view.describe(CallLog(request.name, request.input)) | {"content": await self._details(question)}
        options = [
            _option("allow_once", "Allow", "allow_once"),
            _option("allow_always", f"Allow {question.granted(workspace)} for this session", "allow_always"),
        ]
        if question.offers_network:
            options.append(_option("allow_network", "Always allow the network here", "allow_always"))
        options.append(_option("reject_once", "Refuse", "reject_once"))
        if question.subagent:  # Its calls are in a journal of its own.
            picked = await self._pick_with_made_up_call(
                call | {"title": f"Subagent {question.subagent}: {call['title']}"}, options
            )
        else:
            await view.until_told(request.call_id)
            picked = await self._pick(call | {"toolCallId": request.call_id, "status": "pending"}, options)
        return Answer(cast(Decision, _CHOICES.get(picked or "", "no")))

    async def inquire(self, questions: Sequence[Inquiry]) -> list[str]:
        """Each question is a field. One with options gets a second field, for an answer that is none of them."""
        fields: Json = {}
        for number, each in enumerate(questions):
            fields[f"answer{number}"] = {"type": "string", "title": each.question}
            if each.options:
                titles = {it.label: ": ".join(filter(None, [it.label, it.description])) for it in each.options}
                fields[f"answer{number}"]["oneOf"] = [{"const": it, "title": title} for it, title in titles.items()]
                fields[f"other{number}"] = {"type": "string", "title": "Or in your own words"}
        form = {"type": "object", "properties": fields}
        message = questions[0].question if len(questions) == 1 else "fx has some questions."
        with contextlib.suppress(RequestError):
            match await self._editor.request("elicitation/create", mode="form", message=message, requestedSchema=form):
                case {"action": "accept", "content": dict(said)}:
                    return [str(said.get(f"other{n}") or said.get(f"answer{n}") or "") for n in range(len(questions))]
        return []

    def notify(self, text: str) -> None:
        self._session.view.say(fenced(text))

    async def ask(self, question: str, *, secret: bool = False) -> str:
        if self.has_forms and not secret and (answers := await self.inquire([Inquiry(question)])):
            return answers[0].strip()
        raise NoAnswer("That needs an answer which the editor did not give. Do it in a terminal.")

    async def choose(self, question: str, options: Mapping[str, str], default: str | None = None) -> str:
        offered = [_option(key, name, "reject_once" if key == "no" else "allow_once") for key, name in options.items()]
        if picked := await self._pick_with_made_up_call({"title": question, "kind": "other"}, offered):
            return picked
        raise NoAnswer("No answer was given, so nothing was changed.")

    async def _details(self, question: Question) -> list[Json]:
        """All that the call would do. A title holds only its start."""
        request = question.request
        chat = self._session.chat
        lines = []
        for need in question.needs:
            where = f" (in {need.access.cwd})" if need.access.cwd not in ("", ".") else ""
            lines.append(f"It wants to {need.access}{where}")
        lines += question.reasons
        if question.caution:
            lines.append(f"Caution: {question.caution}")
        if request.name == "shell" and (command := request.input.get("command")):
            lines.append(f"$ {command}")
        elif any(need.access.permission not in ON_PATHS for need in question.needs):
            lines.append(to_json(request.input))
        content = []
        for path, hunks, note in await previews(request.name, request.input, chat.workspace, chat.launch.host.files):
            if not path:  # A patch that cannot be read is shown as it was written.
                lines.append(hunks)
                continue
            if note:
                lines.append(f"{path} {note}")
            content += calls.diffs(calls.absolute(path, chat.workspace), hunks)
        text = "\n".join(dict.fromkeys(lines))
        return content + calls.shown(text, len(text.encode(errors="replace")))

    async def _pick_with_made_up_call(self, call: Json, options: list[Json]) -> str | None:
        """Ask about something that is no call of this session's. ACP asks only about calls, so one is made up."""
        id = new_id()
        picked = None
        self._editor.update("tool_call", toolCallId=id, status="pending", **call)
        try:
            picked = await self._pick(call | {"toolCallId": id}, options)
        finally:
            is_allowed = any(it["optionId"] == picked and it["kind"] != "reject_once" for it in options)
            self._editor.update("tool_call_update", toolCallId=id, status="completed" if is_allowed else "failed")
        return picked

    async def _pick(self, call: Json, options: list[Json]) -> str | None:
        """The id of the option that the user picks. None for any other answer."""
        try:
            match await self._editor.request("session/request_permission", toolCall=call, options=options):
                case {"outcome": {"outcome": "selected", "optionId": str(id)}}:
                    return id if any(option["optionId"] == id for option in options) else None
        except RequestError as error:
            log.info("The editor could not ask for permission: %r", error)
        return None


def _option(id: str, name: str, kind: str) -> Json:
    return {"optionId": id, "name": name, "kind": kind}
