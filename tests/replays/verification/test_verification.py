import asyncio
import os
from pathlib import Path

import msgspec
import pytest

from support.scenario_factories import build_scenario, record_trace
from support.trace_mutation import (
    decode_text,
    encode_text,
    pack_values,
    read_records,
    rewrite_trace,
    unpack_values,
    write_records,
)
from timelygen.engine import Game
from timelygen.replays import Trace, record, rescore, verify

FIXTURES = Path(__file__).parents[1] / "fixtures/v1"
TWIN_FAMILY = {"kind": "blocks", "twin": True}
REGEX_FAMILY = {"kind": "regex", "alphabet": "ab", "languages": ["(a|b)*", "a*"]}
NOISY_DATA = {"alpha": 0.5, "omit": [8], "insert": [{"round": 3, "string": 7}]}
SCENARIOS = {
    "far strings": build_scenario(TWIN_FAMILY, "chain", "sbg", rounds=1100),
    "no rounds": build_scenario(rounds=0),
    "no deadline": build_scenario("tails", "shuffled", "patient", deadline="inf", target=4),
    "long words": build_scenario(REGEX_FAMILY, target=2),
    "noisy data": build_scenario(generator="sbg", target=2, data=NOISY_DATA),
    "fork": build_scenario(
        generator="sbg", forks=[{"round": 30, "adversary": "greedy"}, {"round": 60, "seed": 4}]
    ),
    "person revealing": build_scenario(adversary={"kind": "person", "strings": [4, 9]}),
    "person generating": build_scenario(generator={"kind": "person", "strings": [40, 90]}),
    "fault": build_scenario(generator={"kind": "person", "strings": [40, 40]}),
}
GENERATOR_SOURCE = """
from pathlib import Path
from timelygen.engine import Generator

Path(__file__).with_name("imported").touch()

class FileDrivenGenerator(Generator):
    def step(self, turn):
        override_path = Path(__file__).with_name("override")
        if turn.round == 7 and override_path.exists():
            return int(override_path.read_text())
        return 1000 + turn.round
"""


def verify_path(path, **options):
    with Trace(path) as trace:
        return asyncio.run(verify(trace, **options))


def get_unpassed_outcomes(result):
    return {finding.check: finding.outcome for finding in result.findings if finding.outcome != "passed"}


@pytest.fixture(scope="module")
def valid_trace(tmp_path_factory):
    with record_trace(
        SCENARIOS["noisy data"], tmp_path_factory.mktemp("verify") / "t", chunk_rounds=40
    ) as trace:
        yield trace


@pytest.mark.parametrize("name", SCENARIOS)
def test_valid_trace_passes_every_check(name, tmp_path):
    record_trace(SCENARIOS[name], tmp_path / "t", chunk_rounds=70).close()
    result = verify_path(tmp_path / "t")
    assert get_unpassed_outcomes(result) == {}
    assert bool(result.unchecked) == (name.startswith("person") or name == "fault")


@pytest.mark.parametrize("overrides", [{"target": 2}, {"target": 5, "deadline": "inf"}, {"deadline": "3*i"}])
def test_rescored_trace_is_replayed_with_original_target_and_deadline(overrides, tmp_path):
    with record_trace(SCENARIOS["far strings"], tmp_path / "t") as trace:
        rescore(trace, tmp_path / "rescored", **overrides).close()
    assert get_unpassed_outcomes(verify_path(tmp_path / "rescored")) == {}


