"""A session's mode and model, as the options that an editor shows. A change is that session's, and is not saved."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping

import libfx
from fx.acp.errors import invalid
from fx.acp.wire import Json
from fx.agent.chat import Chat
from fx.commands.model_choice import efforts_of, speed_of, speeds_of
from fx.commands.models import catalog_of, summary
from fx.commands.provider import describe_providers
from fx.config.choice import Choice, choose_model
from fx.config.document import ConfigError
from fx.config.routes import Route, route_to
from fx.config.settings import Mode

_MODES: dict[str, tuple[Mode, str, str]] = {
    "auto": ("auto", "Auto", "Work inside the workspace freely, and have a model review the rest"),
    "ask": ("ask", "Ask", "Ask before any edit or command"),
    "full-access": ("yolo", "Full access", "Never ask, and use no sandbox"),
}
_OLDER = {"code": "auto", "yolo": "full-access"}
_TIERS = "fast", "ultrafast"


class Options:
    """`choice` is for the next turn. The chat takes it up then, so that it may be changed while one runs."""

    def __init__(self, chat: Chat, notify: Callable[[str], None]) -> None:
        assert chat.choice
        self.choice = chat.choice
        self._chat = chat
        self._notify = notify
        self._used: dict[str, Choice] = {self.choice.provider.name: self.choice}
        """By provider: the latest choice. A provider that --base-url gave can be found nowhere else."""
        self._changing = asyncio.Lock()

    @property
    def mode(self) -> str:
        return _OLDER.get(self._chat.mode, self._chat.mode)

    def modes(self) -> Json:
        return {"currentModeId": self.mode, "availableModes": _modes("id")}

    def listed(self) -> list[Json]:
        provider, model = self.choice.provider, self.choice.model
        info = provider.info(model.id)
        providers = dict.fromkeys(self._used, "") | describe_providers(self._chat.settings)
        models = {id: summary(provider.info(id)) for id in sorted({model.id, *provider.models})}
        options = [
            _select("provider", "model", provider.name, providers),
            _select("model", "model", model.id, models),
            _select("mode", "mode", self.mode, {}) | {"options": _modes("value")},
        ]
        if info.efforts or model.effort:
            options.append(_select("effort", "thought_level", model.effort or "auto", efforts_of(info)))
        for tier, meaning in speeds_of(info).items():
            if tier in _TIERS:
                is_on = str(speed_of(model) == tier).lower()
                options.append(_select(tier, "model", is_on, {"false": "", "true": meaning}))
        return options

    def set_mode(self, id: str) -> None:
        """It holds from the next call, even in a running turn."""
        if (id := _OLDER.get(id, id)) not in _MODES:
            raise invalid(f"There is no mode {id[:60]!r}. Use one of: {', '.join(_MODES)}.")
        self._chat.mode = _MODES[id][0]

    async def set(self, id: str, value: str) -> None:
        if id == "mode":
            return self.set_mode(value)
        async with self._changing:
            self._check(id, value)
            try:
                await self._change(id, value)
            except ConfigError as error:
                raise invalid(str(error)) from None
        return None

    async def learn_models(self, route: Route) -> None:
        """Without the catalog there are only fewer to pick from."""
        with contextlib.suppress(libfx.FxError):
            catalog = route.connection.describe(await catalog_of(route, self._notify))
            toolless = {id: info for id, info in route.provider.models.items() if not info.supports_tool_use}
            route.provider.models = catalog | toolless  # A setting may have taken its tools away.

    def _check(self, id: str, value: str) -> None:
        options = {option["id"]: [each["value"] for each in option["options"]] for option in self.listed()}
        if id not in options:
            raise invalid(f"There is no option {id[:60]!r}. With this model there are: {', '.join(options)}.")
        is_unlisted = id == "model" and not self.choice.provider.models and value.isprintable() and value.strip()
        if value not in options[id] and not is_unlisted:
            some = ", ".join(options[id][:20]) + (", ..." if len(options[id]) > 20 else "")
            raise invalid(f"There is no {id} {value[:100]!r}. Use one of: {some}.")

    async def _change(self, id: str, value: str) -> None:
        route, before = self.choice.route, self.choice.model
        model = before.id
        effort = before.effort or "auto"
        speed = speed_of(before)
        match id:
            case "provider":
                route, model = await self._first_model(value)
            case "model":
                model = value
            case "effort":
                effort = value
            case _ if value == "true":  # One of the tiers is turned on, or off.
                speed = id
            case _ if speed == id:
                speed = "standard"
        info = route.provider.info(model)
        name = route.provider.name
        launch = self._chat.launch
        if (name, model) != (self.choice.provider.name, before.id) and effort not in (info.efforts or ()):
            effort = "auto"
        is_named = route.preset or name in self._chat.settings.connections
        launch.override(
            **({"provider": name} if is_named else {"base_url": route.connection.base_url}),
            models={name: model},
            effort=effort,
            **{f"{tier}_mode": speed == tier and tier in speeds_of(info) for tier in _TIERS},
        )
        self.choice = self._used[name] = choose_model(launch.settings(), route)

    async def _first_model(self, provider: str) -> tuple[Route, str]:
        """A model that a flag or a variable names was meant for the provider that fx started with."""
        if used := self._used.get(provider):
            return used.route, used.model.id
        settings = self._chat.settings
        route = await asyncio.to_thread(route_to, settings, provider)  # It may open a keyring.
        route.require_credential()
        await self.learn_models(route)
        saved = (layer.models.get(provider) for layer in settings.layers)
        default = route.preset.default_model if route.preset else None
        if model := next(filter(None, [*saved, default, *route.provider.models]), None):
            return route, model
        raise invalid(f"fx knows no model of {provider}. Run `fx setup {provider}` in a terminal.")


def _select(id: str, category: str, current: str, values: Mapping[str, str]) -> Json:
    options = [{"value": it, "name": it} | ({"description": about} if about else {}) for it, about in values.items()]
    return {
        "id": id,
        "name": id.title(),
        "category": category,
        "type": "select",
        "currentValue": current,
        "options": options,
    }


def _modes(key: str) -> list[Json]:
    return [
        {key: id, "name": name, "description": about, "_meta": {"fx": {"permissionMode": mode}}}
        for id, (mode, name, about) in _MODES.items()
    ]
