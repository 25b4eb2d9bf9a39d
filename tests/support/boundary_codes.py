"""Hypothesis strategies for codes near the boundaries of roaring containers and of the code layout."""

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from timelygen.engine.strings import PACKED_FLAG, SECOND_COPY_FLAG, TABLE_FLAG
from timelygen.engine.strings.numbers import MAX_BLOCK, MAX_OFFSET, OFFSET_SHIFT

CONTAINER_SIZE = 2**16
BOUNDARIES = [
    CONTAINER_SIZE,
    2**32,
    2**48,
    PACKED_FLAG,
    PACKED_FLAG | MAX_BLOCK,
    PACKED_FLAG | 1 << OFFSET_SHIFT,
    PACKED_FLAG | MAX_OFFSET << OFFSET_SHIFT,
    TABLE_FLAG,
    SECOND_COPY_FLAG,
    SECOND_COPY_FLAG | PACKED_FLAG,
    SECOND_COPY_FLAG | TABLE_FLAG,
]
STATE_MACHINE_SETTINGS = settings(
    max_examples=60,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # shrinking a failure takes minutes
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)

container_starts = st.sampled_from(
    [boundary + index * CONTAINER_SIZE for boundary in BOUNDARIES for index in (0, 1, 2)]
)
distances = st.sampled_from([0, 1, 2, 70]) | st.integers(0, 200)
boundary_codes = st.builds(
    lambda start, before, after: start - before + after, container_starts, distances, distances
)
boundary_ranges = st.builds(
    lambda start, before, after: range(start - before, start + after), container_starts, distances, distances
)
"""Short ranges that are empty, end at a container boundary, start at one or cross one."""
