"""The executed lines of one round, grouped into calls, and the ways to move between them."""

from collections import Counter
from itertools import count

from timelygen.engine.common.text import truncate_text
from timelygen.replays.debugging.results import ExecutedLine, Location, RoundExecution

from ..frame import RoundDetails

SourceLine = tuple[str, int]
"""A file and a line number."""
MAX_TEXT_LENGTH, SHORT_TEXT_LENGTH = 120, 12
UNTRACED_EVENT = -1
"""The `event_index` of a line that is known only from a traceback."""


def get_source_line(location: Location) -> SourceLine:
    return location.file, location.line


def _assign_call_ids(lines: list[ExecutedLine]) -> list[list[int]]:
    """Return, for each line, an identifier for each call on its stack."""
    result: list[list[int]] = []
    new_ids, returned_ids = count(), set[int]()
    for previous, line in zip([None, *lines], lines, strict=False):
        ids: list[int] = []
        if previous and previous.role == line.role:
            for call_id, old, new in zip(result[-1], previous.stack, line.stack, strict=False):
                is_innermost = len(ids) + 1 == len(line.stack)
                if old.function != new.function or (is_innermost and call_id in returned_ids):
                    break
                ids.append(call_id)
                if old.line != new.line:
                    break
        ids += [next(new_ids) for _ in line.stack[len(ids) :]]
        if line.returned is not None:
            returned_ids.add(ids[-1])
        result.append(ids)
    return result


class RoundListing:
    """`details` is None for the round of a fault, which has no moves."""

    def __init__(self, execution: RoundExecution, details: RoundDetails | None) -> None:
        self.execution, self.details, self.round = execution, details, execution.round
        self.lines, fault = list(execution.lines), execution.fault
        self.fault_index = fault.line_index if fault else None
        if fault and fault.line_index is None and fault.traceback:
            self.fault_index, stack = len(self.lines), [frame.location for frame in fault.traceback]
            self.lines.append(ExecutedLine(UNTRACED_EVENT, "", stack, fault.traceback[-1].variables, []))
        self.call_ids = _assign_call_ids(self.lines)
        self.execution_counts = Counter(get_source_line(line.location) for line in self.lines)
        self.previous_indices: list[int | None] = []
        """For each line, the index of the previous line of the same call."""
        latest_indices: dict[int, int] = {}
        for index, ids in enumerate(self.call_ids):
            self.previous_indices.append(latest_indices.get(ids[-1]))
            latest_indices[ids[-1]] = index

    @property
    def result_index(self) -> int:
        """The index of the line that failed or that chose the output, or else of the last line."""
        candidates = self.fault_index, self.execution.output_line_index, len(self.lines) - 1
        return next(index for index in candidates if index is not None)

    def find_step_target(self, index: int, direction: int, mode: str) -> int | None:
        """Return the index after a step "into", "over" or "out" from `index`, or None beyond the round."""
        indices = range(index + 1, len(self.lines)) if direction > 0 else range(index - 1, -1, -1)
        if not indices:
            return None
        if mode == "into":
            return indices[0]
        max_depth = len(self.lines[index].stack) - (mode == "out")
        return next((i for i in indices if len(self.lines[i].stack) <= max_depth), indices[-1])

    def find_next_execution(self, index: int, source_line: SourceLine) -> int | None:
        """Return the index of the first execution of `source_line` after `index`, wrapping around."""
        indices = (*range(index + 1, len(self.lines)), *range(index + 1))
        return next((i for i in indices if get_source_line(self.lines[i].location) == source_line), None)

    def find_caller(self, index: int, depth: int) -> int | None:
        """Return the index of the line that is running in frame `depth` of the stack at `index`."""
        call_id = self.call_ids[index][depth]
        return next((i for i in range(index, -1, -1) if self.call_ids[i][-1] == call_id), None)

    def describe_effects(self, index: int) -> dict[SourceLine, str]:
        """Return, for each line that ran before `index`, what its latest execution assigned or returned."""
        effects, running_ids = {}, set(self.call_ids[index])
        for i, line in enumerate(self.lines[: index + 1]):
            if (previous_index := self.previous_indices[i]) is not None:
                max_length = MAX_TEXT_LENGTH if len(line.changed) == 1 else SHORT_TEXT_LENGTH
                changes = ", ".join(
                    f"{name} = {truncate_text(line.variables[name], max_length)}" for name in line.changed
                )
                effects[get_source_line(self.lines[previous_index].location)] = changes
            has_returned = line.returned is not None and (
                i == index or self.call_ids[i][-1] not in running_ids
            )
            effects[get_source_line(line.location)] = f"returns {line.returned}" if has_returned else ""
        return effects
