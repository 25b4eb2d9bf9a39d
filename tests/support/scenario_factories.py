"""Factories for small scenarios, and functions that play them."""

import asyncio

import numpy as np

from timelygen.engine import Game, make_scenario
from timelygen.engine.records.chunk import COLUMNS
from timelygen.replays import record


def build_scenario(family="multiples", adversary="ordered", generator="km", **settings):
    return make_scenario(
        {"rounds": 100, "family": family, "adversary": adversary, "generator": generator, **settings}
    )


def play_chunks(game):
    async def read_chunks():
        return [chunk async for chunk in game.iter_chunks()]

    return asyncio.run(read_chunks())


def concatenate_columns(chunks):
    return {name: np.concatenate([chunk[name] for chunk in chunks]).tolist() for name in COLUMNS}


def decode_columns(chunks):
    """Return every column of `chunks` as a list, with codes decoded to strings."""
    columns = concatenate_columns(chunks)
    for name in ("revealed", "output", "proposal"):
        columns[name] = list(map(chunks[-1].codec.decode, columns[name]))
    return columns


def play_columns(scenario, **game_options):
    """Play `scenario` and return its decoded columns. Raise the exception of a fault."""
    game = Game(scenario, **game_options)
    chunks = play_chunks(game)
    if game.error:
        raise game.error
    return decode_columns(chunks)


def play_history(scenario, last_round, **game_options):
    """Play `scenario` and return its columns, focus names and state changes through `last_round`."""
    game = Game(scenario, **game_options)
    chunks = play_chunks(game)
    assert game.ending.kind == "finished", game.ending
    columns = {name: values[:last_round] for name, values in concatenate_columns(chunks).items()}
    columns["names"] = [chunk.language_names.get(n) for chunk in chunks for n in chunk["focus"].tolist()][
        :last_round
    ]
    for role in chunks[0].annotations:
        annotations = [chunk.annotations[role] for chunk in chunks]
        changes = [
            pair for item in annotations for pair in zip(item.change_rounds, item.changes, strict=True)
        ]
        columns[role] = [change for change in changes if change[0] <= last_round]
    return columns


def record_trace(scenario, path, **game_options):
    return asyncio.run(record(Game(scenario, **game_options), path))
