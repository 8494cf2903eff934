"""Which model a run uses, and what it asks of it."""

from typing import Any, NoReturn

from msgspec import Struct
from msgspec.structs import replace

import libfx
from fx.config.document import ConfigError
from fx.config.routes import Route, choose_route
from fx.config.settings import Settings
from libfx.host import check_support, served_id


class Choice(Struct, frozen=True):
    route: Route
    model: libfx.Model
    model_source: str
    warnings: tuple[str, ...] = ()
    adapter: Any = None
    """Set for a harness other than fx's own."""

    @property
    def provider(self) -> libfx.Provider:
        return self.route.provider


def choose_model(settings: Settings, route: Route | None = None) -> Choice:
    """Raises ConfigError, which says how to set up what is missing."""
    route = route or choose_route(settings)
    provider = route.provider
    warnings: list[str] = []
    id, source = named_model(settings, route) or _no_model(settings, route)
    try:
        id = served_id(provider, id)
    except libfx.ModelError as error:
        raise ConfigError(str(error), code=error.code) from None

    def is_supported(key: str, effort: str | None, speed: str) -> bool:
        """Whether the model supports these. If not, a flag is an error, but a saved setting only gets a warning."""
        try:
            check_support(provider, id, effort, speed)
        except libfx.ModelError as error:
            if next(layer.source for layer in settings.layers if getattr(layer, key) is not None) == "flag":
                message = f"{error} If that is out of date, run `fx models --refresh`."
                raise ConfigError(message, code=error.code) from None
            warnings.append(f'The setting "{key}" is ignored. {error}')
            return False
        return True

    effort = None if settings.effort in ("auto", "default") else settings.effort
    speed = _speed(settings)
    effort = effort if is_supported("effort", effort, "standard") else None
    speed = speed if is_supported(f"{speed}_mode", None, speed) else "standard"
    if settings.first_call_tool_choice == "none":  # A reply that calls no tool ends the turn, so no call follows.
        provider.models[id] = replace(provider.info(id), supports_tool_use=False)
    elif not provider.info(id).supports_tool_use:
        warnings.append(f"{id} is listed as unable to call tools, so it can only talk. `fx models` lists others.")
    model = libfx.Model(id, effort, fast=speed == "fast", ultrafast=speed == "ultrafast")
    return Choice(route, model, source, tuple(warnings), _adapter(settings, provider))


def named_model(settings: Settings, route: Route) -> tuple[str, str] | None:
    """The model for this route, and the source that names it."""
    name = route.provider.name
    preset = route.preset
    for layer in settings.layers:
        older = {"codex": layer.codex_model, "grok": layer.grok_model}.get(name)
        # A saved `model` is not tied to a provider, so it may be one that this provider cannot serve.
        foreign = layer.is_saved and preset and layer.model and preset.own_id(layer.model) is None
        if model := layer.models.get(name) or older or (None if foreign else layer.model):
            return model, layer.source
    return (preset.default_model, "default") if preset and preset.default_model else None


def window_advice(choice: Choice, settings: Settings) -> str:
    """What to tell the user if the model's context window is a guess, and else nothing."""
    provider = choice.provider
    id = choice.model.id
    if provider.info(id).context_window or settings.context_window:
        return ""
    return (
        f"The context window of {id} is not known, so fx assumes {provider.context_window(id):,} tokens. "
        'To set it: `fx setup --context-window TOKENS`, or "context_window" in the settings.'
    )


def _adapter(settings: Settings, provider: libfx.Provider) -> Any:
    if settings.harness == "builtin":
        return None
    from libfx.host import load_adapter

    try:
        adapter = load_adapter(settings.harness)
        adapter.check(provider)
    except libfx.FxError as error:
        raise ConfigError(f"{error} Or run with --harness builtin.", code=error.code) from None
    return adapter


def _no_model(settings: Settings, route: Route) -> NoReturn:
    route.require_credential()
    name = route.provider.name
    first = f"Run `fx setup {name}`" if route.preset or name in settings.connections else "Set FX_MODEL"
    message = f"No model is chosen for {name}. {first}, or pass --model ID. `fx models` lists those that it has."
    raise ConfigError(message, code="NoModel")


def _speed(settings: Settings) -> str:
    """If both fast and ultrafast are on, the stronger source decides."""
    for layer in settings.layers:
        if layer.ultrafast_mode and settings.ultrafast_mode:
            return "ultrafast"
        if layer.fast_mode and settings.fast_mode:
            return "fast"
    return "standard"
