"""The methods that an editor calls."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from typing import Any

from acp import PROTOCOL_VERSION, WIRE_VALIDATION_CONTEXT, RequestError, schema
from acp.connection import Connection

import libfx
from fx import __version__
from fx.acp.buffers import Buffers
from fx.acp.content import Prompt, read_system_prompt
from fx.acp.editor import Editor, Notify
from fx.acp.errors import checked, extensions, failure, invalid
from fx.acp.servers import read_servers
from fx.acp.session import STOP_SECONDS, Session, timestamp
from fx.acp.wire import Json, Wire, log
from fx.agent.host import Host
from fx.agent.launch import Launch
from fx.agent.store import saved_sessions
from fx.commands.sessions import find_session, list_sessions
from fx.config.profile import create_profile
from fx.workspace.paths import Workspace
from libfx.host import Archive, new_id

PAGE = 100
_INTRODUCTION = {
    "protocolVersion": PROTOCOL_VERSION,
    "authMethods": [],
    "agentInfo": {"name": "fx", "title": "fx", "version": __version__},
    "agentCapabilities": {
        "loadSession": True,
        "promptCapabilities": {"image": True, "audio": False, "embeddedContext": True},
        "mcpCapabilities": {"http": True, "sse": True, "acp": True},
        "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "systemPrompt": {}, "additionalDirectories": {}},
        "_meta": {"fx": {"steering": True}},
    },
}


class Server:
    def __init__(self, launch: Launch, wire: Wire) -> None:
        self._launch = launch
        self._wire = wire
        self._connection = Connection(self._handle, wire, listening=False)
        self._capabilities: schema.ClientCapabilities | None = None
        """None until `initialize`."""
        self._is_terminal = True
        self._sessions: dict[str, Session] = {}
        self._listeners: dict[str, Notify] = {}
        self._reopening = asyncio.Lock()
        self._methods: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "initialize": self._initialize,
            "session/new": self._new,
            "session/load": lambda params: self._reopen(params, replay=True),
            "session/resume": lambda params: self._reopen(params, replay=False),
            "session/list": self._list,
            "session/close": self._close,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_option,
        }

    async def serve(self, stop: asyncio.Event) -> None:
        """Until the editor leaves or `stop` is set. Running turns are then cancelled, which saves them."""
        rivals = asyncio.create_task(self._connection.main_loop()), asyncio.create_task(stop.wait())
        try:
            await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
            for session in self._sessions.values():
                session.cancel()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wire.is_answered.wait(), STOP_SECONDS)
        finally:
            for task in rivals:
                task.cancel()
            await self._connection.close()
            await asyncio.gather(*(session.close() for session in self._sessions.values()))

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if is_notification and method != "session/cancel":
            match method, params:
                case "mcp/message", {"requestId": str(id), "method": str(inner)} if id in self._listeners:
                    inner_params = params.get("params")
                    self._listeners[id](inner, inner_params if isinstance(inner_params, dict) else None)
            return None
        try:
            return await self._answer(method, {} if params is None else params)
        except RequestError as error:
            if not is_notification:
                raise
            log.warning("%s was ignored. %r", method, error)
            return None

    async def _answer(self, method: str, params: Any) -> Json:
        if method not in self._methods:
            raise RequestError(-32601, f"fx has no method {method[:100]!r}.")
        is_initialized = self._capabilities is not None
        if is_initialized == (method == "initialize"):
            raise RequestError(-32600, "Send initialize first, and only once.")
        if not isinstance(params, dict):
            raise invalid("params is an object.")
        try:
            return await self._methods[method](params)
        except libfx.FxError as error:
            raise failure(error.info) from None
        except OSError as error:
            raise RequestError(-32603, str(error)) from None
        except RequestError:
            raise
        except Exception as error:
            log.exception("%s failed", method)
            raise RequestError(-32603, f"fx has a fault: {error!r}. Your work is saved.") from None

    async def _initialize(self, params: Json) -> Json:
        # Leniently: a capability that is not understood is one that the editor does not have.
        request = checked(schema.InitializeRequest, params, context=WIRE_VALIDATION_CONTEXT)
        self._capabilities = request.client_capabilities or schema.ClientCapabilities()
        said = extensions(params.get("clientCapabilities")) | extensions(params)
        self._is_terminal = said.get("terminal") is not False
        return _INTRODUCTION

    async def _new(self, params: Json) -> Json:
        id = new_id()
        session = await self._open(params, id)
        self._sessions[id] = session
        return {"sessionId": id, **session.opened(None)}

    async def _reopen(self, params: Json, *, replay: bool) -> Json:
        """Load or resume a session. If it is open already, it is closed once the request has proved sound."""
        id = checked(schema.CloseSessionRequest, params).session_id
        async with self._reopening, Archive(saved_sessions()) as archive:
            if id not in self._sessions:
                await find_session(archive, self._launch.workspace, id)
            session = await self._open(params, id)
            try:
                if earlier := self._sessions.pop(id, None):
                    await earlier.close()
                await session.recall(replay=replay)
                info = await session.chat.describe()
            except BaseException:
                await session.close()
                raise
            self._sessions[id] = session
        return session.opened(info)

    async def _open(self, params: Json, id: str) -> Session:
        assert self._capabilities
        # The package knows one form of system prompt, and would not say which server is wrong.
        plain: Json = {"cwd": self._launch.workspace.root} | params | {"mcpServers": [], "systemPrompt": None}
        place = checked(schema.NewSessionRequest, plain)
        added = [_folder(path) for path in place.additional_directories or ()]
        launch = self._launch.at(_folder(place.cwd), added)
        editor = Editor(self._wire, self._connection, self._capabilities, id, self._listeners)
        system_prompt = read_system_prompt(params)
        servers, problems = read_servers(params.get("mcpServers") or [], editor, launch.workspace.root)
        files = Buffers(editor, Workspace(launch.workspace.root, tuple(map(os.path.realpath, added))), place.cwd)
        launch.host = Host(files=files, is_terminal=self._is_terminal)
        create_profile()
        session = Session(editor, launch)
        try:
            for problem in problems:
                session.warn(problem)
            uses_profile = (
                extensions(params).get("profileMcpServers", session.chat.settings.acp_profile_servers) is True
            )
            await session.start(servers, profile_servers=uses_profile, system_prompt=system_prompt)
        except BaseException:
            await session.close()
            raise
        return session

    async def _list(self, params: Json) -> Json:
        request = checked(schema.ListSessionsRequest, params)
        if request.cwd and not _is_absolute(request.cwd):
            raise invalid("cwd must be an absolute path.")
        workspace = Workspace(os.path.realpath(request.cwd)) if request.cwd else None
        page = (await list_sessions(workspace, PAGE, request.cursor)).data
        unused = [
            {"sessionId": id, "cwd": session.chat.workspace.root, "updatedAt": timestamp(session.opened_at)}
            for id, session in list(self._sessions.items())
            if not request.cursor and workspace in (None, session.chat.workspace) and not await session.is_listed()
        ]
        saved = [
            {
                "sessionId": it["id"],
                "cwd": root,
                "title": it["title"],
                "updatedAt": timestamp(it["updated_at_ms"] / 1000),
            }
            for it in page["sessions"]
            if (root := it["workspace_root"])
        ]
        return {"sessions": unused + saved} | ({"nextCursor": page["next_cursor"]} if "next_cursor" in page else {})

    async def _close(self, params: Json) -> Json:
        session = self._session(checked(schema.CloseSessionRequest, params).session_id)
        del self._sessions[session.chat.id]
        await asyncio.shield(session.close())
        return {}

    async def _prompt(self, params: Json) -> Json:
        request = checked(schema.PromptRequest, {"prompt": []} | params)
        said = extensions(params)
        steers, continues = said.get("steer") is True, said.get("continueRecovery") is True
        return await self._session(request.session_id).prompt(
            Prompt(request.prompt), steers=steers, continues=continues
        )

    async def _cancel(self, params: Json) -> Json:
        self._session(checked(schema.CancelNotification, params).session_id).cancel()
        return {}

    async def _set_mode(self, params: Json) -> Json:
        request = checked(schema.SetSessionModeRequest, params)
        session = self._session(request.session_id)
        session.options.set_mode(request.mode_id)
        session.show_options()
        return {}

    async def _set_option(self, params: Json) -> Json:
        if isinstance(params.get("value"), bool):
            params = params | {"value": str(params["value"]).lower()}
        request = checked(schema.SetSessionConfigOptionSelectRequest, params)
        session = self._session(request.session_id)
        await session.options.set(request.config_id, request.value)
        session.show_options()
        return {"configOptions": session.options.listed()}

    def _session(self, id: str) -> Session:
        if id not in self._sessions:
            raise RequestError(-32002, f"The session {id[:100]!r} is not open. Load it, or start a new one.")
        return self._sessions[id]


def _is_absolute(path: str) -> bool:
    return os.path.isabs(path) and "\0" not in path


def _folder(path: str) -> str:
    if not (_is_absolute(path) and os.path.isdir(path)):
        raise invalid(f"{path[:300]!r} is not the absolute path of a folder.")
    return path
