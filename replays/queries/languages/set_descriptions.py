"""A phrase that describes a language of the family `sets`."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby, islice

from timelygen.engine.families.sets.language import SetLanguage
from timelygen.engine.families.sets.pattern import EMPTY, FULL, Pattern, unite_patterns
from timelygen.engine.families.sets.periodic_set import PeriodicSet
from timelygen.engine.strings import IntegerCodec

MAX_LISTED_COUNT = 4
MAX_RESIDUE_COUNT = 256
"""A signed set with more residues has no description, because separating its signs takes quadratic time."""


def _join_phrases(phrases: list[str], conjunction: str, separator: str = ", ") -> str:
    if len(phrases) > MAX_LISTED_COUNT:
        phrases = [*phrases[: MAX_LISTED_COUNT - 1], "…", phrases[-1]]
    return conjunction.join(filter(None, [separator.join(phrases[:-1]), phrases[-1]]))


def _select_magnitudes(indices: PeriodicSet, parity: int) -> PeriodicSet:
    """Return the m for which `indices` contains 2m − `parity`: the index of m if 0, and of −m if 1."""

    def convert_pattern(pattern: Pattern) -> Pattern:
        period, residues = pattern
        doubled = (residue + parity + shift for residue in residues for shift in (0, period))
        progressions = (Pattern(period, (value // 2 % period,)) for value in doubled if value % 2 == 0)
        return reduce(unite_patterns, progressions, EMPTY)

    segments = zip(indices.starts, indices.patterns, strict=True)
    return PeriodicSet(((start + parity + 1) // 2, convert_pattern(pattern)) for start, pattern in segments)


def _describe_pattern(pattern: Pattern, sign: int) -> str:
    period, residues = pattern
    if pattern == FULL:
        return "every integer"
    if period == 2:
        return "the odd numbers" if residues[0] else "the even numbers"
    if residues == (0,):
        return f"the multiples of {period:,}"
    remainders = [f"{remainder:,}" for remainder in sorted(sign * residue % period for residue in residues)]
    return f"the integers congruent to {_join_phrases(remainders, ' or ')} modulo {period:,}"


def _describe_segments(magnitudes: PeriodicSet, sign: int) -> Iterator[str | int]:
    """Yield a phrase for each segment, or its members if it has few."""
    stops = [*magnitudes.starts[1:], None]
    for start, stop, pattern in zip(magnitudes.starts, stops, magnitudes.patterns, strict=True):
        if not pattern.residues:
            continue
        kind, first = _describe_pattern(pattern, sign), sign * pattern.get_member(pattern.count_below(start))
        if stop is None:
            yield f"{kind} from {first:,}" + " down" * (sign < 0)
        elif len(members := list(islice(pattern.iter_members(start, stop), 4))) > 3:
            last = sign * pattern.get_member(pattern.count_below(stop) - 1)
            yield f"{kind} from {first:,} to {last:,}"
        else:
            yield from (sign * member for member in members)


def _join_segments(parts: Iterable[str | int]) -> str:
    phrases: list[str] = []
    for is_number, group in groupby(parts, lambda part: isinstance(part, int)):
        texts = [format(part, "," if is_number else "") for part in group]
        phrases += [_join_phrases(texts, ", ")] if is_number else texts
    return _join_phrases(phrases, "; and ", "; ")


def describe_set(language: SetLanguage) -> str | None:
    """Return a noun phrase that lists the segments of `language`, the non-negative ones first."""
    members = language.members
    if not isinstance(language.codec, IntegerCodec):
        return _join_segments(_describe_segments(members, 1))
    if sum(len(pattern.residues) for pattern in members.patterns) > MAX_RESIDUE_COUNT:
        return None
    return _join_segments(
        part
        for parity, sign in ((0, 1), (1, -1))
        for part in _describe_segments(_select_magnitudes(members, parity), sign)
    )
