"""The critical chain of Kleinberg and Mullainathan, and its variants for partial and noisy data."""

from dataclasses import dataclass

from ..common.arrays import IntArray, to_int_array
from ..common.errors import InputError
from ..common.integers import unpair_index
from ..common.limits import MAX_NAME_LENGTH, SATURATED
from ..common.text import truncate_text
from ..families import CodedFamily, CodedLanguage, ExplicitSample, LevelSample
from ..families.samples import MAX_TOLERANCE
from ..players.code_set import Cursor

MAX_PENDING_REVEALS = 4096
MIN_VECTORIZED_REVEALS = 96
MAX_DISPLAYED_LINKS = 6
BOUND_TEST_INTERVAL = 16
"""A scan asks whether any later position can join once in this number of skipped positions."""


@dataclass(slots=True)
class Link:
    position: int
    """Its index, from 1, in the list that the chain scans."""
    source: int
    """The family position of the language at that index."""
    language: CodedLanguage
    source_name: str
    """The name of the source language, of which `language` may be a subset."""
    unused: Cursor | None = None
    """The generator's cursor in `language`, if it has one."""


class CriticalChain:
    """The first consistent language, then each later consistent one that is a strict subset of the last.

    A skipped position stays skipped while the links before it are consistent. The scan therefore
    only moves forward, except that it resumes after a link that is refuted.
    """

    requires_subset = True
    """Whether the language of a position must be a subset of the last link to join."""

    def __init__(self, family: CodedFamily) -> None:
        self.family, self.sample = family, family.create_sample()
        self.size = family.size or SATURATED
        self.links: list[Link] = []
        self.has_changed = False
        self.next_position, self._horizon = 1, SATURATED
        self._skipped_count = 0
        self.is_complete = False
        """Whether no link can be added before the next refutation."""
        self.pending_reveals: list[int] = []
        """The reveals that are not yet in the sample."""

    def get_source(self, position: int) -> int:
        return position

    def is_consistent(self, position: int) -> bool:
        return self.sample.is_consistent(position)

    def find_next_candidate(self, position: int) -> int:
        """Return a lower bound on the first consistent position that is at least `position`."""
        return self.sample.find_next_candidate(position)

    def narrow_link(self, last: CodedLanguage, language: CodedLanguage) -> CodedLanguage | None:
        """Return the link that the consistent `language` would add after the link `last`, if any."""
        return language if language.is_subset(last) and not last.is_subset(language) else None

    def add_reveal(self, code: int) -> Link | None:
        """Truncate the chain at the first link that `code` refutes, and return that link."""
        self.pending_reveals.append(code)
        if len(self.pending_reveals) >= MAX_PENDING_REVEALS:
            self._flush_pending_reveals()
        if not self.links or self.links[-1].language.contains_code(code):
            return None
        count = self.count_consistent_links(code)
        if count == len(self.links):
            return None
        refuted = self.links[count]
        del self.links[count:]
        self.next_position, self.is_complete, self.has_changed = refuted.position + 1, False, True
        return refuted

    def count_consistent_links(self, code: int) -> int:
        """Return the number of links that stay consistent after `code`, which is outside the last one."""
        count = len(self.links) - 1
        while count and not self.links[count - 1].language.contains_code(code):
            count -= 1
        return count

    def add_consistent_reveals(self, codes: IntArray) -> None:
        """Add `codes`, all of which are in the last link."""
        self._flush_pending_reveals()
        if len(codes):
            self.sample.add_code_array(codes)

    def _flush_pending_reveals(self) -> None:
        if len(pending := self.pending_reveals) >= MIN_VECTORIZED_REVEALS:
            self.sample.add_code_array(to_int_array(pending))
        elif pending:
            self.sample.add_codes(pending)
        pending.clear()

    def find_next_link(self, scope: int) -> Link | None:
        """Return the link that would be appended next, if its position is at most `scope`."""
        if self.is_complete or self.next_position > scope:
            return None
        self._flush_pending_reveals()
        last = self.links[-1].language if self.links else None
        horizon = 0 if last and last.is_minimal and self.requires_subset else self.sample.get_max_position()
        self._horizon = horizon = horizon if horizon < self.size else self.size
        while (position := self.find_next_candidate(self.next_position)) <= scope and position <= horizon:
            self.next_position = position
            if source := self.get_source(position):
                candidate = self.family[source]
                language = self.narrow_link(last, candidate) if last else candidate
                if language and self.is_consistent(position):
                    return Link(position, source, language, candidate.name)
            self.next_position = position + 1
            self._skipped_count += 1
            is_test_due = self._skipped_count % BOUND_TEST_INTERVAL == 0
            if is_test_due and not self.sample.may_narrow(last, position, self.requires_subset):
                horizon = position
        self.next_position, self.is_complete = position, position > horizon
        return None

    def append_link(self, link: Link) -> None:
        self.links.append(link)
        self.next_position, self.is_complete = link.position + 1, link.position >= self._horizon
        self.has_changed = True

    def extend_to_scope(self, scope: int) -> None:
        while not self.is_complete and (link := self.find_next_link(scope)):
            self.append_link(link)

    def format_links(self) -> str:
        links = self.links
        if len(links) == 2:  # the most frequent case, and several times faster than a join
            return f"{links[0].language.name} ⊃ {links[1].language.name}"
        names = [link.language.name for link in links[-MAX_DISPLAYED_LINKS:]]
        if len(links) > MAX_DISPLAYED_LINKS:
            names[0] = f"… {len(links) - MAX_DISPLAYED_LINKS + 1:,} links"
        return " ⊃ ".join(names)


