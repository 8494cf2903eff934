"""A backend for the `keyring` package that keeps its secrets in the file that TEST_KEYRING names."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class Ring(KeyringBackend):
    priority = 5

    def get_password(self, service, username):
        return self._read().get(f"{service} {username}")

    def set_password(self, service, username, password):
        self._write(self._read() | {f"{service} {username}": password})

    def delete_password(self, service, username):
        self._write({name: kept for name, kept in self._read().items() if name != f"{service} {username}"})

    def _read(self):
        if os.environ.get("TEST_KEYRING_LOCKED"):
            raise KeyringLocked
        return json.loads(Path(os.environ["TEST_KEYRING"]).read_text())

    def _write(self, secrets):
        Path(os.environ["TEST_KEYRING"]).write_text(json.dumps(secrets))
