"""Lets a module offer names that it loads only when they are first asked for."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module


def on_demand(owner: str, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for the module `owner`. `homes` maps each name to its module, and a submodule to itself."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {owner!r} has no attribute {name!r}")
        home = import_module(homes[name])
        is_submodule = homes[name] == f"{owner}.{name}"
        found = home if is_submodule else getattr(home, name)
        setattr(sys.modules[owner], name, found)
        return found

    return load
