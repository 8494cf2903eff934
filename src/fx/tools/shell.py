import errno
import time
from typing import TYPE_CHECKING, Annotated, Any, Literal

import libfx
from fx.execution.output import Output
from fx.execution.runner import CROWDED_OUT, Order, Outcome
from fx.execution.terms import Command
from fx.tools.bench import Bench, require_folder

if TYPE_CHECKING:
    from fx.execution.jobs import Job

INLINE_BYTES = 16 * 1024
RUN_YIELD_MS = 30_000
INTERACT_YIELD_MS = 5_000
MAX_YIELD_MS = 300_000

_DESCRIPTION = """\
Run a command in a new {shell} shell, and get its output and exit code. `cd` and `export` do not carry over. \
One that outlasts yield_time_ms goes on in the background: `interact` waits for more output, and `stop` ends it. \
Wait for any whose result you need, as fx may exit after your final reply, and that kills it. \
A sandbox may allow no network, and writes only to the workspace and $TMPDIR. Its /tmp is not the one that the file \
tools see."""


def make(bench: Bench) -> libfx.Tool:
    description = _DESCRIPTION.format(shell=bench.runner.shell.rpartition("/")[2])

    @libfx.tool(effect="non_idempotent_write", ordered=True, inline_bytes=INLINE_BYTES, description=description)
    async def shell(
        ctx: libfx.ToolContext,
        command: str = "",
        cwd: Annotated[str | None, "Default: the workspace"] = None,
        network: Annotated[bool, "Ask for the network, as to install packages"] = False,
        sandbox: Annotated[bool, "false asks to run outside it"] = True,
        yield_time_ms: Annotated[int | None, f"Default: {RUN_YIELD_MS}. Use 1000 for a server"] = None,
        timeout_ms: int | None = None,
        tty: Annotated[bool, "For a program that you must type into"] = False,
        profile: Annotated[Literal["user", "clean"], "clean skips the user's startup files"] = "user",
        reload: Annotated[bool, "Read the startup files again"] = False,
        action: Literal["run", "interact", "stop"] = "run",
        session_id: Annotated[str | None, "For interact and stop"] = None,
        chars: Annotated[str, "Keys for interact to type; \\n is Enter"] = "",
        force: Annotated[bool, "Stop with SIGKILL"] = False,
    ) -> libfx.ToolResult:
        if action != "run":
            job = _find(bench, session_id)
            await (job.stop(force=force) if action == "stop" else _interact(job, chars, yield_time_ms, ctx))
            return _news(job)
        _check(command, session_id, chars)
        # The user's limit binds the model.
        limits = [bench.command_timeout, min(timeout_ms, 10**10) / 1000 if timeout_ms and timeout_ms > 0 else None]
        timeout = min(filter(None, limits), default=None)
        patience = _seconds(yield_time_ms, INTERACT_YIELD_MS if tty else RUN_YIELD_MS)
        if reload:
            await bench.runner.load_shell(again=True)
        with bench.at(cwd or ".", "run a command in") as folder:
            require_folder(folder)
            terms = await bench.terms(ctx, Command(command, folder, network, sandbox))
            order = Order(command, folder, terms, profile, tty, timeout, patience, bench.workspace.added)
            output = Output(ctx.progress)
            try:
                outcome = await bench.runner.run(order, output, bench.sandbox)
            except OSError as error:
                advice = "Write it to a script file, and run that." if error.errno == errno.E2BIG else "Tell the user."
                raise libfx.ToolExecutionError(f"The command could not run: {error}.", suggestion=advice) from None
        return _result(output, outcome, _ending(outcome, timeout, bench.command_timeout), folder)

    return shell


def _check(command: str, session_id: str | None, chars: str) -> None:
    if not command.strip() and (session_id or chars):
        raise libfx.ToolExecutionError(
            "There is no command to run.",
            suggestion='For a command that is running, set action to "interact" or "stop".',
            kind="invalid_command",
        )
    if not command.strip() or "\0" in command:
        raise libfx.ToolExecutionError(
            "The command is empty, or holds a NUL character.",
            suggestion=r"Send a shell command. To produce a NUL, use printf '\0'.",
            kind="invalid_command",
        )


