"""Times, counts and costs, in few cells."""

import libfx


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    value, unit = (count / 1e6, "M") if count >= 999_500 else (count / 1e3, "k")
    decimals = 1 if value < 9.95 else 0
    return f"{value:.{decimals}f}".removesuffix(".0") + unit


def spending(usage: libfx.Usage) -> list[str]:
    """What is not known is left out, and what is guessed has a tilde."""
    if not (usage.input_tokens or usage.output_tokens):
        return []
    about = "~" if usage.estimated else ""
    parts = [f"↑{about}{tokens(usage.input_tokens)} ↓{about}{tokens(usage.output_tokens)}"]
    if (cost := usage.cost) is not None:
        parts.append("<$0.001" if 0 < cost < 0.001 else f"{about}${cost:,.{3 if 0 < cost < 0.1 else 2}f}")
    return parts


def share(part: int, whole: int) -> str:
    return "<1%" if 0 < part * 100 < whole else f"{part / whole:.0%}"
