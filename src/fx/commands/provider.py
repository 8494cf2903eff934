"""`provider`: which providers there are, and saving the choice of one."""

from fx.agent.launch import Launch
from fx.commands.report import Report, columns
from fx.config.choice import choose_model
from fx.config.credentials import has_credentials
from fx.config.document import ConfigError
from fx.config.routes import choose_route, provider_names, route_to
from fx.config.saving import save_settings
from fx.config.settings import Settings
from libfx.host import PRESETS


def list_providers(settings: Settings) -> Report:
    current = current_provider(settings)
    described = describe_providers(settings)
    data = {"kind": "provider", "provider": current, "providers": list(described)}
    return Report(data, columns([["*" if name == current else "", name, text] for name, text in described.items()]))


def current_provider(settings: Settings) -> str | None:
    try:
        return choose_route(settings).provider.name
    except ConfigError:
        return None


def describe_providers(settings: Settings) -> dict[str, str]:
    described = {}
    for name in provider_names(settings):
        preset = PRESETS.get(name)
        connection = settings.connections.get(name)
        title = (connection and connection.base_url) or (preset.title if preset else "")
        if variable := preset and preset.key_variable():
            title += f" ({variable} is set)"
        elif has_credentials(name):
            title += " (set up)"
        described[name] = title
    return described


def use_provider(launch: Launch, name: str) -> Report:
    settings = launch.settings()
    route = route_to(settings, name)
    save_settings(lambda data: data.update(provider=name))
    launch.reload()
    try:
        model = choose_model(settings, route).model.id
        route.require_credential()
        text = f"fx now uses {model} on {name}."
    except ConfigError as error:
        model = ""
        text = f"fx now uses {name}. {error}"
    data = {"kind": "provider", "provider": name, "model": model}
    return Report(data, "\n".join([text, *overrides(settings, name)]))


def overrides(settings: Settings, provider: str, model: str | None = None) -> list[str]:
    """What keeps a provider and a model that were just saved in the profile from being used here."""
    found = []
    for layer in settings.layers:
        if layer.source not in ("environment", "workspace"):
            continue
        if layer.base_url and provider in provider_names(settings):
            found.append("FX_BASE_URL is set, and overrides the provider.")
        named = {"provider": (layer.provider, provider), "model": (layer.models.get(provider) or layer.model, model)}
        for key, (theirs, saved) in named.items():
            if theirs and saved and theirs != saved:
                what = f"FX_{key.upper()}" if layer.source == "environment" else "This folder's entry in the settings"
                found.append(f"{what} overrides the {key}, with {theirs}.")
    return found
