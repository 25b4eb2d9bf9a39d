"""Finds the built-in players that a game accepts, by starting the game with each of them."""

import asyncio
import pickle
from contextlib import closing
from functools import partial
from multiprocessing.connection import wait

from timelygen.engine.common.errors import InputError
from timelygen.engine.game.startup import find_startup_error
from timelygen.engine.scenarios.schema import Scenario, is_plugin
from timelygen.engine.scenarios.variants import HUMAN_KIND, list_automatic_players
from timelygen.engine.workers.errors import TaskError
from timelygen.engine.workers.pool import Worker

AcceptedPlayers = dict[str, list[str]]
"""The accepted kinds, by role."""
POLL_SECONDS = 0.02


async def find_accepted_players(scenario: Scenario) -> AcceptedPlayers:
    """Return the automatic built-in players that accept the family, target, deadline and data of `scenario`.

    No plug-in player runs. A plug-in family runs in a worker process, which a cancellation kills.
    """
    human = {"kind": HUMAN_KIND}  # A human player accepts every game.
    task = partial(_try_players, scenario.replace(adversary=human, generator=human, forks=()))
    if not is_plugin(scenario.family.get("kind")):
        result = await asyncio.to_thread(task)
    else:
        with closing(Worker(discard_output=True)) as worker:
            worker.send_task(pickle.dumps(task))
            while not wait([worker.fileno()], 0):
                await asyncio.sleep(POLL_SECONDS)
            result = pickle.loads(worker.receive_response())
    if isinstance(result, str | TaskError):
        raise InputError(str(result))
    return result


def _try_players(scenario: Scenario) -> AcceptedPlayers | str:
    """Return the accepted players, or the error message if `scenario` itself cannot start."""
    if error := find_startup_error(scenario):
        return str(error)
    return {
        role: [
            kind
            for kind in list_automatic_players(role)
            if not find_startup_error(scenario.replace(**{role: {"kind": kind}}))
        ]
        for role in ("adversary", "generator")
    }
