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
    try:
        current = choose_route(settings).provider.name
    except ConfigError:
        current = None
    described = describe_providers(settings)
    data = {"kind": "provider", "provider": current, "providers": list(described)}
    return Report(data, columns([["*" * (name == current), name, text] for name, text in described.items()]))


def describe_providers(settings: Settings) -> dict[str, str]:
    described = {}
    for name in provider_names(settings):
        preset, connection = PRESETS.get(name), settings.connections.get(name)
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
        model, text = "", f"fx now uses {name}. {error}"
    data = {"kind": "provider", "provider": name, "model": model}
    return Report(data, "\n".join([text, *overrides(settings, "provider", name)]))


def overrides(settings: Settings, key: str, saved: str) -> list[str]:
    """What would keep a provider or a model that was just saved in the profile from being used here."""
    for layer in settings.layers:
        if layer.source == "environment" and key == "provider" and layer.base_url:
            return ["FX_BASE_URL is set, and overrides the provider."]
        if layer.source in ("environment", "workspace") and getattr(layer, key) not in (None, saved):
            what = f"FX_{key.upper()}" if layer.source == "environment" else "This folder's entry in the settings"
            return [f"{what} overrides the {key}, with {getattr(layer, key)}."]
    return []