async def test_interrupted_trace_is_replayed_through_its_last_round(tmp_path):
    game = Game(build_scenario(rounds=10**9), chunk_rounds=50)
    task = asyncio.create_task(record(game, tmp_path / "t", progress=lambda _: task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    with Trace(tmp_path / "t") as trace:
        assert (trace.ending.kind, trace.ending.round) == ("interrupted", game.round + 1)
        assert trace.rounds == game.round > 0
        assert get_unpassed_outcomes(await verify(trace)) == {}


@pytest.mark.parametrize(
    ("t", "values", "check", "expected_text"),
    [
        (55, {"output": 4}, "outputs", "output 4 was already used"),
        (55, {"revealed": 5}, "reveals", "5 is not in the target"),
        (55, {"revealed": 6}, "reveals", "withholds"),
        (55, {"revealed": 8}, "reveals", "data.omit"),
        (3, {"revealed": 4}, "reveals", "data.insert"),
        (55, {"rank": 12345}, "scores", "rank = 12,345"),
        (55, {"verdict": 1}, "scores", "verdict = late"),
        (55, {"proposal": 10**6}, "replay", "proposal = 1000000"),
    ],
)
def test_failure_names_mutated_round(t, values, check, expected_text, valid_trace, tmp_path):
    result = verify_path(rewrite_trace(valid_trace, tmp_path / "mutated", t, **values))
    failure = result.first_failure
    assert (failure.check, failure.round) == (check, t)
    assert expected_text in failure.message


def test_failure_names_recording_release_if_it_differs(valid_trace, tmp_path):
    old_release_path = rewrite_trace(
        valid_trace, tmp_path / "t", 55, {"program": "timelygen 0.0.1"}, proposal=10**6
    )
    result = verify_path(old_release_path)
    assert "timelygen 0.0.1" in result.unchecked[0]
    assert "recorded by timelygen 0.0.1" in result.first_failure.message
    current_release_path = rewrite_trace(valid_trace, tmp_path / "current", 55, proposal=10**6)
    assert "recorded by" not in verify_path(current_release_path).first_failure.message


def test_mutated_header_fails(valid_trace, tmp_path):
    reseeded = valid_trace.header.scenario.replace(seed=1)
    segments = [msgspec.structs.replace(valid_trace.header.segments[0], seed=1)]
    headers = [{"target": "primes"}, {"generator": "km"}, {"scenario": reseeded, "segments": segments}]
    for index, (header, check) in enumerate(zip(headers, ["scores", "replay", "replay"], strict=True)):
        result = verify_path(rewrite_trace(valid_trace, tmp_path / str(index), header=header))
        assert get_unpassed_outcomes(result) == {check: "failed"}


@pytest.mark.parametrize(
    ("record_index", "field", "mutate", "check"),
    [
        (2, "span", lambda span: [span[0], 0.999, span[2]], "summaries"),
        (-1, "output_rounds", lambda column: pack_values([99, *unpack_values(column)[1:]]), "summaries"),
        (2, "names", lambda names: encode_text(dict.fromkeys(decode_text(names), "primes")), "replay"),
    ],
)
def test_mutated_summary_or_language_name_fails(record_index, field, mutate, check, valid_trace, tmp_path):
    records = read_records(valid_trace.path)
    records[record_index][1][field] = mutate(records[record_index][1][field])
    assert get_unpassed_outcomes(verify_path(write_records(records, tmp_path / "mutated"))) == {
        check: "failed"
    }


def test_corruption_is_detected_and_earlier_rounds_are_checked(valid_trace, tmp_path):
    data, path = valid_trace.path.read_bytes(), tmp_path / "t"
    rounds_by_offset = {
        int(valid_trace.chunk_offsets[1]) + 50: 41,
        valid_trace.index_offset + 50: 101,
        len(data) - 12: None,
    }
    for offset, t in rounds_by_offset.items():
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :])
        result = verify_path(path)
        assert (get_unpassed_outcomes(result), result.first_failure.round) == ({"checksums": "damaged"}, t)
    path.write_bytes(data + b"\n")
    assert not verify_path(path).ok
    os.truncate(path, valid_trace.index_offset)
    assert "incomplete" in verify_path(path).first_failure.message


def test_plugin_is_imported_only_with_allow_code(tmp_path):
    (tmp_path / "plugin.py").write_text(GENERATOR_SOURCE)
    record_trace(
        build_scenario(generator="plugin.py:FileDrivenGenerator", folder=str(tmp_path)), tmp_path / "t"
    ).close()
    (tmp_path / "imported").unlink()
    (tmp_path / "plugin.py").write_text(GENERATOR_SOURCE + "\n")
    result = verify_path(tmp_path / "t")
    assert (result.ok, get_unpassed_outcomes(result)) == (True, {"replay": "skipped"})
    assert result.findings[-1].message.endswith("plugin.py:FileDrivenGenerator: allow_code is false")
    assert not (tmp_path / "imported").exists()
    assert get_unpassed_outcomes(verify_path(tmp_path / "t", allow_code=True)) == {}
    for override in ("5000", "not a number"):
        (tmp_path / "override").write_text(override)
        assert verify_path(tmp_path / "t", allow_code=True).first_failure.round == 7


