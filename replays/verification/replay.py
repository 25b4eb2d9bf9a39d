"""The check that replaying a trace's scenario reproduces its header and its moves."""

from contextlib import aclosing

from timelygen.engine.common.limits import MAX_NOTE_LENGTH
from timelygen.engine.common.text import truncate_text
from timelygen.engine.game.game import Game
from timelygen.engine.records.chunk import MOVE_COLUMNS, Chunk, get_language_positions

from ..format import encoding
from ..queries.diff import find_chunk_mismatch, format_mismatch
from ..recording.header import build_segments, get_timely_density
from .context import VerificationContext, VerificationError


def _check_header(context: VerificationContext, game: Game) -> None:
    header, main_generator = context.trace.header, game.generators.main
    density = header.timely_density
    for field, actual, expected in (
        ("segments", header.segments, build_segments(header.scenario)),
        ("generator", header.generator, main_generator.name),
        ("guarantee", header.guarantee, str(main_generator.generator.guarantee)),
        ("caveat", header.caveat, game.caveat),
        # A trace without this optional key makes no claim.
        ("timely_density", density, None if density is None else get_timely_density(game)),
    ):
        # Encoding replaces lone surrogates, as it did when the header was written.
        if encoding.encode_msgpack(actual) != encoding.encode_msgpack(expected):
            raise VerificationError(
                f"header.{field} is {truncate_text(repr(actual), 200)}, "
                f"expected {truncate_text(repr(expected), 200)}"
            )
    if not header.rescored and context.played_scenario != context.trace.scenario:
        raise VerificationError("header.rescored is false, but header.played differs from the scenario")


def _check_language_names(context: VerificationContext, replayed: Chunk) -> None:
    last_round = min(replayed.last_round, context.readable_round_count)
    for chunk in context.trace.iter_chunks(replayed.first_round, last_round):
        for position in replayed.language_names.keys() & get_language_positions(chunk.columns):
            actual = chunk.language_names[position]
            expected = truncate_text(replayed.language_names[position], MAX_NOTE_LENGTH)
            if actual != expected:
                raise VerificationError(
                    f"the language at position {position:,} is named {truncate_text(actual)!r}, "
                    f"expected {truncate_text(expected)!r}",
                    chunk.first_round,
                )


async def check_replay(context: VerificationContext) -> None:
    """Replay the readable rounds, and the round of an early ending, and compare them with the trace."""
    trace, round_count = context.trace, context.readable_round_count
    ending = trace.ending if context.is_fully_readable else None
    early_ending = ending if ending and ending.kind in ("fault", "limit", "waiting") else None
    game = Game(context.played_scenario.replace(rounds=round_count + bool(early_ending)))
    _check_header(context, game)
    replayed_count = 0
    async with aclosing(game.iter_chunks()) as chunks:  # type: ignore[type-var]
        async for chunk in chunks:
            if difference := find_chunk_mismatch(chunk, trace, MOVE_COLUMNS):
                description = format_mismatch(difference, trace, chunk, "the replay")
                raise VerificationError(description, difference.round)
            _check_language_names(context, chunk)
            replayed_count = chunk.last_round
            context.report_progress(replayed_count / game.scenario.rounds)
    if replayed_count < round_count:
        raise VerificationError(f"the replay stopped early, at {game.ending}", replayed_count + 1)
    if early_ending and (game.ending and game.ending.kind) != early_ending.kind:
        context.unchecked.append(
            f"the ending {early_ending.kind!r} in round {early_ending.round:,}, which did not recur"
        )
