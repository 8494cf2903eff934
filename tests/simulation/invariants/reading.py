"""Ways to read a history. They use none of the engine's own folds, which are under test."""

from collections import Counter, defaultdict

from libfx.core import records as r


def records(journal, kind):
    return [entry.record for entry in journal if isinstance(entry.record, kind)]


def repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]


def grouped(values, key):
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups.items()


def taken_up(journal):
    """The ids of the messages that have entered the conversation, in order."""
    kinds = r.TurnStarted | r.SteerPlaced
    return [record.turn if isinstance(record, r.TurnStarted) else record.steer for record in records(journal, kinds)]


def ended_turns(journal):
    """Each turn's entries, from its start to its end."""
    starts = {}
    for entry in journal:
        if isinstance(entry.record, r.TurnStarted):
            starts[entry.record.turn] = entry.position
        elif isinstance(entry.record, r.TurnEnded) and entry.record.turn in starts:
            yield journal[starts[entry.record.turn] - 1 : entry.position]
