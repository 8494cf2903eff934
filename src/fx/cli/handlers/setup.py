import os

from fx.agent.launch import Launch
from fx.cli.arguments import Arguments, UsageError
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.setup import setup
from fx.commands.setup_draft import SetupOptions

_MAX_KEY_BYTES = 16 * 1024


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    if arguments.words and "--provider" in arguments:
        raise UsageError("Name the provider once.")
    window = arguments.number("--context-window", int, 1024, 100_000_000)
    options = SetupOptions(
        provider=arguments.words[0] if arguments.words else arguments.get("--provider"),
        model=arguments.get("--model"),
        base_url=arguments.get("--base-url"),
        protocol=arguments.get("--protocol"),
        key=_piped_key() if "--key-stdin" in arguments else None,
        key_variable=arguments.get("--key-env"),
        context_window=int(window) if window else None,
        check="--no-check" not in arguments,
    )
    return await setup(Launch([]), dialog, options)


def _piped_key() -> str:
    if os.isatty(0):
        raise UsageError("--key-stdin reads a pipe. Without it, fx asks for the key and does not show it.")
    with open(0, "rb", closefd=False) as pipe:
        line = pipe.readline(_MAX_KEY_BYTES)
    if not line.strip() or len(line) == _MAX_KEY_BYTES:
        raise UsageError("--key-stdin needs the key as the first line of the input.")
    return line.decode(errors="replace").strip()
