"""The status of each language of the family at any round, derived from the trace alone."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from time import monotonic

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.limits import SATURATED
from timelygen.engine.game.faults import wrap_startup_errors
from timelygen.engine.rules.rules import Rules
from timelygen.engine.scenarios.insert_rounds import compute_insert_rounds

from ...storage.trace import Trace
from .grid import StringGrid, StringUse
from .live import LiveLanguages
from .recorded import RecordedLanguages
from .rows import ConsistentPage, LanguageDetails, LanguageRow, Relation, format_string
from .source import LanguageSource, MissLog, strip_players

FRAME_SCAN_SECONDS = 0.01
"""The time after which a view that does not wait stops scanning."""
MAX_EXAMINED_POSITIONS = 1024
"""The bound on the positions that the critical chain, or one call of `find_consistent`, examines."""
NESTING_POSITION_COUNT = 64
BATCH_SIZE = 32
MAX_LISTED_NAMES = 6


def _load_live_source(trace: Trace) -> LiveLanguages:
    scenario = strip_players(trace.scenario)
    with wrap_startup_errors(scenario):
        rules = Rules(scenario)
    if (rules.target.name, rules.family.codec.get_description()) != (
        trace.header.target,
        trace.header.strings,
    ):
        raise InputError(f"the family's target or strings differ from those recorded in {trace.path.name}")
    return LiveLanguages(trace, rules)


class LanguageTable:
    """Caches the scans of one trace, and is thread-safe. A plug-in family runs only with `allow_code`."""

    def __init__(self, trace: Trace, *, allow_code: bool = False, hide_target: bool = False) -> None:
        self.trace, self.hide_target = trace, hide_target
        scenario = trace.header.scenario
        self.insert_rounds = sorted(compute_insert_rounds(scenario.data, scenario.rounds))
        self.is_noisy = bool(self.insert_rounds)
        self.requires_code = bool(strip_players(trace.header.scenario).list_plugins()) and not allow_code
        """Whether the table is limited to the facts that the trace stores."""
        self._has_index = trace.index is not None
        self._source = RecordedLanguages(trace) if self.requires_code else _load_live_source(trace)
        self.grid = StringGrid(trace)

    @property
    def source(self) -> LanguageSource:
        if self.requires_code and not self._has_index and self.trace.index:  # The recording has finished.
            self._source, self._has_index = RecordedLanguages(self.trace), True
        return self._source

    @property
    def last_position(self) -> int:
        return min(self.source.size or SATURATED, SATURATED)

    def get_view(
        self,
        t: int,
        *,
        wait: bool = True,
        progress: Callable[[int], None] | None = None,
        scan_seconds: float = FRAME_SCAN_SECONDS,
        pending_reveal: str | None = None,
    ) -> "LanguageView":
        """Return the table after round `t`, which may be 0.

        With `wait`, each query scans as far as it must, and `progress` receives the scanned round and may
        raise to cancel. Otherwise, a fact beyond `scan_seconds` of scanning is None, and the view
        is not complete. `pending_reveal` is the reveal of round `t` + 1, which has no output yet.
        """
        self.trace.check_round(t, min_round=0)
        return LanguageView(self, t, wait, progress, scan_seconds, pending_reveal)


class LanguageView:
    """The queries for one round. Use a view in one thread only."""

    def __init__(
        self,
        table: LanguageTable,
        t: int,
        wait: bool,
        progress: Callable[[int], None] | None,
        scan_seconds: float,
        pending_reveal: str | None,
    ) -> None:
        self.table, self.round, self._source = table, t, table.source
        self._wait, self._progress, self._scan_seconds = wait, progress, scan_seconds
        self._deadline: float | None = None
        self._pending_reveal = pending_reveal
        self.reveal_count = t + (pending_reveal is not None)
        self._tolerance = bisect_right(table.insert_rounds, self.reveal_count)
        self.is_complete = True
        """Whether every scan that the queries so far required has finished."""
        self._has_output = t > 0 and pending_reveal is None
        source_position = table.trace.get_chunk_at(t).get_value("source", t) if self._has_output else 0
        self.played_position = source_position or None
        self._string_uses: list[StringUse] = []
        self._chain: list[int] = []
        self._next_chain_position = 1

    def _should_continue(self, scanned_round: int) -> bool:
        if self._progress:
            self._progress(scanned_round)
        self._deadline = self._deadline or monotonic() + self._scan_seconds
        return self._wait or monotonic() < self._deadline

    def _scan_misses(self, positions: Iterable[int]) -> None:
        self.is_complete &= self._source.scan_misses(positions, self.round, self._should_continue)

    def _get_log(self, position: int) -> MissLog:
        self._scan_misses([position])
        return self._read_log(position)

    def _read_log(self, position: int) -> MissLog:
        """Return the log of `position` as far as it is scanned, extended by the pending reveal."""
        log = self._source.get_miss_log(position)
        if self._pending_reveal is None or not log.covers_round(self.round):
            return log
        if (is_member := self._contains_reveal(position)) is None:
            return log
        return log.copy_with_reveal(self.reveal_count, self._pending_reveal, is_member)

    def _contains_reveal(self, position: int) -> bool | None:
        if self._pending_reveal is not None:
            return self._source.contains_string(position, self._pending_reveal)
        return self._source.contains_move(position, "revealed", self.round) if self.round else None

    def _has_at_most(self, log: MissLog, miss_count: int) -> bool | None:
        is_covered = log.covers_round(self.reveal_count)  # Read first: another thread may extend the log.
        return False if log.count_misses(self.reveal_count) > miss_count else is_covered or None

    def is_viable(self, position: int) -> bool | None:
        """Return whether the misses are at most the inserts so far. Without noise, this is consistency."""
        return self._has_at_most(self._get_log(position), self._tolerance)

    def find_excluding_round(self, position: int) -> int | None:
        """Return the round of the first miss beyond the inserts so far, or None if there is none."""
        log = self._get_log(position)
        return log.rounds[self._tolerance] if log.count_misses(self.reveal_count) > self._tolerance else None

    def get_relation(self, position: int, other_position: int | None) -> Relation | None:
        """Return the relation of the language at `position` to the one at `other_position`."""
        if other_position is None:
            return None
        is_subset = self._source.is_subset(position, other_position)
        is_superset = self._source.is_subset(other_position, position)
        if is_subset is None or is_superset is None:
            return None
        return ("equal" if is_superset else "subset") if is_subset else "superset" if is_superset else "other"

    def _is_link(self, position: int) -> bool | None:
        """Return whether `position` is consistent and a strict subset of the chain's last link."""
        relation = self.get_relation(position, self._chain[-1]) if self._chain else "subset"
        return None if relation is None else relation == "subset" and self.is_viable(position)

    def _is_critical(self, position: int) -> bool | None:
        """Return whether the consistent `position` is in the critical chain of the family."""
        while (candidate := self._next_chain_position) <= min(position, MAX_EXAMINED_POSITIONS):
            if (is_link := self._is_link(candidate)) is None:
                break
            self._chain += [candidate] * is_link
            self._next_chain_position += 1
        if position < self._next_chain_position:
            return position in self._chain
        return False if self._is_link(position) is False else None

    def _get_name(self, position: int) -> str | None:
        if position == self.played_position:
            return self.table.trace.get_chunk_at(self.round).language_names[position]
        return self._source.get_name(position)

    def _build_row(self, position: int) -> LanguageRow:
        t, table, source = self.reveal_count, self.table, self._source
        log = self._read_log(position)
        is_covered, consistent = log.covers_round(t), self._has_at_most(log, 0)
        miss_count = log.count_misses(t)
        refuted_round = log.rounds[0] if consistent is False else None
        return LanguageRow(
            position=position,
            name=self._get_name(position),
            consistent=consistent,
            refuted_round=refuted_round,
            refuted_by=self._format_reveal(log) if refuted_round else None,
            relation=None if table.hide_target else self.get_relation(position, source.target_position),
            misses=miss_count if table.is_noisy and consistent is not None else None,
            misses_exact=is_covered and (miss_count < log.limit or not table.is_noisy),
            critical=None if table.is_noisy else consistent and self._is_critical(position),
            played=position == self.played_position,
            contains_revealed=self._contains_reveal(position),
            contains_output=source.contains_move(position, "output", t) if self._has_output else None,
        )

    def _format_reveal(self, log: MissLog) -> str:
        if log.strings:
            return log.strings[0]
        return self.table.trace.get_chunk_at(log.rounds[0]).format_string("revealed", log.rounds[0])

    def get_rows(self, positions: Iterable[int]) -> list[LanguageRow]:
        """Return a row for each of `positions` that the family has."""
        positions = [position for position in positions if 1 <= position <= self.table.last_position]
        self._scan_misses(positions)
        return list(map(self._build_row, positions))

    def get_string_uses(self) -> list[StringUse]:
        """Return the first use so far of each string in `table.grid.labels`."""
        if not self._string_uses:
            self.is_complete &= self.table.grid.scan_uses(self.round, self._should_continue)
            grid = self.table.grid
            self._string_uses = [
                "revealed" if use == "unused" and label == self._pending_reveal else use
                for label, use in zip(grid.labels, grid.get_uses(self.round), strict=True)
            ]
        return self._string_uses

    def get_grid_cells(self, position: int) -> list[StringUse | None]:
        """Return `get_string_uses()`, with None for each string outside the language."""
        uses = self.get_string_uses()
        if (members := self._source.get_grid_members(position)) is None:
            return ["unknown"] * len(uses)
        return [use if is_member else None for use, is_member in zip(uses, members, strict=True)]

    def find_consistent(
        self, first_position: int, count: int, max_examined: int = MAX_EXAMINED_POSITIONS
    ) -> ConsistentPage:
        """Return up to `count` viable positions from `first_position`. Stop at an unknown status."""
        found: list[int] = []
        stop = min(first_position + max_examined, self.table.last_position + 1)
        for position in range(first_position, stop):
            if len(found) == count:
                return ConsistentPage(found, position)
            if (position - first_position) % BATCH_SIZE == 0:
                self._scan_misses(range(position, min(position + BATCH_SIZE, stop)))
            if (is_viable := self.is_viable(position)) is None:
                return ConsistentPage(found, position)
            found += [position] * is_viable
        return ConsistentPage(found, stop if stop <= self.table.last_position else None)

    def get_details(self, position: int) -> LanguageDetails:
        """Describe the language at `position`, and its nesting with the first viable languages."""
        name = self._get_name(position) or f"position {position:,}"
        first_strings = self._source.get_first_strings(position)
        phrase = self._source.get_description(position) or f"language {position:,} of the family"
        listing = f" Its first strings are {', '.join(map(format_string, first_strings))}, …"
        others = self.find_consistent(1, NESTING_POSITION_COUNT, NESTING_POSITION_COUNT).positions
        supersets, subsets = (
            [
                self._get_name(other) or "?"
                for other in others
                if self.get_relation(other, position) == relation
            ]
            for relation in ("superset", "subset")
        )
        nesting = "  ".join(
            f"{name} {symbol} {', '.join(names[:MAX_LISTED_NAMES])}"
            + (", …" if len(names) > MAX_LISTED_NAMES else ".")
            for symbol, names in (("⊂", supersets), ("⊃", subsets))
            if names
        )
        sentence = f"{name}: {phrase}.{listing if first_strings else ''}"
        return LanguageDetails(sentence, first_strings, supersets, subsets, nesting, phrase)
