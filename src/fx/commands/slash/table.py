"""Every slash command. The `/` menu, `/help`, dispatch and editors all read this table."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import libfx


class Command(NamedTuple):
    name: str
    """Without its slash."""
    summary: str
    handler: str
    """`module:function` under `fx.terminal.slash`, imported only when it runs: `async (shell, words: str) -> None`."""
    usage: str = ""
    """What may follow the name. If it does not start with "[", choosing it in the menu waits for more."""
    aliases: tuple[str, ...] = ()
    needs_idle: bool = False
    """It is refused while a turn runs."""
    is_shared: bool = False
    """It needs no screen. Its handler is in this package: `async (chat, words: str, dialog) -> str`."""


_shared = partial(Command, is_shared=True)


TOPICS = {
    "Session": (
        Command("new", "Start a new session, and stop background commands", "sessions:new", needs_idle=True),
        Command("clear", "Start a new session, and keep background commands", "sessions:clear", needs_idle=True),
        Command(
            "compact", "Summarise the older messages, to make room", "sessions:compact", "[FOCUS]", needs_idle=True
        ),
        Command(
            "resume", "Find a saved session and go on with it", "sessions:resume", "[last|ID|TEXT]", needs_idle=True
        ),
        Command("rename", "Give this session a title", "sessions:rename", "TITLE"),
        # After those, so that /re or /res and Enter forgets nothing.
        Command("reset", "Have the model forget this session so far", "sessions:reset", needs_idle=True),
        Command("continue", "Finish a turn that was cut off", "sessions:carry_on", needs_idle=True),
        Command("plan", "Turn plan mode on or off, or plan a task", "sessions:plan", "[TASK]"),
        Command("transcript", "Read the whole session, with tool output", "transcript:transcript"),
        Command("subagents", "See and direct the subagents", "subagents:subagents", aliases=("agents",)),
        _shared("export", "Write this session to a Markdown or .jsonl file", "export:export", "[PATH]"),
        Command("copy", "Copy the last reply", "sessions:copy"),
    ),
    "Rewind": (
        Command(
            "rewind",
            "Take the files or the conversation back to before a prompt",
            "rewind:rewind",
            "[N] [files|conversation]",
            needs_idle=True,
        ),
        Command("undo", "Take back the last prompt, and what it changed", "rewind:undo", needs_idle=True),
        Command("redo", "Undo the last rewind", "rewind:redo", needs_idle=True),
        Command("fork", "Branch into a new session, here or N prompts back", "rewind:fork", "[N]", needs_idle=True),
        Command("diff", "Show what this session has changed", "rewind:diff", "[PATH]"),
    ),
    "Model": (
        Command("model", "Choose the model, its effort and its speed", "models:model", "[ID|TEXT]", needs_idle=True),
        Command("models", "Browse the provider's models", "models:browse", "[TEXT]", needs_idle=True),
        Command("effort", "Set how hard the model thinks", "models:effort", "[LEVEL]", needs_idle=True),
        Command("fast", "Use the model's faster, dearer tier", "models:fast", "[on|off]", needs_idle=True),
        Command("ultrafast", "Use its fastest tier", "models:ultrafast", "[on|off]", needs_idle=True),
    ),
    "Account": (
        Command("setup", "Set up a provider, a key and a model", "accounts:setup", "[PROVIDER]", needs_idle=True),
        Command("provider", "Switch to another provider", "accounts:provider", "[NAME]", needs_idle=True),
        Command("login", "Sign in to a plan, or to Vercel", "accounts:login", "[vercel|codex|grok]", needs_idle=True),
        Command("logout", "Sign out, or forget a stored key", "accounts:logout", "[VENDOR|PROVIDER]", needs_idle=True),
        Command("usage", "Show tokens and cost", "reports:usage", "[24h|7d|30d|today|month]", ("cost",)),
        Command("budget", "Show or limit what this session spends", "reports:budget", "[cost DOLLARS|tokens N|off]"),
        _shared("credits", "Show the balance at the AI Gateway", "reports:credits", aliases=("balance",)),
    ),
    "Access": (
        _shared(
            "permissions",
            "Show or set the permission mode",
            "access:permissions",
            "[ask|auto|yolo|reset|remember allow|deny TOOL JSON|revoke ID]",
        ),
        _shared(
            "allowlist",
            "Show or change the saved allow rules",
            "access:allowlist",
            "[view] [local|user] [add|remove KIND PATTERN|reset GROUP]",
        ),
        _shared("sandbox", "Show or set how commands are confined", "access:sandbox", "[auto|os|none]"),
        _shared("workspace", "List, add or remove folders", "access:workspace", "[list|add PATH|remove PATH|clear]"),
    ),
    "Commands": (
        _shared("background", "List or stop background commands", "processes:background", "[open|logs|stop ID|last]"),
        _shared("shell", "Read your shell's start-up files again", "processes:reload_shell", "reload"),
    ),
    "Skills": (
        _shared(
            "skills",
            "List, install or create skills",
            "skills:skills",
            "[list|show NAME|install SOURCE [--skill NAME]|create NAME|remove NAME|path]",
        ),
    ),
    "MCP": (
        _shared(
            "mcp",
            "List, add, approve or sign in to MCP servers",
            "mcp:mcp",
            "[list|add|remove|show|reload|login|logout|trust|resource|prompt|path]",
        ),
        _shared("connectors", "List or approve connectors", "connectors:connectors", "[list|show|approve|reject]"),
    ),
    "Images": (
        Command("image", "Attach an image to the next prompt", "images:image", "PATH", ("img",)),
        Command("images", "List or drop the attached images", "images:images", "[clear]"),
        Command("paste", "Attach the image on the clipboard", "images:paste"),
    ),
    "Settings": (
        Command("settings", "Change the settings", "settings:settings", "[TEXT]", needs_idle=True),
        Command(
            "statusline", "Add to the status line, or take away", "settings:statusline", "context|session|workspace"
        ),
        Command("sound", "Turn the bell on or off", "settings:sound", "[on|off|max]"),
    ),
    "General": (
        Command("help", "List the commands and the keys", "help:help", "[COMMAND]"),
        _shared("status", "Show the settings in effect", "reports:status"),
        _shared("stats", "Count what this session has done", "reports:stats"),
        Command("trace", "Write a private diagnostic for a bug report", "reports:trace", "[NOTE]", ("feedback",)),
        _shared("version", "Show the version", "reports:version"),
        Command("quit", "Leave fx", "sessions:quit", aliases=("exit",)),
    ),
}
COMMANDS = tuple(command for commands in TOPICS.values() for command in commands)
BY_NAME = {name: command for command in COMMANDS for name in (command.name, *command.aliases)}


def function_of(command: Command) -> Callable[..., Awaitable[Any]]:
    module, _, name = command.handler.partition(":")
    package = __package__ if command.is_shared else "fx.terminal.slash"
    function: Callable[..., Awaitable[Any]] = getattr(import_module(f"{package}.{module}"), name)
    return function


def misuse(name: str, why: str = "") -> libfx.FxError:
    """The error that says how a command is used."""
    return libfx.FxError(f"{why} Use: /{name} {BY_NAME[name].usage}".strip(), code="InvalidArguments")
