"""Comparisons of the engine's results with those of `support.reference`."""

from support.reference.game import ReferenceGame
from support.reference.languages import build_family
from support.reference.scoring import ReferenceScores
from timelygen.engine import Move, Verdict


def assert_columns_match_reference(scenario, columns):
    """Assert that `columns` has the reference's moves and verdicts, and return the `ReferenceScores`."""
    parse_value = build_family(**scenario.family).parse_value
    reveals = list(map(parse_value, columns["revealed"]))
    game = ReferenceGame(scenario, reveals)
    scores = ReferenceScores(game)
    move_names, verdict_names = ({item.value: item.name for item in enum} for enum in (Move, Verdict))
    actual = {
        "revealed": reveals,
        "output": map(parse_value, columns["output"]),
        "source": columns["source"],
        "move": map(move_names.get, columns["move"]),
        "stage": columns["stage"],
        "verdict": map(verdict_names.get, columns["verdict"]),
    }
    expected = game.reveals, game.outputs, game.sources, game.move_kinds, game.stages, scores.verdicts
    row_pairs = zip(zip(*actual.values(), strict=True), zip(*expected, strict=True), strict=True)
    for t, (actual_row, expected_row) in enumerate(row_pairs, 1):
        assert actual_row == expected_row, (
            f"round {t}, columns {list(actual)}: expected {expected_row}, got {actual_row}"
        )
    return scores


def assert_summary_matches_reference(summary, scores):
    expected = scores.get_gauges(summary.round)
    actual = {name: getattr(summary, name) for name in expected}
    assert actual == expected, f"round {summary.round}: expected {expected}, got {actual}"
