"""`fx ask`: one turn, without the interactive shell."""

import asyncio
import contextlib
import os
from typing import Any

import libfx
from fx.agent.budget import BUDGET_SPENT
from fx.agent.coder import Coder
from fx.agent.launch import Launch
from fx.agent.recovery import GO_ON, how_to_recover, own_workspace, was_stopped
from fx.agent.store import keep_charges, saved_sessions
from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.piped import read_prompt
from fx.cli.signals import Interruption
from fx.commands.transcript import turn_logs
from fx.config.choice import Choice, choose_model
from fx.config.profile import create_profile
from fx.permissions.questions import Asker
from fx.terminal.streams import DIM, RED, YELLOW, Stream
from fx.terminal.turn_view import TurnView
from fx.tools.traits import traits_of
from libfx.host import one_line

_STOPS = {
    "cancelled": ("Cancelled", "The turn was cancelled."),
    "refused": ("ModelRefused", "The model refused to answer."),
    "max_output_tokens": ("OutputLimitReached", "The reply was cut off by the model's output limit."),
    "max_model_turns": ("StepLimitReached", "The turn reached its step limit, max_agent_steps."),
    "idle": ("NothingToRecover", "That session has no unfinished turn. To add one, give a prompt."),
}


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    _check(arguments)
    launch = announced_launch(arguments, err)
    prompt = None if "--continue-recovery" in arguments else read_prompt(arguments.words, err)
    return asyncio.run(Ask(arguments, launch, announced_choice(launch, err), out, err).run(prompt))


def announced_launch(arguments: Arguments, err: Stream) -> Launch:
    """Any warnings about the settings are printed."""
    launch = launch_from(arguments)
    for warning in launch.settings().warnings:
        err.line(f"fx: {warning}", YELLOW)
    return launch


def announced_choice(launch: Launch, err: Stream) -> Choice:
    """Any warnings about the model are printed."""
    choice = choose_model(launch.settings())
    choice.route.require_credential()
    for warning in choice.warnings:
        err.line(f"fx: {warning}", YELLOW)
    return choice


def _check(arguments: Arguments) -> None:
    resumes = "--resume" in arguments or "--resume-id" in arguments
    if "--resume" in arguments and "--resume-id" in arguments:
        raise UsageError("Give --resume or --resume-id, not both.")
    if resumes and "--no-save" in arguments:
        raise UsageError("--no-save cannot be used with --resume, which adds to a saved session.")
    if "--continue-recovery" in arguments and (arguments.words or "--image" in arguments or not resumes):
        raise UsageError("--continue-recovery needs --resume, and takes no prompt.")
    _timeout(arguments)


def _timeout(arguments: Arguments) -> float | None:
    return arguments.number("--timeout", float, 0.001, 86_400)