class IntersectingChain(CriticalChain):
    """A consistent language adds its intersection with the last link, if that is infinite and smaller."""

    requires_subset = False

    def __init__(self, family: CodedFamily) -> None:
        if not family[1].can_intersect:
            raise InputError("this generator requires languages that define intersection(other)")
        super().__init__(family)

    def narrow_link(self, last: CodedLanguage, language: CodedLanguage) -> CodedLanguage | None:
        if last.is_subset(language):
            return None
        if language.is_subset(last):
            return language
        if intersection := last.intersection(language):
            intersection.name = truncate_text(
                str(intersection.name or f"{last.name} ∩ {language.name}"), MAX_NAME_LENGTH
            )
        return intersection


class TolerantChain(IntersectingChain):
    """Position p is the p-th pair (n, k): language n, consistent while at most k reveals are outside it."""

    sample: ExplicitSample

    def __init__(self, family: CodedFamily) -> None:
        super().__init__(family)
        has_exact_levels = family.levels and not family.levels.is_declared
        self.sample, self.size = (LevelSample if has_exact_levels else ExplicitSample)(family), SATURATED
        self._min_tolerances: dict[int, int] = {}  # by n, a lower bound on the k of a consistent pair

    def get_source(self, position: int) -> int:
        n, _ = unpair_index(position)
        return n if n <= (self.family.size or n) else 0

    def is_consistent(self, position: int) -> bool:
        n, k = unpair_index(position)
        if self.sample.is_consistent(n, k):
            return True
        # Refuting a larger tolerance too lets the scan skip the next pairs of n.
        if not self.sample.is_consistent(n, tolerance := min(k + k // 4 + 8, MAX_TOLERANCE)):
            self._min_tolerances[n] = tolerance + 1
        return False

    def find_next_candidate(self, position: int) -> int:
        n, k = unpair_index(position)
        while n and k < self._min_tolerances.get(n, 0):
            position, n, k = position + 1, n - 1, k + 1
        return position

    def count_consistent_links(self, code: int) -> int:
        self._flush_pending_reveals()
        refuted = (index for index, link in enumerate(self.links) if not self.is_consistent(link.position))
        return next(refuted, len(self.links))
