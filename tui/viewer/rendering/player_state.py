"""Describes a move and a player's state. Each formatter handles a group of the built-in players' keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records import state_keys as keys
from timelygen.engine.records.chunk import Move

from ...terminal.formatting import format_ratio
from ..model.frame import RoundDetails, TraceFrame

Field = tuple[str, object]
"""A label and its value."""


@dataclass
class StateFormatter:
    """Formats one group of a player's state keys."""

    required_types: ClassVar[dict[str, type]]
    optional_keys: ClassVar[tuple[str, ...]] = ()

    state: dict[str, Any]
    trace: TraceFrame
    current: RoundDetails

    @classmethod
    def match_state(cls, trace: TraceFrame, player: str = "generator") -> Self | None:
        """Return a formatter if the state of `player` in `trace` has every key of `required_types`."""
        state = trace.states.get(player, {})
        if trace.current_round and all(
            isinstance(state.get(key), value_type) for key, value_type in cls.required_types.items()
        ):
            return cls(state, trace, trace.current_round)
        return None

    def format_fields(self) -> list[Field]:
        """Return the fields that replace the group's keys, or an empty list to display the raw values."""
        raise NotImplementedError


class SpeculationFormatter(StateFormatter):
    required_types: ClassVar = {keys.CANDIDATES: int, keys.DELTA: float}

    def format_fields(self) -> list[Field]:
        count, delta = self.state[keys.CANDIDATES], self.state[keys.DELTA]
        return [("candidates", f"positions 1 to {count:,}, drawn with chance δ = {format_ratio(delta)}")]

    def format_header_fields(self) -> dict[str, str]:
        return {"δ": format_ratio(self.state[keys.DELTA]), "C(m)": f"{self.state[keys.CANDIDATES]:,}"}

    def describe_move(self) -> str:
        count, delta = self.state[keys.CANDIDATES], self.state[keys.DELTA]
        candidates = f"among {count:,} candidates" if count > 1 else "the only candidate"
        source, proposal = self.current.source, self.current.proposal
        return f"Speculated (δ = {format_ratio(delta)}) on {source}, {candidates}, in place of {proposal}."


class QueueFormatter(StateFormatter):
    required_types: ClassVar = {keys.QUEUE_INDEX: int, keys.QUEUED: int, keys.GUESS: str}
    optional_keys = (keys.PLAYING_SINCE,)

    def format_fields(self) -> list[Field]:
        m, queue_length = self.state[keys.QUEUE_INDEX], self.state[keys.QUEUED]
        first_round = self.state.get(keys.PLAYING_SINCE, 1)
        return [
            ("queue", f"on entry {m:,} of {queue_length:,}, since round {first_round}"),
            ("threshold", f"moves on at density ½ − 2^−{m}" if m else "none until a guess is queued"),
            ("guess", self.state[keys.GUESS]),
        ]

    def describe_move(self) -> str | None:
        m, guess, source = self.state[keys.QUEUE_INDEX], self.state[keys.GUESS], _format_source(self.current)
        if not m:
            return None
        if guess == self.current.source:
            return f"Played{source}, entry {m:,} of its queue, at a rank of {self.current.round:,} or more."
        is_last_entry = self.state[keys.QUEUED] <= m
        reason = "nothing later was queued" if is_last_entry else "it has not yet covered enough of it"
        return f"Played{source} though its guess is now {sanitize_text(guess, 40)}: {reason}."


class ChainFormatter(StateFormatter):
    required_types: ClassVar = {keys.CHAIN: str}

    def format_fields(self) -> list[Field]:
        return [("chain", self.state[keys.CHAIN] or "empty")]

    def describe_move(self) -> str:
        focus, previous_focus = self.current.focus, self.trace.recent_rounds[-2:][0].focus
        if not self.state[keys.CHAIN]:
            return f"No language in its scope is consistent, so it stayed on {focus}."
        if previous_focus != focus:
            return f"Moved its focus from {previous_focus} to {focus}, the narrowest language in its chain."
        return f"Played the first unused string of its focus, {focus}."


class RefutationFormatter(StateFormatter):
    required_types: ClassVar = {keys.REFUTED: str, keys.REFUTED_IN: int}

    def format_fields(self) -> list[Field]:
        t, reveals = self.state[keys.REFUTED_IN], self.trace.refuting_reveals
        if t not in reveals:
            return []
        language = self.state[keys.REFUTED]
        if language in str(self.state.get(keys.CHAIN)).split(" ⊃ "):
            # Under noise, the chain lists each language once for each number of tolerated misses.
            return [
                (
                    "tolerance",
                    f"{language} is kept with more misses allowed, after {reveals[t]} in round {t:,}",
                )
            ]
        return [("refuted", f"{language}, by {reveals[t]} in round {t:,}")]

    def describe_move(self) -> str | None:
        if self.state[keys.REFUTED_IN] != self.current.round:
            return None
        language = sanitize_text(self.state[keys.REFUTED], 40)
        return f"{self.current.revealed} refuted {language}, so it played{_format_source(self.current)}."


