"""Reads JSON Web Tokens, and checks an OpenID Connect ID token."""

import base64
import hashlib
from typing import Any

from msgspec import Struct

from libfx.core.errors import SignInError
from libfx.core.json_data import from_json

LEEWAY_SECONDS = 120
_SHA256_DIGEST_INFO = bytes.fromhex("3031300d060960864801650304020105000420")


class Key(Struct, frozen=True):
    kty: str
    kid: str | None = None
    n: str = ""
    e: str = ""


class KeySet(Struct, frozen=True):
    keys: list[Key]


def claims_of(token: str | None) -> dict[str, Any]:
    """What a token says, unchecked. One that is not a JWT says nothing."""
    return _part(token or "", 1)


def verify(token: str, keys: KeySet, *, issuer: str, client_id: str, nonce: str, now: float) -> None:
    """Raises SignInError unless `issuer` signed it for this client and this attempt."""
    header, claims = _part(token, 0), _part(token, 1)
    audience, expiry = claims.get("aud"), claims.get("exp")
    signers = (key for key in keys.keys if key.kty == "RSA" and header.get("kid") in (None, key.kid))
    checks = {
        "its signature is wrong": header.get("alg") == "RS256" and any(_signed(token, key) for key in signers),
        "it is from another issuer": str(claims.get("iss")).rstrip("/") == issuer,
        "it is for another client": client_id in (audience if isinstance(audience, list) else [audience]),
        "it is from another sign-in": claims.get("nonce") == nonce,
        "it has expired, or this machine's clock is wrong": (
            isinstance(expiry, int | float) and now < expiry + LEEWAY_SECONDS
        ),
    }
    for problem, passed in checks.items():
        if not passed:
            raise SignInError(f"The ID token was not accepted: {problem}. Start the sign-in again.")


def _signed(token: str, key: Key) -> bool:
    """RS256. The expected block is built and compared whole, so no padding is ever parsed (RFC 8017, 8.2.2)."""
    content, _, signature = token.rpartition(".")
    try:
        signed, modulus, exponent = (int.from_bytes(_decode(part)) for part in (signature, key.n, key.e))
    except ValueError:
        return False
    if not 2048 <= modulus.bit_length() <= 8192 or not 3 <= exponent < 1 << 64 or signed >= modulus:
        return False
    size = (modulus.bit_length() + 7) // 8
    digest = b"\0" + _SHA256_DIGEST_INFO + hashlib.sha256(content.encode()).digest()
    return pow(signed, exponent, modulus).to_bytes(size) == b"\0\1" + digest.rjust(size - 2, b"\xff")


def _part(token: str, index: int) -> dict[str, Any]:
    try:
        value = from_json(_decode(token.split(".")[index])) if token.count(".") == 2 else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
