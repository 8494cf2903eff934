"""Every limit that an application may change."""

from msgspec import Struct

KIB = 1024
MIB = 1024 * KIB


class _Positive(Struct, frozen=True):
    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise ValueError(f"{type(self).__name__}.{name} must be a positive number, not {value!r}.")


class Limits(_Positive, frozen=True, kw_only=True):
    input_bytes: int = 8 * MIB
    """A prompt with its context and settings, as JSON. Images are counted apart."""
    instructions_bytes: int = 64 * KIB
    images_per_prompt: int = 8
    image_bytes: int = 15 * MIB // 4
    prompt_image_bytes: int = 6 * MIB
    context_images: int = 100
    """How many of the newest images a model is sent."""
    context_image_bytes: int = 30 * MIB
    parallel_tools: int = 16
    state_bytes: int = 64 * MIB
    """The live conversation's text. A session that passes it fails."""
    checkpoint_after_bytes: int = 64 * KIB
    checkpoint_bytes: int = 32 * MIB
    """The most that is exported, or that an engine loads."""


class ModelLimit(_Positive, frozen=True, kw_only=True):
    """Bounds one model request: seconds for an attempt, attempts, and seconds for them all."""

    timeout: float = 15 * 60
    attempts: int = 3
    total_timeout: float = 30 * 60
