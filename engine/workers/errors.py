"""The ways in which a task can end without a result."""


class TaskError(Exception):
    """A task raised an exception, or ended as a subclass describes."""


class TaskTimeoutError(TaskError):
    """A task was killed because it exceeded its timeout."""


class WorkerDiedError(TaskError):
    """The process of a task exited before it returned a result."""

    exit_code: int | None = None

    @classmethod
    def from_exit_code(cls, exit_code: int | None) -> "WorkerDiedError":
        error = cls(f"the worker process died with exit code {exit_code}")
        error.exit_code = exit_code
        return error