def test_non_recurring_fault_is_listed_as_unchecked(tmp_path):
    (tmp_path / "plugin.py").write_text(GENERATOR_SOURCE)
    (tmp_path / "override").write_text("not a number")
    record_trace(
        build_scenario(generator="plugin.py:FileDrivenGenerator", folder=str(tmp_path)), tmp_path / "t"
    ).close()
    (tmp_path / "override").unlink()
    result = verify_path(tmp_path / "t", allow_code=True)
    assert result.ok
    assert "round 7" in result.unchecked[0]


FAMILY_SOURCE = """
from itertools import count
from timelygen.engine import Family, Language

class Multiple(Language):
    def __init__(self, n):
        self.n = n

    def __contains__(self, string):
        assert string < {failure_threshold}
        return string % self.n == 0

    def __iter__(self):
        return count(self.n, self.n)

    def is_subset(self, other):
        return self.n % other.n == 0

class Multiples(Family):
    def language(self, position):
        return Multiple(position)
"""


@pytest.mark.parametrize(("failure_threshold", "ending"), [(10**9, "finished"), (150, "fault")])
def test_reveal_and_score_checks_require_plugin_family(failure_threshold, ending, tmp_path):
    (tmp_path / "steps.py").write_text(FAMILY_SOURCE.format(failure_threshold=failure_threshold))
    plugin_scenario = build_scenario("steps.py:Multiples", target=2, folder=str(tmp_path))
    with record_trace(plugin_scenario, tmp_path / "t", chunk_rounds=30) as trace:
        assert (trace.ending.kind, trace.rounds > 30) == (ending, True)
    assert get_unpassed_outcomes(verify_path(tmp_path / "t")) == dict.fromkeys(
        ["reveals", "scores", "replay"], "skipped"
    )
    assert get_unpassed_outcomes(verify_path(tmp_path / "t", allow_code=True)) == {}
    (tmp_path / "steps.py").write_text(FAMILY_SOURCE.format(failure_threshold=20))
    findings = {finding.check: finding for finding in verify_path(tmp_path / "t", allow_code=True).findings}
    assert findings["scores"].outcome == "failed"
    assert "steps.py:10" in findings["scores"].message


@pytest.mark.parametrize(
    ("field", "value"),
    [("guarantee", "consistent"), ("guarantee", "none"), ("caveat", ""), ("caveat", "another caveat")],
)
def test_mutated_guarantee_or_caveat_fails(field, value, tmp_path):
    generator = {"kind": "sbg", "blackbox": "km"}
    with record_trace(
        build_scenario(generator=generator, target=2, data=NOISY_DATA), tmp_path / "t"
    ) as trace:
        assert asyncio.run(verify(trace)).ok
        result = verify_path(rewrite_trace(trace, tmp_path / "mutated", header={field: value}))
    assert get_unpassed_outcomes(result) == {"replay": "failed"}
    assert f"header.{field} is {value!r}, expected" in result.first_failure.message


def test_caveat_of_release_0_1_0_passes():
    with Trace(FIXTURES / "caveat.tgtrace") as trace:
        assert (trace.header.program, bool(trace.header.caveat)) == ("timelygen 0.1.0", True)
        assert get_unpassed_outcomes(asyncio.run(verify(trace))) == {}


def test_skipped_string_of_release_0_1_0_fails_only_the_replay():
    result = verify_path(FIXTURES / "skipped-string.tgtrace")
    assert (get_unpassed_outcomes(result), result.first_failure.round) == ({"replay": "failed"}, 131_098)
    assert "recorded by timelygen 0.1.0" in result.first_failure.message


def test_mutated_strayed_round_fails(valid_trace, tmp_path):
    with rescore(valid_trace, tmp_path / "rescored", target=3) as rescored:
        expected_round, records = rescored.strayed, read_records(rescored.path)
    records[-1][1]["strayed"] = expected_round + 1
    failure = verify_path(write_records(records, tmp_path / "mutated")).first_failure
    assert (failure.check, failure.round) == ("scores", expected_round)
