"""How a model's questions reach the user. A front end that can ask them brings an inquirer."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

from msgspec import Meta, Struct


class Option(Struct, frozen=True):
    label: str
    description: str = ""


class Inquiry(Struct, frozen=True):
    question: str
    options: Annotated[list[Option], Meta(max_length=6)] = []


Inquirer = Callable[[Sequence[Inquiry]], Awaitable[list[str]]]
"""It gives fewer answers than there are questions if the user stops answering."""