def _seconds(wanted_ms: int | None, default_ms: int) -> float:
    return max(0, min(default_ms if wanted_ms is None else wanted_ms, MAX_YIELD_MS)) / 1000


def _find(bench: Bench, id: str | None) -> "Job":
    jobs = bench.runner.jobs(bench.workspace.root)
    if job := jobs.get(id or ""):
        return job
    running = "; ".join(f"{id} ({job.record.command[:60]})" for id, job in jobs.items() if job.running)
    raise libfx.ToolExecutionError(
        f"There is no background command {id[:60]}." if id else "This action needs a session_id.",
        suggestion=f"These are running: {running}." if running else "None is running. They end when fx exits.",
        kind="not_found",
    )


async def _interact(job: "Job", chars: str, yield_time_ms: int | None, ctx: libfx.ToolContext) -> None:
    if chars and job.running:
        if not job.process.has_terminal:
            raise libfx.ToolExecutionError(
                f"{job.record.id} has no terminal to type into.",
                suggestion="Stop it, and run it again with tty=true.",
                kind="invalid_command",
            )
        keys = chars.encode(errors="replace")
        if (sent := await job.process.type(keys, INTERACT_YIELD_MS / 1000)) < len(keys):
            raise libfx.ToolExecutionError(
                f"{job.record.id} took only {sent} of {len(keys)} bytes.",
                suggestion="Call interact without chars, to see what it is doing.",
            )
    until_quiet = bool(chars) and yield_time_ms is None
    await job.wait(_seconds(yield_time_ms, INTERACT_YIELD_MS), ctx.progress, until_quiet=until_quiet)


def _news(job: "Job") -> libfx.ToolResult:
    record = job.record
    if job.running:
        ending = _running(job)
    elif record.exit_code is not None:
        ending = f"[exit_code: {record.exit_code}]"
    else:
        ending = " ".join(filter(None, [f"[{record.id} has {record.state}.", record.diagnostic])) + "]"
    outcome = Outcome(record.exit_code, job.process.timed_out, job, job.layout)
    return _result(job.take(), outcome, ending, record.cwd)


def _running(job: "Job") -> str:
    url = f" The user can open it at {job.record.server_url}" if job.record.server_url else ""
    return f'[still running, as session_id "{job.record.id}". Use action "interact" or "stop".{url}]'


def _ending(outcome: Outcome, timeout: float | None, users_limit: float | None) -> str:
    if outcome.timed_out:
        advice = "That is the user's limit. Do less in one command" if timeout == users_limit else "Raise timeout_ms"
        return f"[timed out after {timeout:g} s: the command and its children were killed. {advice}.]"
    lines = []
    if (status := outcome.status) is not None:
        lines.append(f"[exit_code: {status}]" if status >= 0 else f"[killed by signal {-status}]")
    if outcome.job:
        lines.append(_running(outcome.job).replace("[", "[what it started is " if lines else "[", 1))
    if outcome.crowded_out:
        lines.append(f"[{CROWDED_OUT}.]")
    return "\n".join(lines)


def _result(output: Output, outcome: Outcome, ending: str, cwd: str) -> libfx.ToolResult:
    text = output.text()
    status = outcome.status
    if outcome.layout and text:
        from fx.execution.sandbox.blocked import explain

        if notice := explain(text, outcome.layout, failed=bool(status)):
            ending = f"[The sandbox may be the cause. {notice}]\n{ending}"
    detail: dict[str, Any] = {
        "cwd": cwd,
        "exit_code": status if status is not None and status >= 0 and not outcome.timed_out else None,
        "signal": -status if status and status < 0 else None,
        "timed_out": outcome.timed_out,
        "duration_ms": round((time.time() - output.began) * 1000),
        "stdout_bytes": output.sizes[0],
        "stderr_bytes": output.sizes[1],
        "truncated": sum(output.sizes) > INLINE_BYTES,
    }
    if outcome.job:
        record = outcome.job.record
        detail |= {"kind": "background", "session_id": record.id, "state": record.state}
        detail |= {"output_file": record.log_path, "server_url": record.server_url}
    return libfx.ToolResult(text + ("\n" if text[-1:] not in "\n" else "") + ending, detail)
