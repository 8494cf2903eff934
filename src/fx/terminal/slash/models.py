"""Commands that choose the model, and what is asked of it."""

import asyncio

import libfx
from fx.commands.model_choice import efforts_of, speed_of, speeds_of, use_model
from fx.commands.slash.table import misuse
from fx.config.choice import named_model
from fx.config.routes import Route, choose_route
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.model_picker import CURRENT, ModelPicker
from fx.terminal.slash.picker import Picker, Row


async def model(shell: Shell, words: str) -> None:
    """A model's exact id is taken at once."""
    await _choose(shell, words, may_skip_list=True)


async def browse(shell: Shell, words: str) -> None:
    await _choose(shell, words, may_skip_list=False)


async def effort(shell: Shell, words: str) -> None:
    choice = shell.chat.require_choice()
    id = choice.model.id
    levels = efforts_of(choice.provider.info(choice.model.id))
    if not levels:
        raise libfx.FxError(f"{id} takes no effort level.", code="InvalidArguments")
    if words and words not in levels:
        raise misuse("effort", f"{id} takes one of: {', '.join(levels)}.")
    level = words or await _pick(shell, f"Effort for {id}", levels, choice.model.effort or "auto")
    await _use(shell, choice.route, id, level, speed_of(choice.model))


async def fast(shell: Shell, words: str) -> None:
    await _switch(shell, "fast", words)


async def ultrafast(shell: Shell, words: str) -> None:
    await _switch(shell, "ultrafast", words)


async def _choose(shell: Shell, words: str, *, may_skip_list: bool) -> None:
    settings, choice = shell.chat.settings, shell.chat.choice
    route = choose_route(settings)
    current = choice.model.id if choice else (named_model(settings, route) or [""])[0]
    level, speed = (choice.model.effort or "auto", speed_of(choice.model)) if choice else ("auto", "standard")
    picker = ModelPicker(route, current, words)
    loading = shell.spawn(picker.load(shell))
    try:
        if may_skip_list and words and words not in route.provider.models:
            await asyncio.wait([loading])
        is_exact = may_skip_list and words in route.provider.models
        id = words if is_exact else await shell.show(picker)
    finally:
        loading.cancel()
    info = route.provider.info(id)
    levels, speeds = efforts_of(info), speeds_of(info)
    level, speed = level if level in levels else "auto", speed if speed in speeds else "standard"
    if not is_exact:
        level = await _pick(shell, f"Effort for {id}", levels, level) if info.efforts else level
        speed = await _pick(shell, f"Speed for {id}", speeds, speed) if len(speeds) > 1 else speed
    await _use(shell, route, id, level, speed)


async def _pick(shell: Shell, title: str, options: dict[str, str], current: str) -> str:
    rows = [Row(name, name, meaning, CURRENT if name == current else "") for name, meaning in options.items()]
    return await shell.show(Picker(title, rows, at=current))


async def _switch(shell: Shell, speed: str, words: str) -> None:
    if words not in ("", "on", "off"):
        raise misuse(speed)
    choice = shell.chat.require_choice()
    before = speed_of(choice.model)
    if words == "off" or (not words and before == speed):
        speed = "standard" if before == speed else before
    await _use(shell, choice.route, choice.model.id, choice.model.effort or "auto", speed)


async def _use(shell: Shell, route: Route, id: str, level: str, speed: str) -> None:
    report = use_model(shell.chat.launch, route, id, level, speed)
    await shell.use()
    shell.say(report.text)
