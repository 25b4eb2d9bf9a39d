"""Entry into pdb at the first line of a generator's step."""

import inspect
import pdb
import sys
from collections.abc import Callable
from typing import Any

from timelygen.engine import Turn


async def debug_step(step: Callable[[Turn], Any], turn: Turn) -> Any:
    """Call `step(turn)` under pdb, as a `Game.before_step` hook.

    Unlike `pdb.runcall`, this also enters an `async` step, and propagates `quit` as BdbQuit.
    """
    print(f"Round {turn.round:,}, revealed {turn.revealed!r}. `continue` resumes, and `quit` ends the run.")
    debugger = pdb.Pdb(nosigint=True)
    debugger.reset()
    is_async, previous_tracer = inspect.iscoroutinefunction(step), sys.gettrace()
    sys.settrace(debugger.trace_dispatch)
    try:
        move = await step(turn) if is_async else step(turn)
    finally:
        # A breakpoint that was set at the prompt stays active in later rounds.
        if not debugger.breaks:
            sys.settrace(previous_tracer)
    return await move if inspect.isawaitable(move) else move
