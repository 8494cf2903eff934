"""What was seen to happen, from outside the engine. The invariants read it once the run is over."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from libfx.core.records import Entry
from simulation.scheduler import START, Process


@dataclass
class Message:
    """A prompt or a steer. Its `script` tells the model what to do: see `actors`."""

    id: str
    script: str = ""
    image: bool = False
    steer: bool = False
    session: str = "s"
    via: tuple[str, str] = ("main", "default")
    """The store and the name of the agent that it is sent through."""
    aborted: bool = False
    """Its signal is set before it can be stored."""

    accepted: bool = False
    results: list = field(default_factory=list)

    @property
    def text(self):
        return f"{self.id}: {self.script}"

    @property
    def png(self):
        return b"\x89PNG\r\n\x1a\n" + self.id.encode()


@dataclass(kw_only=True)
class Work:
    """A model request, or a run of a tool."""

    process: Process
    agent: tuple[str, str]
    session: str
    turn: str
    """The message whose context it was given."""
    journal: list[Entry]
    """As it stood when the work began."""
    synced: int
    """How much of that a power cut would have kept."""
    by_holder: bool
    began: float
    ended: float = inf


@dataclass(kw_only=True)
class Request(Work):
    messages: tuple
    images: dict[str, bytes]

    @property
    def ids(self):
        """The user's messages that it carries, in order."""
        return [m.text.split(":")[0] for m in self.messages if m.role == "user" and not m.text.startswith("[")]


@dataclass(kw_only=True)
class Run(Work):
    tool: str
    effect: str
    key: str
    """Names the call by its place in a script, whatever id the engine gave it."""
    call_id: str
    execution_id: str


class History:
    def __init__(self, clock):
        self.messages: dict[str, Message] = {}
        self.bursts: list[list[str]] = []
        """Prompts that one agent was given at once, and accepted."""
        self.answers: list[tuple[str, str]] = []
        """The session and the id of each interrupt whose answer was said to count."""
        self.requests: list[Request] = []
        self.runs: list[Run] = []
        self.lines = defaultdict(list)
        """What a reader that follows each session has been shown."""
        self.appends = []
        """For each that a store took: the writer's lease, and the session's latest."""
        self.submits = []
        """For each: its process, its time, and the images that it named and the store lacked."""
        self.closed_at: dict[Process, float] = {}
        self.faults: list[str] = []
        self.journals: dict[str, list[Entry]] = {}
        self.complaints: list[str] = []
        """What kept the run from ending well."""
        self._clock = clock
        self._notes = []

    def note(self, who, *what):
        self._notes.append((self._clock.time, who, what))

    def trace(self):
        return "\n".join(f"{at - START:8.4f} {who:<7} {' '.join(map(_brief, what))}" for at, who, what in self._notes)


def _brief(value):
    if not isinstance(value, Entry):
        return str(value)
    record = value.record
    fields = [getattr(record, name) for name in record.__struct_fields__]
    shown = ", ".join(f"{field!r:.32}" for field in fields if field and isinstance(field, str | bool))
    return f"#{value.position} {type(record).__name__}({shown})"
