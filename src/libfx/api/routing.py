"""Gives each wake that an application's queue delivers to an agent that is open in this process."""

import itertools
from math import inf

from libfx.api.couriers import OPEN_COURIERS, Courier, WakeHandler, couriers_of
from libfx.api.wakes import Wake, read_wake
from libfx.core.errors import FxError

_deliveries = itertools.count(1)


def handler_for(home: Courier | None) -> WakeHandler:
    """`home` is the courier of the agent whose `wake_handler()` was called, if any."""

    async def handle(wake: object, *, delivery_id: object = None, deadline: float | None = None) -> None:
        """Return to acknowledge the message. If this raises, have it delivered again.

        `delivery_id` is the queue's id for the message, the same each time it is delivered.
        `deadline` is when this invocation will be stopped, in seconds since the epoch.
        """
        if not isinstance(deadline, int | float | None):
            raise TypeError("deadline is a time in seconds since the epoch, as time.time() gives.")
        try:
            message = read_wake(wake)
        except ValueError as error:
            for courier in [home] if home else OPEN_COURIERS.members():
                courier.wakes.refuse(None, str(error))
            return
        wakes = _choose_courier(message, home).wakes
        delivery = None if delivery_id is None else str(delivery_id)
        await wakes.deliveries.spawn(wakes.receive(message, delivery, inf if deadline is None else deadline))

    return handle


def _choose_courier(wake: Wake, home: Courier | None) -> Courier:
    couriers = couriers_of(wake.store, wake.agent)
    if not couriers:
        raise FxError(f"No agent named {wake.agent!r:.80} is open on that store here.", code="FX_NO_AGENT")
    # A world has the name of the store under it, and an agent on that bare store could queue no further wake.
    couriers = [each for each in couriers if each.deployment.backend is not None] or couriers
    if home and any(each.deployment is home.deployment for each in couriers):
        deployment = home.deployment
    else:
        deployment = couriers[-1].deployment  # A later agent, as in a notebook, replaces one that was never closed.
    # Agents on one deployment take turns.
    courier = min((each for each in couriers if each.deployment is deployment), key=lambda each: each.last_delivery)
    courier.last_delivery = next(_deliveries)
    return courier
