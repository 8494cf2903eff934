"""`setup`: choose a provider, a key and a model, try them, and only then save them."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

import libfx
from fx.agent.launch import Launch
from fx.commands.dialog import Dialog
from fx.commands.login import login
from fx.commands.models import summary
from fx.commands.provider import current_provider, describe_providers, overrides
from fx.commands.report import Report
from fx.commands.setup_draft import Draft, SetupOptions
from fx.commands.trial import try_model
from fx.config.catalogs import refresh_catalog
from fx.config.choice import Choice, choose_model, named_model, window_advice
from fx.config.credentials import LOGINS
from fx.config.document import ConfigError
from fx.config.routes import Route, route_to
from fx.config.settings import Settings
from libfx.host import PROTOCOLS

_KEY_TRIES = 3
_ANOTHER = "other..."  # No connection can have this name.


async def setup(launch: Launch, dialog: Dialog, options: SetupOptions) -> Report:
    """If it raises before the model has answered, no key and no setting has changed."""
    draft = await _pick_provider(launch.settings(), dialog, options)
    await _pick_credential(draft, dialog)
    choice, called_tool = await _try_keys(draft, dialog)
    name = draft.name
    model = choice.model.id
    lines = [f"fx now uses {model} on {name}."]
    if called_tool is None:
        lines[0] += " It was not tried."
    if where := draft.save(model):
        lines.append(f"The key is kept in {where}.")
    if called_tool is False:
        lines.append("The model answered, but did not call the tool that it was asked to. It may be of little use.")
    launch.reload()
    lines += _caveats(launch.settings(), draft, choice)
    data = {"kind": "setup", "provider": name, "model": model, "checked": options.check, "called_tool": called_tool}
    return Report(data, "\n".join(lines))


async def _pick_provider(settings: Settings, dialog: Dialog, options: SetupOptions) -> Draft:
    if options.provider or options.base_url:
        return Draft(settings, options.provider or "custom", options)
    described = describe_providers(settings)
    current = current_provider(settings)
    name = current if current in described else None
    if dialog.interactive:
        name = await dialog.choose("Which provider?", described | {_ANOTHER: "Another server, by its address"}, name)
    if name is None:
        raise ConfigError(f"Say which provider: fx setup NAME, with one of {', '.join(described)}.", code="NoModel")
    if name in described:
        return Draft(settings, name, options)
    url = await dialog.ask("Its base URL, such as http://127.0.0.1:8000/v1:")
    protocol = options.protocol or await dialog.choose("Which protocol?", dict.fromkeys(PROTOCOLS, ""), PROTOCOLS[0])
    name = await dialog.ask("A name for it [custom]:") or "custom"
    return Draft(settings, name, replace(options, base_url=url, protocol=protocol))


async def _pick_credential(draft: Draft, dialog: Dialog) -> None:
    route = draft.route()
    is_missing = route.needs_credential and not route.credential
    if not dialog.interactive:
        if is_missing and route.key_variable:
            message = f"{draft.name} needs an API key. Set {route.key_variable}, or pipe the key in with --key-stdin."
            raise ConfigError(message, code="MissingCredentials")
    elif route.credential == "stored_key":
        await _ask_key(draft, dialog, ", or Enter to keep the last")
    elif is_missing:
        if route.key_variable:
            await _ask_key(draft, dialog, ", or Enter to sign in" if draft.name in LOGINS else "")
        if draft.name in LOGINS and not draft.key:
            dialog.notify((await login(LOGINS[draft.name], dialog)).text)
    elif draft.is_moved and not draft.preset and not route.credential:
        await _ask_key(draft, dialog, ", or Enter if it needs none")


async def _ask_key(draft: Draft, dialog: Dialog, otherwise: str = "") -> None:
    draft.key = await dialog.ask(f"API key (not shown){otherwise}:", secret=True) or None


async def _try_keys(draft: Draft, dialog: Dialog) -> tuple[Choice, bool | None]:
    """A person whose key is refused may enter another, unless one in the environment would go on hiding it."""
    tries = 0
    while True:
        route = draft.route()
        tries = tries + 1
        route.require_credential()
        try:
            return await _try(draft, dialog, route)
        except libfx.ModelError as error:
            is_replaceable = route.credential != "fx_login" and not os.environ.get(route.key_variable or "")
            if not (error.code == "FX_MODEL_AUTH" and dialog.interactive and is_replaceable and tries < _KEY_TRIES):
                raise libfx.ModelError(f"{error} The settings are as they were.", code=error.code) from None
            dialog.notify(str(error))
        await _ask_key(draft, dialog)


async def _try(draft: Draft, dialog: Dialog, route: Route) -> tuple[Choice, bool | None]:
    """The choice, and whether the model called a tool, if it was asked to."""
    catalog = await _catalog(draft, dialog, route) if draft.options.check else route.provider.models
    draft.model = draft.model or await _pick_model(draft, dialog, route, catalog)
    route.provider.models = route.connection.describe(catalog)
    choice = choose_model(draft.settings(), route)
    if not draft.options.check:
        return choice, None
    dialog.notify(f"Trying {choice.model.id} on {draft.name}...")
    return choice, await try_model(choice, dialog.notify)


async def _catalog(draft: Draft, dialog: Dialog, route: Route) -> dict[str, libfx.ModelInfo]:
    try:
        return (await refresh_catalog(route.provider)).models
    except libfx.ModelError as error:
        # A key that may not list models may still use one.
        if error.code == "FX_MODEL_UNREACHABLE" or (error.code == "FX_MODEL_AUTH" and not draft.model):
            raise
        dialog.notify(f"Its models could not be listed. {error}")
        return {}


async def _pick_model(draft: Draft, dialog: Dialog, route: Route, catalog: dict[str, libfx.ModelInfo]) -> str:
    usable = {id: summary(info) for id, info in catalog.items() if info.supports_tool_use}
    named, source = named_model(draft.saved, route) or ("", "")
    named = route.own_id(named)
    # One that the user named for this server may be an alias, which a catalog does not list.
    is_kept = named in usable or not usable or not (source == "default" or draft.is_moved)
    default = None
    if named and is_kept:
        default = named
    elif len(usable) == 1:
        default = next(iter(usable))
    if dialog.interactive and usable:
        return await dialog.choose("Which model?", {default: "", **usable} if default else usable, default)
    if dialog.interactive:
        default = await dialog.ask(f"Which model? [{default}]" if default else "Which model?") or default
    if default:
        return default
    some = f" It has {', '.join(list(usable)[:8])}{', and more' if len(usable) > 8 else ''}." if usable else ""
    raise ConfigError(f"Say which of the models of {draft.name} to use, with --model ID.{some}", code="NoModel")


def _caveats(settings: Settings, draft: Draft, choice: Choice) -> Iterator[str]:
    """`settings` are those that were saved."""
    route = route_to(settings, draft.name)
    if draft.key and route.credential != "stored_key":
        yield f'Requests will still use {route.credential}. To use the key, set "credential_source": "stored_key".'
    yield from overrides(settings, draft.name, choice.model.id)
    yield from choice.warnings
    if not draft.options.context_window and (advice := window_advice(choice, settings)):
        yield advice