class Ask:
    """One run of `fx ask`, from opening the store to printing how it ended."""

    def __init__(self, arguments: Arguments, launch: Launch, choice: Choice, out: Stream, err: Stream) -> None:
        self._arguments = arguments
        self._launch = launch
        self._choice = choice
        self._out = out
        self._err = err
        self._saves = "--no-save" not in arguments
        self._prints_reply = "--json" not in arguments and "--quiet" not in arguments
        self._higher_limits = ""
        """If the budget ended the turn: the flags that would let it go on."""
        self._view = TurnView(out if self._prints_reply else Stream(None), err, theme=launch.settings().theme)

    @property
    def reply(self) -> str:
        return self._view.log.final

    async def run(self, prompt: str | None) -> int:
        """With no prompt, it finishes the resumed session's last turn."""
        images = await self._images()
        interruption = Interruption()
        if self._saves:
            create_profile()
        durability = saved_sessions() if self._saves else libfx.memory()
        coder = Coder(
            self._choice,
            self._launch,
            durability,
            asker=self._asker(),
            warn=self._warn,
            keep_logs=self._saves,
            can_rewind=self._saves,
        )
        self._view.on_full = coder.warn_of_guessed_window
        async with coder:
            info = await self._resumed(durability)
            workspace = own_workspace(info) if info and prompt is None else self._launch.workspace
            system = self._arguments.get("--system")
            timeout = _timeout(self._arguments)
            session = coder.session(workspace, info.id if info else None, system=system, timeout=timeout)
            if info and prompt is None and was_stopped(info):
                prompt = GO_ON
            elif info and prompt is not None and info.unfinished:
                self._warn("The last turn is unfinished. Its steps are kept, and this prompt follows them.")
            signal = interruption.event
            await coder.prepare(workspace, signal)
            if prompt is None:
                turn = session.resume(signal=signal)
            else:
                skills = coder.skills_named(workspace, self._typed() or prompt)
                turn = session.prompt([prompt, *skills, *images], signal=signal, plan_mode=False)
            error = await self._follow(turn, resumed=bool(info))
            await self._check_budget(await coder.budget.of(session.id), session.id, error)
            self._warn_of_jobs(coder, workspace.root)
        if not self._saves:
            await keep_charges(durability)
        exit_code = interruption.exit_code or (1 if error else 0)
        self._finish(error, exit_code, session.id if self._saves and (info or self._view.log.prompt) else "")
        return exit_code

    async def _images(self) -> list[dict[str, Any]]:
        if not (paths := self._arguments.all("--image")):
            return []
        from fx.workspace.images import image_blocks

        blocks = await image_blocks(paths)
        model = self._choice.model.id
        traits_of(self._choice.provider, model, self._launch.settings().vision_model).require_sight(model)
        return blocks

    def _typed(self) -> str:
        """The prompt without piped input, in which a $ is most likely a variable and not a skill."""
        return " ".join(word for word in self._arguments.words if word != "-")

    def _warn_of_jobs(self, coder: Coder, root: str) -> None:
        for id, job in coder.runner.jobs(root).items():
            if job.running:
                self._warn(f"{id} was still running, and ends with fx: {one_line(job.record.command, 200)}")

    def _asker(self) -> Asker | None:
        if not os.isatty(0) or not (self._prints_reply or "--prompt-permissions" in self._arguments):
            return None
        if not self._err.is_terminal and "--prompt-permissions" not in self._arguments:
            return None  # Nobody would see the question.
        from fx.terminal.approval import TerminalAsker

        return TerminalAsker(0, self._err)

    async def _resumed(self, durability: libfx.Durability) -> libfx.SessionInfo | None:
        wanted = self._arguments.get("--resume")
        if wanted is None and "--resume-id" not in self._arguments:
            return None
        from fx.commands.sessions import find_session
        from libfx.host import Archive

        id = self._arguments.get("--resume-id") if wanted in (None, "last") else wanted
        async with Archive(durability) as archive:
            info = await find_session(archive, self._launch.workspace, id)
            if info.unfinished and "--continue-recovery" in self._arguments:
                for cut in turn_logs(await archive.events(info.id))[-1:]:
                    self._view.log.carry_over(cut)
            return info

    async def _follow(self, turn: libfx.Turn, *, resumed: bool) -> libfx.ErrorInfo | None:
        if resumed:
            with contextlib.suppress(libfx.FxError):  # The turn's result reports it.
                try:
                    async with asyncio.timeout(1):
                        await turn.accepted
                except TimeoutError:
                    self._warn("Waiting for the session. Another fx is probably working in it.")
        try:
            result = await self._view.follow(turn)
        except libfx.FxError as error:
            return libfx.ErrorInfo(type(error).__name__, str(error), error.code)
        if result.error or result.stop_reason == "end_turn":
            return result.error
        code, message = _STOPS[result.stop_reason]
        return libfx.ErrorInfo("FxError", message, code)

    async def _check_budget(self, budget: libfx.Budget, session: str, error: libfx.ErrorInfo | None) -> None:
        if not (budget.max_cost or budget.max_tokens):
            return
        spent = await budget.spent(session)
        if error and error.code == BUDGET_SPENT:
            limits = ("--max-cost", budget.max_cost, spent.cost), ("--max-tokens", budget.max_tokens, spent.tokens)
            reached = "".join(f" {flag} MORE" for flag, limit, used in limits if limit and used >= limit)
            self._higher_limits = reached or " --max-cost 0 --max-tokens N"  # A price was missing.
        if budget.max_cost and (unpriced := spent.unpriced):
            advice = "`fx help usage` says how to give a model's prices."
            self._warn(f"Requests with no known price, which --max-cost cannot count: {unpriced}. {advice}")

    def _finish(self, error: libfx.ErrorInfo | None, exit_code: int, session_id: str) -> None:
        if error:
            self._err.line(f"fx: {error.message}", RED)
            if session_id and error.code == libfx.FxJournalInvalidError.code:
                self._err.line(how_to_recover(session_id), DIM)
            if session_id and (self._view.log.steps or self._higher_limits):
                command = f"fx ask --resume {session_id} --continue-recovery{self._higher_limits}"
                self._err.line(f"The session is saved. To go on: {command}", DIM)
        elif not self._view.log.final.strip():
            self._warn("The model ended the turn without a reply.")
        if "--json" in self._arguments:
            from fx.cli.ask_json import ask_json
            from fx.cli.json_line import print_json

            print_json(self._out, ask_json(self._view.log, error, exit_code, self._choice.model.id, session_id))

    def _warn(self, text: str) -> None:
        self._err.line(f"fx: {text}", YELLOW)
