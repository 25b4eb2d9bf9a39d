"""Source code of the plug-ins that the tests load."""

from pathlib import Path
from textwrap import dedent

IMPORTS = """\
import asyncio, itertools, os, random, sys
from timelygen.engine import SBG, Adversary, Family, Generator, InputError, Language, Turn
"""

EAGER_SOURCE = '''
class Eager(Generator):
    """Plays the first language that holds the latest string."""

    def step(self, turn: Turn) -> int:          # may be `async def`
        n = 1
        while turn.revealed not in turn.family[n]:
            n += 1
        turn.note(f"language {n}")
        return turn.first_unused(turn.family[n])
'''

MULTIPLES_SOURCE = """
class Multiple(Language):
    def __init__(self, n):
        self.n = n
    def __contains__(self, x):
        return x > 0 and x % self.n == 0
    def __iter__(self):
        return itertools.count(self.n, self.n)
    def is_subset(self, other):
        return self.n % other.n == 0

class Multiples(Family):
    least = 1
    member = Multiple
    def language(self, position):
        return self.member(position)
"""


def write_plugin(directory, *sources, name="mine.py"):
    """Write `sources` to `directory`/`name`, and return a function from a class name to its `kind`."""
    path = Path(directory, name)
    path.write_text(IMPORTS + "".join(map(dedent, sources)))
    return lambda class_name: f"{path}:{class_name}"


def make_faulty_source(statement, t=5, base="Generator", kind="def"):
    """Return the source of a player `Wrong` that makes legal moves and runs `statement` in round `t`."""
    language = "turn.family[1]" if base == "Generator" else ""
    return f"""
class Wrong({base}):
    {kind} step(self, turn):
        self.move = turn.first_unused({language})
        if turn.round == {t}:
            turn.note("about to go wrong")
            {statement}
        return self.move
"""
