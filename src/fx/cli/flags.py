"""The options that override settings."""

from fx.agent.launch import Launch
from fx.cli.arguments import Arguments, UsageError
from fx.config.document import ConfigError
from fx.config.settings import Layer, read_assignment


def launch_from(arguments: Arguments) -> Launch:
    mode = arguments.get("--permission-mode")
    if mode not in (None, "ask", "auto", "yolo", "full-access"):
        raise UsageError(f"--permission-mode takes ask, auto or yolo, not {mode!r}.")
    if "--base-url" in arguments and "--provider" in arguments:
        raise UsageError("Give --base-url or --provider, not both.")
    flags = Layer(
        source="flag",
        base_url=arguments.get("--base-url"),
        provider=arguments.get("--provider"),
        model=arguments.get("--model"),
        effort=arguments.get("--effort"),
        permission_mode=mode,
    )
    try:
        assignments = [read_assignment(text) for text in reversed(arguments.all("--config"))]
    except ConfigError as error:
        raise UsageError(str(error)) from None
    return Launch([flags, *assignments])
