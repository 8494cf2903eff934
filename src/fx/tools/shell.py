import errno
import time
from typing import Annotated, Any, Literal

import libfx
from fx.execution.output import Output
from fx.execution.runner import Exit
from fx.execution.terms import Command
from fx.tools.bench import Bench, require_folder

DEFAULT_TIMEOUT_SECONDS = 600
INLINE_BYTES = 16 * 1024

_DESCRIPTION = """\
Run a command in a new {shell} shell, and get its output and exit code. `cd` and `export` do not carry over. \
There is no terminal and no input. To start a server, end the command with `&` and send its output to a file; \
it runs until fx exits."""


def make(bench: Bench) -> libfx.Tool:
    description = _DESCRIPTION.format(shell=bench.runner.shell.rpartition("/")[2])
    default_timeout = bench.command_timeout or DEFAULT_TIMEOUT_SECONDS

    @libfx.tool(effect="non_idempotent_write", ordered=True, inline_bytes=INLINE_BYTES, description=description)
    async def shell(
        ctx: libfx.ToolContext,
        command: str,
        cwd: Annotated[str | None, "Default: the workspace"] = None,
        timeout_ms: Annotated[int | None, f"Default: {default_timeout * 1000:.0f}"] = None,
        action: Literal["run"] = "run",
    ) -> libfx.ToolResult:
        if not command.strip() or "\0" in command:
            raise libfx.ToolExecutionError(
                "The command is empty, or holds a NUL character.",
                suggestion=r"Send a shell command. To produce a NUL, use printf '\0'.",
                kind="invalid_command",
            )
        # The user's limit binds the model; the default does not.
        wanted = timeout_ms / 1000 if timeout_ms and timeout_ms > 0 else default_timeout
        timeout = min(wanted, bench.command_timeout or 86_400)
        output, began = Output(ctx.progress), time.monotonic()
        with bench.at(cwd or ".", "run a command in") as folder:
            require_folder(folder)
            terms = await bench.terms(ctx, Command(command, folder))
            try:
                exit = await bench.runner.run(command, folder, timeout, output, terms)
            except OSError as error:
                advice = "Write it to a script file, and run that." if error.errno == errno.E2BIG else "Tell the user."
                raise libfx.ToolExecutionError(f"The command did not start: {error}.", suggestion=advice) from None
        text = output.text()
        if text and not text.endswith("\n"):
            text += "\n"
        ending = _ending(exit, timeout, can_wait_longer=timeout != bench.command_timeout)
        return libfx.ToolResult(text + ending, _detail(exit, output, folder, began))

    return shell


def _ending(exit: Exit, timeout: float, *, can_wait_longer: bool) -> str:
    if exit.timed_out:
        advice = "Raise timeout_ms" if can_wait_longer else "That is the user's limit. Do less in one command"
        return f"[timed out after {timeout:g} s: the command and its children were killed. {advice}, or use `&`.]"
    return f"[exit_code: {exit.status}]" if exit.status >= 0 else f"[killed by signal {-exit.status}]"


def _detail(exit: Exit, output: Output, cwd: str, began: float) -> dict[str, Any]:
    return {
        "cwd": cwd,
        "exit_code": exit.status if exit.status >= 0 and not exit.timed_out else None,
        "signal": -exit.status if exit.status < 0 else None,
        "timed_out": exit.timed_out,
        "duration_ms": round((time.monotonic() - began) * 1000),
        "stdout_bytes": output.sizes[0],
        "stderr_bytes": output.sizes[1],
        "truncated": sum(output.sizes) > INLINE_BYTES,
    }
