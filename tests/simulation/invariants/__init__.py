"""What must hold of every run. An invariant is a public function of the history that yields each way it was broken."""

from simulation.invariants import calls, inputs, turns

INVARIANTS = [
    function
    for module in (calls, turns, inputs)
    for name, function in vars(module).items()
    if getattr(function, "__module__", None) == module.__name__ and not name.startswith("_")
]


def violations(history):
    return {invariant.__name__: how for invariant in INVARIANTS if (how := next(invariant(history), None))}
