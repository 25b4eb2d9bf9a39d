"""The table of checks, and `verify`, which runs them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from timelygen.engine.common.errors import InputError, LimitReached, RuleBroken
from timelygen.engine.plugins.tracebacks import find_user_line, format_exception
from timelygen.engine.scenarios.registry import is_interactive
from timelygen.engine.scenarios.schema import Scenario

from ..format.schema import TraceError
from ..recording.header import append_release_note, get_release
from ..recording.rescoring.rescore import get_scoring_plugins
from ..recording.trust import UntrustedCodeError, require_trusted
from ..recording.working_directory import preserve_working_directory
from ..storage.trace import Trace
from ..storage.trace_file import CorruptChunkError
from .context import VerificationContext, VerificationError
from .game_rules import check_outputs, check_reveals, check_scores
from .integrity import check_checksums, check_summaries
from .replay import check_replay
from .report import Verification, VerificationResult


class Check(NamedTuple):
    function: Callable[[VerificationContext], Awaitable[None] | None]
    success_message: str
    get_plugins: Callable[[Scenario], list[str]] = lambda scenario: []
    """Returns the plug-ins that `function` runs."""


CHECKS = {
    # This one runs first: it determines which rounds the others read.
    "checksums": Check(check_checksums, "every record is valid"),
    "outputs": Check(check_outputs, "every output was unused"),
    "summaries": Check(check_summaries, "the totals and the index match the rounds"),
    "reveals": Check(check_reveals, "every reveal is allowed", get_scoring_plugins),
    "scores": Check(check_scores, "every verdict and gauge matches a rescoring", get_scoring_plugins),
    "replay": Check(check_replay, "the scenario reproduces the moves", Scenario.list_plugins),
}


async def _run_check(name: str, context: VerificationContext, allow_code: bool) -> VerificationResult:
    check, header = CHECKS[name], context.trace.header
    plugins = check.get_plugins(header.scenario)
    context.chunk_first_round = None
    try:
        require_trusted(plugins, allow_code)
        if awaitable := check.function(context):
            await awaitable
    except UntrustedCodeError as error:
        return VerificationResult(name, "skipped", str(error))
    except VerificationError as error:
        return VerificationResult(name, "failed", append_release_note(str(error), header), error.round)
    except (RuleBroken, LimitReached) as error:
        first_round = context.chunk_first_round
        message = f"in the chunk that starts at this round, {error}" if first_round else str(error)
        return VerificationResult(name, "failed", message, first_round)
    except CorruptChunkError as error:
        return VerificationResult(name, "damaged", error.cause, error.first_round)
    except TraceError as error:
        return VerificationResult(name, "damaged", str(error))
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) or not (plugins and (line := find_user_line(error))):
            raise
        return VerificationResult(name, "failed", f"the family failed: {format_exception(error)} ({line})")
    return VerificationResult(name, "passed", check.success_message)


def _list_unchecked(context: VerificationContext, replay_result: VerificationResult) -> list[str]:
    trace, unchecked = context.trace, list(context.unchecked)
    if replay_result.outcome == "failed" and trace.header.program != get_release():
        unchecked.append(f"a replay by {trace.header.program}, which recorded the trace")
    if not context.is_fully_readable or trace.corruption:
        unchecked.append(f"the rounds after {context.readable_round_count:,}")
    if any(is_interactive(spec["kind"]) for spec in trace.header.scenario.list_specs()):
        unchecked.append("the moves of a person, which the replay reads from the trace")
    return unchecked


async def verify(
    trace: Trace, *, allow_code: bool = False, progress: Callable[[float], None] | None = None
) -> Verification:
    """Run every check on the readable rounds of `trace`. Those that run plug-ins require `allow_code`.

    `progress` receives the completed fraction, from 0 to 1.
    """
    results: dict[str, VerificationResult] = {}

    def report_progress(check_fraction: float) -> None:
        if progress:
            progress((len(results) + check_fraction) / len(CHECKS))

    context = VerificationContext(trace, report_progress)
    with preserve_working_directory(restore=allow_code):
        for name in CHECKS:
            results[name] = await _run_check(name, context, allow_code)
            await asyncio.sleep(0)
    return Verification(list(results.values()), _list_unchecked(context, results["replay"]))
