"""Guesses at sizes in tokens. They err on the high side, since code and JSON are denser than prose."""

from libfx.core.messages import AssistantMessage, Message

BYTES_PER_TOKEN = 3
IMAGE_TOKENS = 1500
FRAME_TOKENS = 16
"""For what goes around a message or a call: its role, its id and their punctuation."""


def bytes_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def bytes_in(message: Message) -> int:
    size = bytes_of(message.text)
    if isinstance(message, AssistantMessage):
        size += bytes_of(message.reasoning) + sum(bytes_of(call.arguments) for call in message.calls)
    return size


def tokens_in(message: Message) -> int:
    frames = 1 + (len(message.calls) if isinstance(message, AssistantMessage) else 0)
    return bytes_in(message) // BYTES_PER_TOKEN + frames * FRAME_TOKENS + len(message.images) * IMAGE_TOKENS
