"""The termination status of a run."""

from typing import Literal

from msgspec import Struct


class Ending(Struct, frozen=True, omit_defaults=True):
    """The reason that a run stopped. Unless `kind` is `finished`, `round` is the first unplayed round."""

    kind: Literal["finished", "fault", "limit", "waiting", "interrupted"]
    round: int = 0
    player: str = ""
    message: str = ""
    where: str = ""
    """The source location in user code, as `file.py:12: code`."""
    revealed: str | None = None
    """The adversary's reveal in `round`."""
    notes: str = ""
    """The player's notes in `round`."""

    def __str__(self) -> str:
        location = f" ({self.where})" if self.where else ""
        match self.kind:
            case "finished":
                return "finished"
            case "interrupted":
                return f"interrupted before round {self.round:,}{location}"
            case "waiting":
                return f"round {self.round:,}: waiting for the {self.player}'s move"
            case "limit":
                return f"round {self.round:,}: stopped, as {self.message}"
        return f"round {self.round:,}: the {self.player} failed: {self.message}{location}"
