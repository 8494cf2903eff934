"""One scripted reply in each format that the model server speaks. No I/O."""

from collections.abc import Callable

from model_wires.chat import chat_completions
from model_wires.gateway import language_model
from model_wires.messages import messages
from model_wires.reply import Encoded, Json, Reply
from model_wires.responses import responses

__all__ = ["WIRES", "Json", "Reply"]

# Keyed by the last segment of the request's path.
WIRES: dict[str, Callable[[Reply], Encoded]] = {
    "completions": chat_completions,
    "responses": responses,
    "messages": messages,
    "language-model": language_model,
}
