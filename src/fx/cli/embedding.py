"""`fx.create_terminal`: the shell inside another program."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import libfx
from fx.agent.host import Host
from fx.agent.store import saved_sessions
from fx.cli.arguments import Arguments, UsageError, parse
from fx.cli.flags import launch_from
from fx.cli.running_shell import open_shell
from fx.config.settings import Layer
from fx.permissions.questions import Answer, Asker, Decision, Question
from fx.terminal.shell.hosted import FxTerminal, Hosted, TerminalAdapter
from fx.terminal.shell.shell import Shell
from libfx.host import OnPermission, call_off_loop, check_options

_CHOICES: dict[object, Decision] = {"allow_once": "once", "allow_always": "session", "reject_once": "no", None: "no"}


async def create_terminal(
    terminal: TerminalAdapter,
    *,
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    workspace: str | os.PathLike[str] | None = None,
    model: str | libfx.Model | None = None,
    provider: str | libfx.Provider | None = None,
    instructions: str | None = None,
    tools: Iterable[libfx.Tool] = (),
    built_in_tools: bool = True,
    durability: libfx.Durability | None = None,
    on_permission: OnPermission | None = None,
    on_event: Callable[[libfx.Diagnostic], object] | None = None,
) -> FxTerminal:
    """Start fx's shell on a terminal of your own. `args` are those of bare `fx`, and `env` describes the terminal."""
    given = {"model": model, "provider": provider, "tools": tools, "on_permission": on_permission, "on_event": on_event}
    check_options({name: value for name, value in given.items() if value is not None})
    if isinstance(model, libfx.ScriptedModel):
        raise TypeError("model must be a model's id or a libfx.Model: the shell needs a provider.")
    tools = tuple(tools)
    if not all(isinstance(tool, libfx.Tool) for tool in tools):
        raise TypeError("Each of the tools must be a libfx.Tool: see @libfx.tool.")
    if not (isinstance(durability, libfx.Durability | None) and isinstance(instructions, str | None)):
        raise TypeError("durability must be libfx.local(...) or libfx.memory(), and instructions a string.")
    host = Host(
        tools=tools,
        built_in_tools=bool(built_in_tools),
        instructions=instructions,
        asker=on_permission and _asker(on_permission),
        on_event=on_event,
        durability=durability,
    )
    hosted = Hosted(terminal, {"TERM": "xterm-256color", **(env or {})})
    try:
        arguments = _read(args)
        launch = launch_from(arguments, _layer(model, provider, durability), root=workspace, host=host)
    except UsageError as error:
        raise libfx.FxError(str(error), code="InvalidArguments") from None
    shell = Shell(hosted, launch, durability or saved_sessions())
    return FxTerminal(hosted, shell, await open_shell(arguments, shell))


def _read(args: Sequence[str]) -> Arguments:
    if isinstance(args, str) or not all(isinstance(word, str) for word in args):
        raise TypeError('args must be a list of strings, as in ["--resume", "last"].')
    arguments = parse(list(args))
    if arguments.mistake:
        raise arguments.mistake
    if arguments.command not in ("", "resume") or {"--help", "--version", "--record"} & dict(arguments.given).keys():
        raise UsageError("args are the options and the prompt of the shell, without --help, --version or --record.")
    return arguments


def _layer(
    model: str | libfx.Model | None, provider: str | libfx.Provider | None, store: libfx.Durability | None
) -> Layer:
    """The settings that the arguments amount to. With a host's store, the profile gets no copy of prompts or files."""
    values: dict[str, Any] = {"host_provider" if isinstance(provider, libfx.Provider) else "provider": provider}
    if isinstance(model, libfx.Model):
        values |= {"effort": model.effort, "fast_mode": model.fast, "ultrafast_mode": model.ultrafast}
    if store:
        values |= {"snapshots": False, "prompt_history.enabled": False}
    return Layer(source="flag", model=model.id if isinstance(model, libfx.Model) else model, **values)


def _asker(on_permission: OnPermission) -> Asker:
    async def ask(question: Question) -> Answer:
        """If it raises, the call is refused."""
        if (decision := await call_off_loop(on_permission, question.request)) not in _CHOICES:
            raise ValueError(f"on_permission gave {decision!r:.80}, not allow_once, allow_always or reject_once")
        return Answer(_CHOICES[decision])

    return ask
