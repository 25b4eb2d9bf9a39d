"""The state keys of the built-in generators. Traces store the values of these constants."""

from typing import Final

# Generators that maintain a critical chain
CHAIN: Final = "chain"
REFUTED: Final = "refuted"
REFUTED_IN: Final = "refuted_in"

# The patient generators
TAU: Final = "tau"
PATIENT_UNTIL: Final = "patient_until"

# GCG
GUESS: Final = "guess"
QUEUED: Final = "queued"
QUEUE_INDEX: Final = "m"
PLAYING_SINCE: Final = "playing_since"

# SBG: C(m) and δ_m
CANDIDATES: Final = "candidates"
DELTA: Final = "delta"

# threshold
RATE: Final = "miss_rate"
SCOPE: Final = "scope"
STOP_POSITION: Final = "stop_position"

# km-membership
CONSISTENT_COUNT: Final = "consistent_count"
CRITICAL_COUNT: Final = "critical_count"
QUERY_COUNT: Final = "query_count"

# probing
PROBED_POSITION: Final = "probed_position"
PROBE_ROUND: Final = "probe_round"
BLOCK_END: Final = "block_end"
