"""The Claude Agent SDK. A step starts Claude Code on a transcript made from the journal, and defers every call."""

from libfx.adapters.frameworks.claude_sdk.adapter import ClaudeSdk as adapt

__all__ = ["adapt"]
