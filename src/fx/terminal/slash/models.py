"""Commands that choose the model, and what is asked of it."""

import libfx
from fx.commands.model_choice import efforts_of, speed_of, speeds_of, use_model
from fx.commands.models import catalog_of, facts, summary
from fx.config.choice import Choice, named_model
from fx.config.routes import Route, choose_route
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.picker import Picker, Row
from fx.terminal.slash.table import misuse

_CURRENT = "current"


class ModelPicker(Picker):
    """A catalog may be incomplete, so what was typed can be chosen too, once nothing else matches."""

    def matches(self) -> list[Row]:
        typed = [Row(self.query, self.query, "Not in the list: use it anyway")] * (len(self.query.split()) == 1)
        return [*super().matches()] or typed


async def model(shell: Shell, words: str) -> None:
    """A model's exact id is taken at once."""
    await _choose(shell, words, may_skip_list=True)


async def browse(shell: Shell, words: str) -> None:
    await _choose(shell, words, may_skip_list=False)


async def effort(shell: Shell, words: str) -> None:
    choice = _in_use(shell)
    id, levels = choice.model.id, efforts_of(choice.provider.info(choice.model.id))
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
    picker = ModelPicker(f"Models of {route.provider.name}", query=words)
    if may_skip_list and words in route.provider.models:
        id = words
    else:
        await _list(shell, route, picker, current)
        id = words if may_skip_list and words in route.provider.models else await shell.show(picker)
    info = route.provider.info(id)
    levels, speeds = efforts_of(info), speeds_of(info)
    level, speed = level if level in levels else "auto", speed if speed in speeds else "standard"
    if not (may_skip_list and id == words):
        level = await _pick(shell, f"Effort for {id}", levels, level) if info.efforts else level
        speed = await _pick(shell, f"Speed for {id}", speeds, speed) if len(speeds) > 1 else speed
    await _use(shell, route, id, level, speed)


async def _list(shell: Shell, route: Route, picker: Picker, current: str) -> None:
    try:
        route.provider.models = route.connection.describe(await catalog_of(route, shell))
    except libfx.ModelError as error:
        picker.warning = f"The models could not be listed. {error}"
    known = {**({current: route.provider.info(current)} if current else {}), **route.provider.models}
    picker.rows = [
        Row(id, id, summary(known[id]), _CURRENT * (id == current), facts(known[id])[2]) for id in sorted(known)
    ]
    picker.update(None if picker.query else current)


async def _pick(shell: Shell, title: str, options: dict[str, str], current: str) -> str:
    rows = [Row(name, name, meaning, _CURRENT * (name == current)) for name, meaning in options.items()]
    return await shell.show(Picker(title, rows, at=current))


async def _switch(shell: Shell, speed: str, words: str) -> None:
    if words not in ("", "on", "off"):
        raise misuse(speed)
    choice = _in_use(shell)
    before = speed_of(choice.model)
    if words == "off" or (not words and before == speed):
        speed = "standard" if before == speed else before
    await _use(shell, choice.route, choice.model.id, choice.model.effort or "auto", speed)


async def _use(shell: Shell, route: Route, id: str, level: str, speed: str) -> None:
    report = use_model(shell.chat.launch, route, id, level, speed)
    await shell.use()
    shell.notify(report.text)


def _in_use(shell: Shell) -> Choice:
    if shell.chat.choice is None:
        raise libfx.FxError("No model is set up yet. Run /setup.", code="NoModel")
    return shell.chat.choice
