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
    if type(message) is AssistantMessage:
        size += bytes_of(message.reasoning)
        for call in message.calls:
            size += bytes_of(call.arguments)
    return size


def tokens_in(message: Message) -> int:
    frames = 1 + (len(message.calls) if type(message) is AssistantMessage else 0)
    return bytes_in(message) // BYTES_PER_TOKEN + frames * FRAME_TOKENS + len(message.images) * IMAGE_TOKENS
