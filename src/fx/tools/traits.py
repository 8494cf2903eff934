"""What about a model decides the tools that it gets."""

import re
from math import inf

from msgspec import Struct

import libfx

_WRITES_PATCHES = r"(?i)(^|[/.:])(gpt-(4\.1|[5-9]|oss)|codex)"


class Traits(Struct, frozen=True):
    patches: bool = False
    """Whether it was trained on `apply_patch`."""
    sees: bool = True
    """Whether it takes images."""
    viewer: str | None = None
    """The model that looks at images for it."""

    @property
    def editor(self) -> str:
        """The tool that it changes part of a file with."""
        return "apply_patch" if self.patches else "edit_file"

    def require_sight(self, model: str) -> None:
        if not (self.sees or self.viewer):
            message = f'{model} cannot see images. Choose another model, or name one that can in "vision_model".'
            raise libfx.FxError(message, code="InvalidImage")


def traits_of(provider: libfx.Provider, model: str, viewer: str | None) -> Traits:
    """With no `viewer` named, a model that cannot see gets the provider's cheapest that can."""
    sees = provider.info(model).supports_vision is not False
    if not (viewer or sees):
        prices = {id: info.prices for id, info in provider.models.items() if info.supports_vision}
        # Free models are left for last, since their providers often keep what they are sent.
        viewer = min(prices, key=lambda id: ((price := prices[id]) and price.input) or inf, default=None)
    return Traits(bool(re.search(_WRITES_PATCHES, model)), sees, viewer)
