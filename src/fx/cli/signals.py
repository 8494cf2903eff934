"""A signal cancels the turn, which saves it. A second Ctrl+C ends fx at once."""

import asyncio
import os
import signal


class Interruption:
    def __init__(self) -> None:
        self.event = asyncio.Event()
        self.exit_code: int | None = None
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)

    def _on_signal(self, number: int) -> None:
        if self.exit_code is not None and number == signal.SIGINT:
            os._exit(self.exit_code)  # As safe as a crash: the journal has every step, and commands die with us.
        self.exit_code = self.exit_code or 128 + number
        self.event.set()
