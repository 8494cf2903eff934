"""Lets a module offer names that it loads only when they are first asked for."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module


def on_demand(owner: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for the module `owner`. `homes` gives the module that defines each name, or that is it."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {owner!r} has no attribute {name!r}")
        home = import_module(homes[name])
        setattr(sys.modules[owner], name, found := home if homes[name] == f"{owner}.{name}" else getattr(home, name))
        return found

    return load
