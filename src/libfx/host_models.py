"""What a front end needs to choose a model and count its cost. Like `libfx.host`, it may change in any release."""

from libfx.api.ledger import carry_charges, read_ledger
from libfx.core.ledger import Tally
from libfx.models.presets import PRESETS, Preset, gateway_at, maker_of
from libfx.models.provider import PROTOCOLS
from libfx.models.vetting import check_support, served_id

__all__ = [
    "PRESETS",
    "PROTOCOLS",
    "Preset",
    "Tally",
    "carry_charges",
    "check_support",
    "gateway_at",
    "maker_of",
    "read_ledger",
    "served_id",
]
