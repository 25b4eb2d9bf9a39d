"""Rescoring equals playing the same reveals against the other target or deadline."""

import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import InputError
from timelygen.engine.records.chunk import COLUMNS
from timelygen.replays import rescore

TWIN_FAMILY = {"kind": "blocks", "twin": True}
REGEX_FAMILY = {"kind": "regex", "alphabet": "ab", "languages": ["(a|b)*", "(ab)*"]}


@pytest.mark.parametrize(
    ("family", "played_target", "changes"),
    [
        (TWIN_FAMILY, 5, {"target": 1}),
        (TWIN_FAMILY, 1, {"deadline": "inf"}),
        ("multiples", 6, {"target": "2ℕ", "deadline": "i^1.5"}),
        (REGEX_FAMILY, 2, {"target": "(a|b)*", "deadline": "i"}),
    ],
)
def test_rescored_trace_equals_run_with_same_reveals(family, played_target, changes, tmp_path):
    original_scenario = build_scenario(family, "greedy", "patient", target=played_target, rounds=400)
    with record_trace(original_scenario, tmp_path / "a", chunk_rounds=90) as trace:
        script = {"kind": "script", "strings": list(map(str, trace.strings("revealed")))}
        with (
            rescore(trace, tmp_path / "b", **changes) as rescored,
            record_trace(original_scenario.replace(adversary=script, **changes), tmp_path / "c") as expected,
        ):
            assert rescored.summary() == expected.summary() != trace.summary()
            assert rescored.strayed is None
            assert rescored.strings("output") == expected.strings("output")
            for column in set(COLUMNS) - {"revealed", "output", "proposal"}:
                assert rescored.column(column).tolist() == expected.column(column).tolist(), column


def test_rescoring_against_levels_matches_stage_rate_of_lemma_1(tmp_path):
    chain_scenario = build_scenario(
        TWIN_FAMILY, "chain", "sbg", rounds=2000, data={"insert": [{"round": 3, "string": 7}]}
    )
    with record_trace(chain_scenario, tmp_path / "run") as trace:
        for level, last_round in (("L^1", 16), ("L^2", 512)):
            with rescore(trace, tmp_path / level, target=level) as rescored:
                assert rescored.strayed == last_round + 1
                assert (
                    rescored.summary(last_round).hallucination_rate
                    == trace.summary(last_round).stage_hallucination_rate
                    > 0
                )


def test_unknown_target_creates_no_file(tmp_path):
    with (
        record_trace(build_scenario(), tmp_path / "run") as trace,
        pytest.raises(InputError, match="unknown target"),
    ):
        rescore(trace, tmp_path / "rescored", target="L^2")
    assert not (tmp_path / "rescored").exists()


def test_source_trace_is_not_overwritten(tmp_path):
    with (
        record_trace(build_scenario(), tmp_path / "run") as trace,
        pytest.raises(InputError, match="the input file"),
    ):
        rescore(trace, "run", target=2)
