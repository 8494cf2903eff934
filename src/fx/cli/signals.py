"""A signal cancels the turn, which saves it. If that takes too long, or on a second Ctrl+C, fx ends at once."""

import asyncio
import os
import signal

GRACE_SECONDS = 10


class Interruption:
    def __init__(self) -> None:
        self.event = asyncio.Event()
        self.exit_code: int | None = None
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
                asyncio.get_running_loop().add_signal_handler(number, self._cancel, number)
                # The loop still hears of it. This runs even while the loop is stuck, writing to a full pipe.
                signal.signal(number, self._on_signal)
        # A closing loop cancels this. It then shuts its wakeup socket, after which a signal would print a traceback.
        self._lasting = asyncio.create_task(asyncio.Event().wait())
        self._lasting.add_done_callback(lambda _: signal.set_wakeup_fd(-1))

    def _cancel(self, number: int) -> None:
        self.exit_code = self.exit_code or 128 + number  # It may have come before `_on_signal` was in place.
        self.event.set()

    def _on_signal(self, number: int, _: object) -> None:
        if self.exit_code is None:
            self.exit_code = 128 + number
            signal.signal(signal.SIGALRM, self._on_signal)
            signal.alarm(GRACE_SECONDS)
        elif number in (signal.SIGINT, signal.SIGQUIT, signal.SIGALRM):
            os._exit(self.exit_code)  # As safe as a crash: the journal has every step, and commands die with us.
