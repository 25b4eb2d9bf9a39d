"""Format version 2: when it is written, and that its traces remain readable. Never regenerate fixtures."""

import asyncio
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.scenario_factories import build_scenario, record_trace
from timelygen.replays import Trace, verify
from timelygen.replays.export.rounds import export_csv
from timelygen.replays.format import versions
from timelygen.replays.queries.search import find_next_match, parse_query

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/v2"


@pytest.mark.parametrize("name", ["integers", "twin-integers"])
def test_fixture_has_signed_strings(name):
    with Trace(FIXTURE_DIRECTORY / f"{name}.tgtrace") as trace:
        assert trace.strings("revealed")[:3] == [-4, -(10**30), 0]
        assert b"".join(export_csv(trace)).splitlines()[1].startswith(b"1,1,-4,")
        assert find_next_match(trace, parse_query("−10^30", trace), 0, 50) == 2
        assert asyncio.run(verify(trace)).ok


@pytest.mark.parametrize(("universe", "version"), [("naturals", 1), ("integers", 2)])
def test_writer_selects_the_lowest_version(universe, version, tmp_path):
    family = {"kind": "sets", "languages": ["N"], "universe": universe}
    record_trace(build_scenario(family), tmp_path / "t").close()
    assert (tmp_path / "t").read_bytes()[17] == version


def test_unknown_codec_or_scenario_key_selects_version_2(tmp_path, monkeypatch):
    with record_trace(build_scenario("blocks", data={"omit": [3]}), tmp_path / "t") as trace:
        header = trace.header
    for change in ({"growth": "m^3"}, {"keep": "last"}):
        assert versions.select_format_version(replace(header, strings=header.strings | change)) == 2
    monkeypatch.setitem(versions.VERSION_1_FIELDS, versions.Data, {"omit"})
    assert versions.select_format_version(header) == 1  # The other fields have their defaults.
    monkeypatch.setitem(versions.VERSION_1_FIELDS, versions.Data, {"alpha"})
    assert versions.select_format_version(header) == 2
