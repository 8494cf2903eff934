"""Keeps the credentials that are in use out of whatever is stored or shown."""

from collections.abc import Iterator
from typing import Any

MASK = "[masked]"
SHORTEST_SECRET = 12
"""A shorter key is a placeholder, such as "ollama", and masking it would spoil text."""
MAX_SECRETS = 4096


class Masks:
    """Call it to mask a text."""

    def __init__(self) -> None:
        self._secrets: dict[str, None] = {}  # The least recently used comes first.

    def add(self, *secrets: str) -> None:
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET:
                self._secrets.pop(secret, None)
                self._secrets[secret] = None
        while len(self._secrets) > MAX_SECRETS:
            del self._secrets[next(iter(self._secrets))]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._secrets))

    def __call__(self, text: str) -> str:
        # The longest goes first, in case one holds another.
        for secret in sorted((secret for secret in list(self._secrets) if secret in text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def within(self, value: Any) -> Any:
        """Mask every string of some JSON data."""
        if not self._secrets:
            return value
        if isinstance(value, dict):
            return {self(key): self.within(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.within, value))
        return self(value) if isinstance(value, str) else value

    def settled(self, text: str) -> tuple[str, str]:
        """Mask a piece of a stream, and cut off any end that the next piece could make into a secret."""
        text = self(text)
        cut = len(text)
        for secret in list(self._secrets):
            # Find the longest end of the text that is the start of this secret.
            start = text.find(secret[0], max(len(text) - len(secret) + 1, 0), cut)
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1, cut)
            if start >= 0:
                cut = start
        return text[:cut], text[cut:]
