"""Random numbers that depend only on the seed, the player and the round."""

from random import Random

import numpy as np

from ..common.arrays import FloatArray

PREFETCH_ROUNDS = 4096


class RandomStream:
    """Two uniform numbers in [0, 1) for each round: a coin and a draw.

    They are derived from PCG64's raw bits, which numpy guarantees to be stable across versions.
    """

    def __init__(self, seed: int, player_index: int) -> None:
        self.seed, self.player_index = seed, player_index
        self.rng = Random(f"{seed}/{player_index}")
        self._bit_generator = np.random.PCG64(np.random.SeedSequence([seed, player_index]))
        self._first = self._count = self._next_round = 0

    def generate_uniforms(self, first: int, count: int) -> FloatArray:
        """Return a row of two numbers for each of `count` rounds from round `first`."""
        self._bit_generator.advance(2 * (first - self._next_round))  # modulo its period, so also backwards
        self._next_round = first + count
        bits = self._bit_generator.random_raw(2 * count)
        bits >>= np.uint64(11)
        uniforms: FloatArray = np.multiply(bits.view(np.int64).reshape(count, 2), 2.0**-53)
        return uniforms

    def prefetch_rounds(self, first: int, count: int) -> FloatArray:
        """Return `generate_uniforms(first, count)`, and cache it for `get_uniforms`."""
        uniforms = self.generate_uniforms(first, count)
        self._first, self._count = first, count
        self._coins, self._draws = uniforms[:, 0].data, uniforms[:, 1].data
        return uniforms

    def get_uniforms(self, t: int) -> tuple[float, float]:
        row = t - self._first
        if not 0 <= row < self._count:
            self.prefetch_rounds(t, PREFETCH_ROUNDS)
            row = 0
        return self._coins[row], self._draws[row]
