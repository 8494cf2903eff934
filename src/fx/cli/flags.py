"""The options that override settings."""

from typing import Any, get_args

from fx.agent.launch import Launch
from fx.cli.arguments import Arguments, UsageError
from fx.config.document import ConfigError
from fx.config.settings import MAX_PROVIDER_ORDER, Harness, Layer

_ASSIGNING = {"--config": "", "--context-limit": "context_limits."}


def launch_from(arguments: Arguments, *weaker: Layer, **options: Any) -> Launch:
    mode = arguments.get("--permission-mode")
    if mode not in (None, "ask", "auto", "yolo", "full-access"):
        raise UsageError(f"--permission-mode takes ask, auto or yolo, not {mode!r}.")
    if (harness := arguments.get("--harness")) not in (None, *get_args(Harness)):
        raise UsageError(f"--harness takes one of {', '.join(get_args(Harness))}, not {harness!r}.")
    if "--base-url" in arguments and "--provider" in arguments:
        raise UsageError("Give --base-url or --provider, not both.")
    flags = Layer(
        source="flag",
        base_url=arguments.get("--base-url"),
        provider=arguments.get("--provider"),
        model=arguments.get("--model"),
        effort=arguments.get("--effort"),
        harness=harness,
        fast_mode=_switch(arguments, "--fast"),
        ultrafast_mode=_switch(arguments, "--ultrafast"),
        provider_order=_order(arguments.get("--provider-order")),
        provider_strict=_switch(arguments, "--provider-strict"),
        permission_mode=mode,
        max_cost=arguments.number("--max-cost", float, 0, 1e9),
        max_total_tokens=arguments.number("--max-tokens", int, 0, 1e15),
    )
    assignments = [_assignment(flag, text) for flag, text in arguments.given if flag in _ASSIGNING]
    added = arguments.all("--add-dir")
    use_saved = "--no-additional-dirs" not in arguments
    return Launch([flags, *reversed(assignments), *weaker], added=added, use_saved=use_saved, **options)


def _assignment(flag: str, text: str) -> Layer:
    from fx.config.assignments import read_assignment

    try:
        return read_assignment(_ASSIGNING[flag] + text, flag)
    except ConfigError as error:
        raise UsageError(str(error)) from None


def _switch(arguments: Arguments, flag: str) -> bool | None:
    return arguments.get(flag) != "off" if flag in arguments else None


def _order(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    names = tuple(name.strip() for name in text.split(","))
    if len(names) > MAX_PROVIDER_ORDER or not all(name and name.isprintable() for name in names):
        raise UsageError(f"--provider-order takes 1 to {MAX_PROVIDER_ORDER} names, with commas between them.")
    return names
