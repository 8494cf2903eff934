"""What users do: a few set pieces, each of which is broken at every point, and schedules made from a seed."""

import asyncio
from random import Random

from simulation.history import Message
from simulation.plan import DELIVERIES, INTERRUPT_DEADLINE, PROCESS_FAULTS, Fault, Plan, Scenario, Weather

SALES, SUPPORT, ABROAD = ("main", "sales"), ("main", "support"), ("other", "sales")


def one_prompt(script):
    return lambda user: user.prompt("p", script)


async def late_approval(user):
    user.hesitation = INTERRUPT_DEADLINE - 0.1
    await user.prompt("p", "refund")
    await user.sees("interrupt_raised")
    await asyncio.sleep(user.hesitation - 0.1)
    await user.prompt("next")  # So that a worker is looking at the session as the deadline nears.


async def steer(user):
    await user.prompt("p", "charge")
    await user.sees("text_delta")
    await user.steer("in_text")
    await user.sees("tool_run")
    await user.steer("in_call")


async def late_steer(user):
    await user.prompt("p")
    await user.sees("reply_end")
    await user.steer("late")


async def queued_input(user):
    await user.send(Message("p"), Message("second"), Message("third"))
    await user.sees("text_delta")
    await user.steer("late")


async def cancel(user):
    await user.send(Message("p", "slow_charge | look"), Message("next"))
    await user.sees("tool_run")
    await user.cancel()


async def image_prompt(user):
    await user.send(Message("picture", image=True), Message("unwanted", aborted=True), Message("words"))
    await user.steer("another", image=True)


async def compaction(user):
    await user.prompt("p", "charge | look look | charge | put")
    await user.sees("compaction_started")
    await user.steer("meanwhile")


async def routing(user):
    await user.prompt("first", via=SALES)
    await user.sees("turn_end")
    await user.prompt("forwarded", "look", via=SUPPORT)
    await user.prompt("apart", session="t", via=ABROAD)


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("plain_reply", one_prompt("")),
        Scenario("parallel_reads", one_prompt("look look look")),
        Scenario("ordered_writes", one_prompt("migrate migrate")),
        Scenario("non_idempotent_write", one_prompt("charge")),
        Scenario("idempotent_write", one_prompt("put")),
        Scenario("slow_write", one_prompt("slow_put")),
        Scenario("approval", one_prompt("refund")),
        Scenario("late_approval", late_approval),
        Scenario("timer", one_prompt("sleep")),
        Scenario("polled_task", one_prompt("export")),
        Scenario("steer", steer),
        Scenario("late_steer", late_steer),
        Scenario("queued_input", queued_input),
        Scenario("cancel", cancel),
        Scenario("image_prompt", image_prompt),
        Scenario("deadline", one_prompt("put put put put put put put put | slow_charge"), deadline=True),
        Scenario("cut_offs", one_prompt("slow_put | ponder"), deadline=True),
        Scenario("compaction", compaction, compacts=True),
        Scenario("routing", routing, agents=(SALES, SUPPORT, ABROAD)),
    )
}

_STEPS = (
    *("look", "look look", "put", "charge", "look charge look", "migrate migrate migrate", "put charge"),
    *("refund", "refund look", "ask", "sleep", "export", "export charge", "slow_put", "slow_charge", "ponder"),
)


async def at_random(user):
    random, sent = user.random, []
    user.hesitation = random.choice([0, 1.1 * INTERRUPT_DEADLINE * random.random()])

    def message(**traits):
        session = random.choice("sst")
        via = ABROAD if session == "t" else random.choice([SALES, SUPPORT])
        sent.append(Message(f"m{len(sent)}", image=random.random() < 0.15, session=session, via=via, **traits))
        return sent[-1]

    def prompt():
        script = " | ".join(random.choices(_STEPS, k=random.randint(0, 3)))
        return message(script=script, aborted=random.random() < 0.05)

    await user.send(prompt())
    for _ in range(random.randint(1, 7)):
        await asyncio.sleep(random.choice([0.01, 0.1, 0.5]) * random.random())
        match random.choice(["prompt", "prompts", "steer", "steer", "steer", "cancel", "withdraw", "resume", "retry"]):
            case "prompt":
                user.meanwhile(user.send(prompt()))
            case "prompts":
                user.meanwhile(user.send(prompt(), prompt(), prompt()))
            case "steer":
                user.meanwhile(user.send(message(steer=True)))
            case "cancel":
                user.meanwhile(user.cancel(sent[0].session))
            case "withdraw":
                user.meanwhile(user.withdraw(random.choice([earlier for earlier in sent if not earlier.steer])))
            case "resume":
                user.meanwhile(user.resume(sent[0].session))
            case "retry":
                user.meanwhile(user.send(random.choice(sent)))


def random_plan(seed):
    random = Random(f"plan {seed}")
    delivery = random.choice(DELIVERIES)
    weather = Weather(
        latency=random.choice([0.002, 0.01, 0.03]),
        failures=random.choice([0, 0, 0.01, 0.04]),
        model_failures=random.choice([0, 0.15]),
        tool_failures=random.choice([0, 0.3]),
        # A queue that keeps the leases promises not to deliver a message that is being handled.
        duplicate_wakes=0 if delivery == "queue_leases" else random.choice([0, 0.1]),
    )
    faults = (Fault(random.choice(PROCESS_FAULTS), random.randint(1, 800)) for _ in range(random.randint(0, 4)))
    scenario = Scenario("random", at_random, deadline=random.random() < 0.3, agents=(SALES, SUPPORT, ABROAD))
    return Plan(scenario, delivery, tuple(faults), weather, seed)
