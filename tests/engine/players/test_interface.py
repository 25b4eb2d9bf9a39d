"""The classes that a plug-in receives or subclasses expose exactly the documented members."""

import sys

import pytest

from support.plugin_sources import write_plugin
from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Adversary, Generator

SHARED_MEMBERS = {"round", "epoch", "deadline", "family", "is_used", "first_unused", "rng", "note", "state"}


def list_public_members(value):
    return {name for name in dir(value) if not name.startswith("_")}


def test_base_classes_have_only_the_documented_members():
    assert list_public_members(Generator) == {"start", "step", "guarantee", "covers", "timely_density"}
    assert list_public_members(Adversary) == {"start", "step"}


def test_turns_have_only_the_documented_members():
    members = {}

    class InspectingGenerator(Generator):
        def step(self, turn):
            members["generator"] = list_public_members(turn)
            return turn.first_unused(turn.family[1])

    class InspectingAdversary(Adversary):
        def step(self, turn):
            members["adversary"] = list_public_members(turn)
            return turn.first_unrevealed()

    play_columns(build_scenario(adversary=InspectingAdversary, generator=InspectingGenerator, rounds=1))
    assert members["generator"] == SHARED_MEMBERS | {
        *("revealed", "data_model", "speculate", "substitute", "blackbox", "coin_and_draw", "focus_on"),
        *("reveals", "get_consistent_languages"),
    }
    assert members["adversary"] == SHARED_MEMBERS | {
        *("target", "shown", "last_output", "is_revealed", "first_unrevealed")
    }


def test_documented_parameter_names_are_accepted():
    class Keywords(Generator):
        def start(self, turn):
            self.box = turn.blackbox(generator="km")

        def step(self, turn):
            turn.note(text=turn.deadline(i=3))
            turn.focus_on(position=2)
            assert turn.get_consistent_languages(scope=1) == (turn.family[1],)
            assert turn.is_used(string=turn.revealed)
            return [
                turn.first_unused(language=turn.family[2], from_rank=10),
                turn.first_unused(turn.family[3], 10),
                turn.speculate(position=7, from_rank=2),
                turn.substitute(position=9),
            ][turn.round - 1]

    assert play_columns(build_scenario(generator=Keywords, rounds=4))["output"] == [20, 30, 14, 9]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are deferred from Python 3.14")
def test_undefined_name_in_a_deferred_annotation_is_ignored(tmp_path):
    source = """
        class Annotated(Generator):
            def __init__(self, offset: OnlyForTypeCheckers = 0) -> None:
                self.offset = offset
            def step(self, turn: AlsoUndefined) -> int:
                return self.offset + turn.round
    """
    generator = {"kind": write_plugin(tmp_path, source)("Annotated"), "offset": 100}
    assert play_columns(build_scenario(generator=generator, rounds=2))["output"] == [101, 102]