class PatienceFormatter(StateFormatter):
    required_types: ClassVar = {keys.TAU: int, keys.PATIENT_UNTIL: int}

    def format_fields(self) -> list[Field]:
        remaining_rounds = self.state[keys.PATIENT_UNTIL] - self.current.round
        status = f"{remaining_rounds:,} rounds left" if remaining_rounds > 0 else "spent, so its scope grows"
        return [("patience", f"{status} (τ = {self.state[keys.TAU]})")]


class ProbeFormatter(StateFormatter):
    required_types: ClassVar = {keys.PROBED_POSITION: int, keys.PROBE_ROUND: int, keys.BLOCK_END: int}

    def format_fields(self) -> list[Field]:
        position, t, last = (self.state[key] for key in self.required_types)
        return [("probe", f"position {position:,} in round {t:,}; the block ends in round {last:,}")]

    def describe_move(self) -> str:
        return f"Speculated on {self.current.source}, in the round that it drew for this block."


class ThresholdFormatter(StateFormatter):
    required_types: ClassVar = {keys.RATE: str, keys.SCOPE: int, keys.STOP_POSITION: int}

    def format_fields(self) -> list[Field]:
        rate, scope, stop = (self.state[key] for key in self.required_types)
        fields: list[Field] = [("scope", f"positions 1 to {scope:,}, except at a miss rate above {rate}")]
        if stop:
            fields.append(("stopped", f"before position {stop:,}: the intersection would be finite"))
        return fields

    def describe_move(self) -> str:
        if not self.state.get(keys.CHAIN):
            return f"Every language in its scope has too many misses, so it stayed on {self.current.focus}."
        return f"Intersected the languages with few enough misses, ending with {self.current.focus}."


class MembershipFormatter(StateFormatter):
    required_types: ClassVar = {keys.CONSISTENT_COUNT: int, keys.CRITICAL_COUNT: int, keys.QUERY_COUNT: int}

    def format_fields(self) -> list[Field]:
        consistent, critical, queries = (self.state[key] for key in self.required_types)
        return [
            ("critical", f"{critical:,} of {consistent:,} consistent languages, up to the cutoff"),
            ("queries", f"{queries:,} so far"),
        ]

    def describe_move(self) -> str:
        if not self.state[keys.CONSISTENT_COUNT]:
            return "No language in its scope is consistent, so it advanced its cutoff by one string."
        return f"Advanced its cutoff to the next string of {self.current.source}, the last critical language."


STATE_FORMATTERS = (
    ProbeFormatter,
    ThresholdFormatter,
    MembershipFormatter,
    SpeculationFormatter,
    QueueFormatter,
    ChainFormatter,
    RefutationFormatter,
    PatienceFormatter,
)


def _format_source(current: RoundDetails) -> str:
    return f" from {current.source}" if current.source else ""


def describe_move(current: RoundDetails, trace: TraceFrame) -> str:
    source = _format_source(current)
    if current.move == Move.speculation:
        speculation = SpeculationFormatter.match_state(trace) or ProbeFormatter.match_state(trace)
        return speculation.describe_move() if speculation else f"Speculated on {current.source}."
    if current.move == Move.substitute:
        return f"The black box's {current.proposal} was used already, so it drew a substitute{source}."
    if (queue := QueueFormatter.match_state(trace)) and (sentence := queue.describe_move()):
        return sentence
    if "blackbox" in trace.states and current.proposal == current.output:
        return f"Played the black box's proposal{source}."
    if (refutation := RefutationFormatter.match_state(trace)) and (sentence := refutation.describe_move()):
        return sentence
    if formatter := ThresholdFormatter.match_state(trace) or MembershipFormatter.match_state(trace):
        return formatter.describe_move()
    chain = ChainFormatter.match_state(trace)
    return chain.describe_move() if chain else f"Played {current.output}{source}."


def format_state(trace: TraceFrame, player: str) -> Iterator[Field]:
    """Yield the formatted key groups of the state of `player`, and then its other keys and raw values."""
    formatted_keys: set[str] = set()
    for formatter_class in STATE_FORMATTERS:
        if (formatter := formatter_class.match_state(trace, player)) and (
            fields := formatter.format_fields()
        ):
            formatted_keys.update(formatter.required_types, formatter.optional_keys)
            yield from fields
    for key, value in trace.states[player].items():
        if key not in formatted_keys and value is not None:
            yield key, value
