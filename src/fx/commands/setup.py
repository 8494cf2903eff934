"""`setup`: choose a provider, a key and a model, try them, and only then save them."""

import os
import re
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

import libfx
from fx.agent.launch import Launch
from fx.commands.dialog import Dialog
from fx.commands.login import login
from fx.commands.models import facts
from fx.commands.provider import describe_providers, overrides
from fx.commands.report import Report
from fx.commands.trial import try_model
from fx.config.catalogs import refresh_catalog
from fx.config.choice import Choice, choose_model, named_model, window_advice
from fx.config.connections import Auth, Connection, read_connections
from fx.config.credentials import LOGINS, forget_key, save_key
from fx.config.document import ConfigError, Document
from fx.config.routes import Route, choose_route, route_to
from fx.config.saving import save_settings, section
from fx.config.settings import Layer, Settings
from libfx.host import PRESETS, PROTOCOLS, to_json

_ANOTHER = "other"
_KEY_TRIES = 3


class Wishes(Struct, frozen=True, kw_only=True):
    """What was said beforehand. The rest is asked, or has a default."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    protocol: str | None = None
    key: str | None = None
    key_variable: str | None = None
    context_window: int | None = None
    check: bool = True


async def setup(launch: Launch, dialog: Dialog, wishes: Wishes) -> Report:
    """Raises FxError, having saved no key and no setting."""
    settings = launch.settings()
    report = await _Setup(settings, dialog, await _with_provider(settings, dialog, wishes)).run()
    launch.reload()
    return report


async def _with_provider(settings: Settings, dialog: Dialog, wishes: Wishes) -> Wishes:
    if wishes.provider or wishes.base_url:
        return replace(wishes, provider=wishes.provider or "custom")
    described = describe_providers(settings)
    try:
        current = name if (name := choose_route(settings).provider.name) in described else None
    except ConfigError:
        current = None
    if not dialog.interactive:
        if current is None:
            raise ConfigError(f"Say which provider: fx setup NAME, with one of {', '.join(described)}.", code="NoModel")
        return replace(wishes, provider=current)
    name = await dialog.choose("Which provider?", {**described, _ANOTHER: "Another server, by its address"}, current)
    if name in described:
        return replace(wishes, provider=name)
    url = await dialog.ask("Its base URL, such as http://127.0.0.1:8000/v1:")
    protocol = wishes.protocol or await dialog.choose("Which protocol?", dict.fromkeys(PROTOCOLS, ""), PROTOCOLS[0])
    name = await dialog.ask("A name for it [custom]:") or "custom"
    return replace(wishes, provider=name, base_url=url, protocol=protocol)


class _Setup:
    def __init__(self, settings: Settings, dialog: Dialog, wishes: Wishes) -> None:
        assert wishes.provider
        self._name = wishes.provider
        self._saved = settings
        self._dialog = dialog
        self._wishes = wishes
        self._key = wishes.key
        self._model = wishes.model
        self._before = settings.connections.get(self._name, Connection())
        preset = PRESETS.get(self._name)
        self._moved = wishes.base_url not in (None, self._before.base_url or (preset and preset.base_url))

    async def run(self) -> Report:
        route = await self._with_credential()
        tries = 1
        while True:
            try:
                choice, calls_tools = await self._try(route)
                return self._save(choice, calls_tools)
            except libfx.ModelError as error:
                # A key in the environment would go on hiding one that was entered here.
                may_replace = route.key_variable and not os.environ.get(route.key_variable)
                if error.code != "FX_MODEL_AUTH" or not (
                    self._dialog.interactive and may_replace and tries < _KEY_TRIES
                ):
                    raise libfx.ModelError(f"{error} The settings are as they were.", code=error.code) from None
                self._dialog.notify(str(error))
            self._key, tries = await self._dialog.ask("API key (not shown):", secret=True) or None, tries + 1
            route = self._route()

    async def _with_credential(self) -> Route:
        route, dialog = self._route(), self._dialog
        if dialog.interactive and not route.credential:
            if route.key_variable and route.needs_credential:
                otherwise = ", or Enter to sign in" * (self._name in LOGINS)
                self._key = await dialog.ask(f"API key (not shown){otherwise}:", secret=True) or None
            elif self._moved and not route.preset:
                self._key = await dialog.ask("API key (not shown), or Enter if it needs none:", secret=True) or None
            if self._name in LOGINS and route.needs_credential and not self._key:
                dialog.notify((await login(LOGINS[self._name], dialog)).text)
            route = self._route()
        if route.needs_credential and route.key_variable and not route.credential:
            message = f"{self._name} needs an API key. Set {route.key_variable}, or pipe the key in with --key-stdin."
            raise ConfigError(message, code="MissingCredentials")
        route.require_credential()
        return route

    async def _try(self, route: Route) -> tuple[Choice, bool | None]:
        catalog = await self._catalog(route)
        self._model = self._model or await self._pick_model(route, catalog)
        route.provider.models = route.connection.describe(catalog)
        choice = choose_model(self._settings(), route)
        if not self._wishes.check:
            return choice, None
        self._dialog.notify(f"Trying {choice.model.id} on {self._name}...")
        return choice, await try_model(choice)

    async def _catalog(self, route: Route) -> dict[str, libfx.ModelInfo]:
        if not self._wishes.check:
            return route.provider.models
        try:
            return (await refresh_catalog(route.provider)).models
        except libfx.ModelError as error:
            # A key that may not list models may still use one.
            if error.code == "FX_MODEL_UNREACHABLE" or (error.code == "FX_MODEL_AUTH" and not self._model):
                raise
            self._dialog.notify(f"Its models could not be listed. {error}")
            return {}

    async def _pick_model(self, route: Route, catalog: dict[str, libfx.ModelInfo]) -> str:
        usable = {id: info for id, info in catalog.items() if info.supports_tool_use}
        named, source = named_model(self._saved, route) or ("", "")
        named = (route.preset and route.preset.own_id(named)) or named
        # A model that the user named may be an alias, which a catalog does not list.
        is_kept = named in usable or not usable or not (source == "default" or self._moved)
        default = named if named and is_kept else next(iter(usable)) if len(usable) == 1 else None
        if self._dialog.interactive and usable:
            options = dict.fromkeys([default] if default else [], "")
            options |= {id: _summary(info) for id, info in usable.items()}
            return await self._dialog.choose("Which model?", options, default)
        if self._dialog.interactive:
            default = await self._dialog.ask(f"Which model? [{default}]" if default else "Which model?") or default
        if default:
            return default
        some = f" It has {', '.join(list(usable)[:8])}{', and more' * (len(usable) > 8)}." if usable else ""
        raise ConfigError(f"Say which of the models of {self._name} to use, with --model ID.{some}", code="NoModel")

    def _changes(self) -> dict[str, Any]:
        """What to write in the provider's connection."""
        wishes, before, preset = self._wishes, self._before, PRESETS.get(self._name)
        changes: dict[str, Any] = {"protocol": wishes.protocol, "base_url": wishes.base_url}
        if wishes.base_url and not preset:
            changes["protocol"] = wishes.protocol or before.protocol or PROTOCOLS[0]
            changes["auth"] = Auth("none") if self._moved else None
        takes_key = before.auth.env if before.auth else preset and (preset.key_variables or preset.is_plan)
        if wishes.key_variable:
            changes["auth"] = Auth("bearer", wishes.key_variable)
        elif self._key and (changes.get("auth") or not takes_key):
            changes["auth"] = Auth("bearer", f"FX_{re.sub('-', '_', self._name).upper()}_API_KEY")
        return {field: to_builtins(value) for field, value in changes.items() if value is not None}

    def _settings(self) -> Settings:
        """As they will be once this is saved."""
        settings, name = self._saved, self._name
        if changes := self._changes():
            fields = {field: value for field, value in to_builtins(self._before).items() if value is not None}
            draft = Document("fx setup", to_json({"providers": {name: fields | changes}}), located=False)
            settings = replace(settings, connections=settings.connections | read_connections(draft))
        return replace(settings, layers=(Layer(source="flag", model=self._model), *settings.layers))

    def _route(self) -> Route:
        settings = self._settings()
        if self._key and (preset := PRESETS.get(self._name)) and preset.is_plan:
            raise ConfigError(f"{preset.title} takes no key. Run `fx login {self._name}`.")
        # A stored key belongs to the server that it was entered for.
        return route_to(settings, self._name, self._key, stored=not self._moved)

    def _save(self, choice: Choice, calls_tools: bool | None) -> Report:
        name, model, window = self._name, choice.model.id, self._wishes.context_window

        def change(data: dict[str, Any]) -> None:
            data["provider"] = name
            section(data, "models")[name] = model
            if changes := self._changes():
                section(data, "providers", name).update(changes)
            if window:
                section(data, "providers", name, "model_metadata", model)["context_window"] = window
            read_connections(Document("fx setup", to_json(data), located=False))  # What is saved must load.

        if self._moved:
            forget_key(name)
        save_settings(change)
        lines = [f"fx now uses {model} on {name}." + " It was not tried." * (calls_tools is None)]
        if self._key:
            lines.append(f"The key is kept in {save_key(name, self._key)}.")
            if os.environ.get(choice.route.key_variable or "", self._key) != self._key:
                lines.append(f"{choice.route.key_variable} is set, and overrides the key.")
        if calls_tools is False:
            lines.append(
                "The model answered, but did not call the tool that it was asked to. It may not be fit for fx."
            )
        lines += [*overrides(self._saved, "provider", name), *overrides(self._saved, "model", model), *choice.warnings]
        if not window:
            lines.append(window_advice(choice, self._saved))
        data = {"kind": "setup", "provider": name, "model": model, "checked": calls_tools is not None}
        return Report(data | {"called_tool": calls_tools}, "\n".join(filter(None, lines)))


def _summary(info: libfx.ModelInfo) -> str:
    window, prices, _ = facts(info)
    known = [f"{window} tokens"] * bool(info.context_window) + [f"${prices} per million"] * bool(info.prices)
    return ", ".join(known)
