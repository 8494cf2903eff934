"""Everything that decides a run. The same plan always gives the same run."""

from collections.abc import Callable
from dataclasses import dataclass

LEASE = 0.9
MAX_DURATION = 1
RESERVE = 0.5
INTERRUPT_DEADLINE = 1

DELIVERIES = ("in_process", "queue", "queue_leases", "run_in_request")
PROCESS_FAULTS = ("crash", "freeze", "pause", "power_cut", "deploy")
REQUEST_FAULTS = ("fail_before", "fail_after", "stall")


@dataclass(frozen=True)
class Scenario:
    name: str
    script: Callable
    """What the user does: an async function of a `User`."""
    deadline: bool = False
    agents: tuple[tuple[str, str], ...] = (("main", "default"),)
    """The store and the name of each agent that a worker has."""
    compacts: bool = False
    """Results are long and the window is small."""


@dataclass(frozen=True)
class Fault:
    kind: str
    at: int
    """A process fault hits the worker that took this step. A request fault hits this request to a store or queue."""


@dataclass(frozen=True)
class Weather:
    """What goes wrong by chance. All but `latency` are odds."""

    latency: float = 0.002
    failures: float = 0
    model_failures: float = 0
    tool_failures: float = 0
    duplicate_wakes: float = 0


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    delivery: str = "in_process"
    faults: tuple[Fault, ...] = ()
    weather: Weather = Weather()
    seed: int = 0

    @property
    def deadline(self):
        return self.scenario.deadline or self.delivery == "queue_leases"

    def __str__(self):
        """As the arguments that replay it."""
        if self.scenario.name == "random":
            return f"--seed {self.seed}"
        faults = "".join(f" --fault {fault.kind}@{fault.at}" for fault in self.faults)
        return f"--scenario {self.scenario.name} --delivery {self.delivery}{faults}"
