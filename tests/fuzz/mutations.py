"""Ways to vary an input."""

import copy
import json

ODD = [None, True, 0, -1, 1, 2**63, 10**400, 1.5, 1e308, float("nan"), "", "\ud83d", "\0", "{", [], {}, [None], [[]]]
SIZES = 1 << 20, 7, 1


def pieces(whole, size):
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def mutate(data, words, random):
    """Change lines of JSON so that they stay JSON, and get past a decoder to the code behind it.

    `words` are the strings that the parser looks for. Raises ValueError if a line is not JSON.
    """
    lines = [json.loads(line) for line in data.split(b"\n")]
    places = list(_places(lines))
    holder, key = random.choice(places)
    other, other_key = random.choice(places)
    values = [random.choice(ODD), random.choice(words), other[other_key], {random.choice(words): holder[key]}]
    value = copy.deepcopy(random.choice([*values, [holder[key]]]))
    match random.randrange(5):
        case 0:
            del holder[key]
        case 1:
            lines.insert(random.randint(0, len(lines)), random.choice(lines))
        case 2 if isinstance(holder, dict):
            holder[random.choice(words)] = value
        case _:
            holder[key] = value
    return "\n".join(json.dumps(line, separators=(",", ":")) for line in lines).encode()


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
