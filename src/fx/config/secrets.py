"""Secrets by name: in the OS keyring where there is one, and otherwise in a private file.

`credentials/NAME.json` is there either way. It holds what is not secret, so that learning whether there is
a secret, and of what kind, never loads the keyring or makes it ask to be unlocked.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from fx.config.document import ConfigError, read_start
from fx.config.profile import make_profile_folder, profile_path
from libfx.host import quote

FOLDER = "credentials"
VERSION = 1
MAX_BYTES = 256 * 1024
PATIENCE_SECONDS = 90
_SERVICE = "libfx"


class Entry(Struct, frozen=True):
    version: int
    facts: dict[str, Any]
    secret: dict[str, str] | None
    """None if the keyring has it."""
    stamp: str = ""
    """Random, and new with every write."""


class Secret:
    """One named secret. Hold `locked` to change it.

    Its methods raise ConfigError, and those that may reach the keyring can block.
    """

    def __init__(self, name: str) -> None:
        self.path = profile_path(FOLDER, f"{quote(name, safe='')}.json")

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def entry(self) -> Entry | None:
        try:
            data = read_start(self.path, MAX_BYTES)
            if data is not None and msgspec.json.decode(data, type=_Versioned).version > VERSION:
                raise ConfigError(f"{self.path} was written by a newer fx. Upgrade this one.")
            return None if data is None else msgspec.json.decode(data, type=Entry)
        except OSError as error:
            raise ConfigError(f"Cannot read {self.path}: {error.strerror}. Fix that, or remove it.") from None
        except (ValueError, RecursionError):
            raise self.damaged() from None

    def reveal(self, entry: Entry) -> dict[str, str]:
        if entry.secret is not None:
            return entry.secret
        if os.environ.get("FX_DISABLE_KEYCHAIN"):
            raise _unreadable(self.path, "FX_DISABLE_KEYCHAIN is set", "Unset that")
        if (keyring := _keyring()) is None:
            raise _unreadable(self.path, "there is none in this session", "Run fx from your desktop")
        try:
            stored = keyring.get_password(_SERVICE, self.path)
        except Exception as error:  # Each backend has errors of its own.
            raise _unreadable(self.path, f"that failed with {type(error).__name__}", "Unlock it") from None
        try:
            return msgspec.json.decode(stored or "", type=dict[str, str])
        except ValueError:
            raise _unreadable(self.path, "it is no longer there", "Restore it") from None

    def write(self, secret: Mapping[str, str], facts: Mapping[str, Any]) -> str:
        """Returns where the secret now is, for people."""
        from fx.config.private_files import replace_file

        was_in_keyring = self._is_in_keyring()
        is_in_keyring = False
        if keyring := _keyring():
            with contextlib.suppress(Exception):  # Locked or full. A file is better than a lost token.
                keyring.set_password(_SERVICE, self.path, msgspec.json.encode(secret).decode())
                is_in_keyring = True
        entry = Entry(VERSION, dict(facts), None if is_in_keyring else dict(secret), os.urandom(8).hex())
        try:
            make_profile_folder(FOLDER)
            with contextlib.suppress(FileNotFoundError):
                os.chmod(self.path, 0o600)
            replace_file(self.path, msgspec.json.encode(entry))
        except OSError as error:
            raise ConfigError(f"Cannot save {self.path}: {error.strerror}. Fix that, and try again.") from None
        if was_in_keyring and not is_in_keyring:
            self._drop_from_keyring()
        return "the system keyring" if is_in_keyring else self.path

    def delete(self) -> bool:
        """Returns whether there was one."""
        if self._is_in_keyring():
            self._drop_from_keyring()
        try:
            os.unlink(self.path)
        except FileNotFoundError:
            return False
        except OSError as error:
            raise ConfigError(f"Cannot remove {self.path}: {error.strerror}. Fix that, and try again.") from None
        return True

    @contextlib.asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Shuts out every other process and task. The system frees it if its holder dies."""
        from fx.config.private_files import open_private, try_lock

        path = self.path.removesuffix(".json") + ".lock"
        try:
            make_profile_folder(FOLDER)
            lock = open_private(path)
        except OSError as error:
            raise ConfigError(f"Cannot create {path}: {error.strerror}. Fix that, or set FX_HOME.") from None
        try:
            for _ in range(PATIENCE_SECONDS * 50):
                if try_lock(lock):
                    break
                await asyncio.sleep(0.02)
            else:
                raise ConfigError(f"Another fx has held {path} for {PATIENCE_SECONDS} s. Resume or end it.")
            yield
        finally:
            os.close(lock)

    def damaged(self) -> ConfigError:
        return ConfigError(f"{self.path} is damaged. Replace it with `fx login` or `fx setup`, or remove it.")

    def _is_in_keyring(self) -> bool:
        with contextlib.suppress(ConfigError):
            entry = self.entry()
            return entry is not None and entry.secret is None
        return False

    def _drop_from_keyring(self) -> None:
        if keyring := _keyring():
            with contextlib.suppress(Exception):
                keyring.delete_password(_SERVICE, self.path)


def in_files() -> Iterator[str]:
    """The keys and tokens that a command could read from the profile. The keyring is left shut."""
    with contextlib.suppress(OSError):
        for name in os.listdir(profile_path(FOLDER)):
            if name.endswith((".key.json", ".login.json")):
                # Damage is reported when that provider is used.
                with contextlib.suppress(OSError, ValueError, RecursionError, ConfigError):
                    data = read_start(profile_path(FOLDER, name), MAX_BYTES) or b""
                    yield from (msgspec.json.decode(data, type=Entry).secret or {}).values()


class _Versioned(Struct, frozen=True):
    version: int


def _keyring() -> Any:
    if os.environ.get("FX_DISABLE_KEYCHAIN"):
        return None
    with contextlib.suppress(Exception):  # Finding one runs the code of every backend that is installed.
        import keyring

        # Below 1 are the backends that fail, that forget, and that write plain text.
        backend = keyring.get_keyring()
        return backend if backend.priority >= 1 else None
    return None


def _unreadable(path: str, why: str, advice: str) -> ConfigError:
    message = f"The secret of {path} was put in the system keyring, but {why}."
    return ConfigError(f"{message} {advice}, or run `fx login` or `fx setup` again.", code="MissingCredentials")
