"""The algorithm of Kleinberg and Mullainathan that needs only membership queries."""

from dataclasses import dataclass

from pyroaring import BitMap64

from ..common.errors import InputError, LimitReached
from ..families import Language
from ..players.base import Generator
from ..players.turn import Turn, get_generator_state
from ..records import state_keys
from ..strings import String


@dataclass(slots=True)
class Prefix:
    """A consistent language, restricted to the strings up to the cutoff."""

    language: Language
    members: BitMap64
    """The indices of its strings in the universe."""
    is_critical: bool = True


class KMMembership(Generator):
    """Kleinberg and Mullainathan's own algorithm (arXiv:2404.06757), which asks only for membership.

    A consistent position ≤ t is critical if its strings up to the cutoff m are in every earlier consistent
    language. Each round raises m to e_t, and then advances it until the last critical language contains m,
    which is the output.

    Proved: it is consistent. Ours: the run ends after `max_queries` queries, since it visits every string
    up to its output. The definition is read from GenLimit's Lean code, not from the paper.
    """

    guarantee = "consistent"

    def __init__(self, max_queries: int = 10_000_000) -> None:
        if max_queries < 1:
            raise InputError(f"generator.max_queries must be at least 1, got {max_queries}")
        self.max_queries, self.query_count = max_queries, 0

    def start(self, turn: Turn) -> None:
        self.state = get_generator_state(turn)
        self.universe = self.state.family.codec.iter_strings()
        self.strings: list[String] = []  # the universe up to the cutoff
        self.prefixes: dict[int, Prefix] = {}

    def step(self, turn: Turn) -> String:
        self.update_prefixes(turn.get_consistent_languages(turn.round))
        get_sort_key = self.state.family.codec.get_sort_key
        reveal_key = get_sort_key(turn.revealed)
        while not self.strings or get_sort_key(self.strings[-1]) < reveal_key:
            self.advance_cutoff()
        last = self.advance_cutoff()
        while last and len(self.strings) - 1 not in last.members:
            last = self.advance_cutoff()
        turn.state(
            **{
                state_keys.CONSISTENT_COUNT: len(self.prefixes),
                state_keys.CRITICAL_COUNT: sum(prefix.is_critical for prefix in self.prefixes.values()),
                state_keys.QUERY_COUNT: self.query_count,
            }
        )
        source = last.language.position if last else 0
        return self.state.register_candidate(self.state.encode(self.strings[-1]), source)

    def update_prefixes(self, languages: tuple[Language, ...]) -> None:
        """Keep a prefix for each of the consistent `languages`, and determine which ones are critical."""
        if list(self.prefixes) == [language.position for language in languages]:
            return
        self.prefixes = {
            language.position: self.prefixes.get(language.position) or self.create_prefix(language)
            for language in languages
        }
        common = None
        for prefix in self.prefixes.values():
            prefix.is_critical = common is None or prefix.members.issubset(common)
            common = prefix.members if common is None else common & prefix.members

    def create_prefix(self, language: Language) -> Prefix:
        self.charge_queries(len(self.strings))
        return Prefix(language, BitMap64(i for i, string in enumerate(self.strings) if string in language))

    def advance_cutoff(self) -> Prefix | None:
        """Advance the cutoff by one string of the universe, and return the last critical prefix."""
        self.charge_queries(len(self.prefixes) or 1)
        index, string = len(self.strings), next(self.universe)
        self.strings.append(string)
        last_critical, is_in_earlier_languages = None, True
        for prefix in self.prefixes.values():
            if string in prefix.language:
                prefix.members.add(index)
                prefix.is_critical &= is_in_earlier_languages
            else:
                is_in_earlier_languages = False
            if prefix.is_critical:
                last_critical = prefix
        return last_critical

    def charge_queries(self, count: int) -> None:
        self.query_count += count
        if self.query_count > self.max_queries:
            raise LimitReached(f"km-membership needs more than max_queries = {self.max_queries:,} queries")
