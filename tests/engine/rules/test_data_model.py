"""The revealable subset of a language, and the validation of `[data]`."""

from fractions import Fraction
from itertools import islice
from math import floor

import pytest

from support.scenario_factories import build_scenario
from timelygen.engine import InputError
from timelygen.engine.rules.rules import Rules


@pytest.mark.parametrize("alpha", ["1", "0.5", "0.3", "0.07"])
@pytest.mark.parametrize("omitted", [[], [6, 12, 45]])
def test_revealable_subset_matches_its_definition(alpha, omitted):
    rules = Rules(build_scenario(target=3, data={"alpha": float(alpha), "omit": omitted}))
    ranks = [r for r in range(1, 101) if floor(Fraction(alpha) * r) > floor(Fraction(alpha) * (r - 1))]
    expected = [3 * rank for rank in ranks if 3 * rank not in omitted]
    subset = rules.data.get_revealable_subset(rules.target).public
    assert list(islice(subset, len(expected))) == expected
    assert [x for x in range(1, 301) if x in subset] == expected
    assert [subset.rank(x) for x in expected] == [x // 3 for x in expected]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": {"alpha": 0.1234567891}}, r"data\.alpha .* 9 decimal digits, got 0\.1234567891"),
        ({"data": {"insert": [{"round": 4, "string": 1}] * 2}}, r"data\.insert .* round 4"),
        ({"family": {"kind": "tails", "twin": "yes"}}, r"family\.twin must be true or false, got 'yes'"),
        ({"family": {"kind": "blocks", "limit_at": 0}}, r"family\.limit_at .* got 0"),
    ],
)
def test_invalid_value_error_names_the_key_and_value(keys, message):
    with pytest.raises(InputError, match=message):
        Rules(build_scenario(**keys))
