"""Seeded damage to text, bytes, JSON and YAML. FUZZ_SCALE and FUZZ_SEED ask for more rounds, and others."""

import copy
import os
import random
import re
from contextlib import contextmanager

import yaml

_ODD = [None, "", " ", "\0", "\ud800", '"', "a.b.c.d", "../..", "x" * 5000, 0, -1, 1e400, 10**30, True]
_ODD += [[], [None], [[1]], ["model.shop.paid"], {}, {"": {}}, "ephemeral", "microbatch", "source", "seed"]
_YAML_SIGNS = "- ? : , [ ] { } # | > ~ 1 no '' \n"


def rounds(count):
    """A source of chance for each round."""
    seed = os.environ.get("FUZZ_SEED", "0")
    return (random.Random(f"{seed} {n}") for n in range(count * int(os.environ.get("FUZZ_SCALE", "1"))))


def damaged_text(text, other, chance):
    """With a few of its tokens removed, or replaced by some of the other text's."""
    words, others = (re.findall(r"\s*(?:'[^'\n]{0,30}'|\w+|=>|\S)", one) or [""] for one in (text, other))
    for _ in range(chance.randint(1, 3)):
        at, start = chance.randrange(len(words) + 1), chance.randrange(len(others))
        removed = chance.choice((0, 0, 1, 1, 2, 3, len(words)))
        words[at : at + removed] = [" ", *others[start : start + chance.choice((0, 1, 1, 2, 5))], " "]
    return "".join(words)


def damaged_bytes(data, chance):
    changed = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(changed))
        changed[at : at + chance.choice((1, 1, 1, 0, 9))] = [
            chance.choice((0, 255, *b"<;[L", chance.randrange(256)))
        ]
    return bytes(changed)


def damaged_json(document, chance):
    """With odd values in a few places, or else with damage to the SQL and Jinja in its strings."""
    document = copy.deepcopy(document)
    places = list(_places(document))
    code = [(within, key) for within, key in places if re.search("[({]", _text(within[key]))]
    if code and chance.random() < 0.5:
        for within, key in chance.choices(code, k=8):
            other, other_key = chance.choice(code)
            within[key] = damaged_text(within[key], other[other_key], chance)
    else:
        for within, key in chance.choices(places, k=chance.choice([1, 3, 8])):
            within[key] = copy.deepcopy(chance.choice(_ODD))
    return document


def damaged_yaml(text, other, chance):
    """Damage to its tokens seldom leaves valid YAML, so its data and its lines get some too."""
    kind = chance.choice(("data", "lines", "tokens"))
    if kind == "data":
        style = {"default_flow_style": chance.choice((False, None, True)), "indent": chance.choice((2, 4))}
        return yaml.safe_dump(damaged_json(yaml.safe_load(text), chance), sort_keys=False, **style)
    if kind == "tokens":
        return damaged_text(text, f"{other} {_YAML_SIGNS * 9}", chance)
    lines = text.splitlines(keepends=True)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(lines) + 1)
        lines[at : at + chance.choice((0, 1, 2))] = chance.choices(text.splitlines(keepends=True), k=at % 2)
    return "".join(lines)


@contextmanager
def one_damaged(paths, chance):
    """One of these files is damaged for a while. Yields its path."""
    path, other = chance.choices(paths, k=2)
    text, damage = path.read_text("utf-8"), damaged_yaml if path.suffix.lower() == ".yml" else damaged_text
    path.write_text(damage(text, other.read_text("utf-8"), chance), "utf-8")
    yield path
    path.write_text(text, "utf-8")


def _text(value):
    return value if isinstance(value, str) else ""


def _places(value):
    """Every (container, key) in a document."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from _places(item)


def internal_errors(lineage):
    """What was neither traced nor refused with a reason."""
    owners = (lineage, *lineage.nodes, *lineage.tests_and_other_readers)
    return [one.message for owner in owners for one in owner.diagnostics if one.code == "internal_error"]
