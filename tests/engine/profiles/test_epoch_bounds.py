"""Vectorized epochs and the bound on settled ranks, compared with closed forms across block boundaries."""

from math import isqrt

import numpy as np
import pytest

from timelygen.engine.profiles.deadline import Deadline

EPOCH_FUNCTIONS = {
    "i": lambda t: t,
    "3*i": lambda t: (t + 2) // 3,
    "i^2": lambda t: isqrt(t - 1) + 1,
    "2*ceil(i/2)": lambda t: t - 1 + t % 2,  # every even epoch is empty
}


@pytest.mark.parametrize("text", EPOCH_FUNCTIONS)
@pytest.mark.parametrize("rounds", [range(1, 13_000), range(5, 90_000, 257), [4096], [7, 7, 4097, 4097]])
def test_epochs_match_the_closed_form(text, rounds):
    assert Deadline(text).get_epochs(np.array(rounds)).tolist() == list(map(EPOCH_FUNCTIONS[text], rounds))


@pytest.mark.parametrize("text", EPOCH_FUNCTIONS)
def test_settled_bound_is_at_least_the_settled_count(text):
    deadline = Deadline(text)
    for t in [1, 4095, 4096, 3 * 4096 - 1, 3 * 4096, 4096**2 - 1, 4096**2, 10**8]:
        settled_count = EPOCH_FUNCTIONS[text](t + 1) - 1
        assert settled_count <= deadline.get_settled_bound(t) <= max(4096, 2 * settled_count)
