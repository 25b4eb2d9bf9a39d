"""The engine's documented limits."""

MAX_ROUNDS = 10**9
MAX_TARGET_POSITION = 10**6
"""The maximum position of a target in its family."""
MAX_STAGE = 65_535
MAX_DIGITS = 4_000
"""The maximum number of decimal digits of an integer string. Far strings such as 2^4711+3 are exempt."""
MAX_WORD_LENGTH = 65_536
MAX_NAME_LENGTH = 200
"""A language's name is truncated to this number of characters."""
MAX_FORMULA_LENGTH = 500
MAX_NESTING_DEPTH = 24
"""The maximum nesting depth of a scenario's tables and lists."""
MAX_FILE_LENGTH = 16 << 20
"""The maximum number of characters in a scenario file or a script file."""
MAX_NOTE_LENGTH = 2_000
"""One round's notes, and each value of a player's state, are truncated to this number of characters."""
SATURATED = 2**62
"""Ranks and deadlines saturate at this value, which is far above MAX_ROUNDS."""
