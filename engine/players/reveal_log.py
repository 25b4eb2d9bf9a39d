"""The reveals of a game, stored for a generator that may first ask for them in any round."""

from array import array

import numpy as np
import zstandard

from ..common.arrays import compute_deltas, to_int_array


class RevealLog:
    """The revealed codes by 0-based index. Released codes stay compressed until one of them is read."""

    def __init__(self) -> None:
        self.buffer = array("Q")
        """The codes after the released ones. The game appends to it, also ahead of the current round."""
        self._released_count = self._last_released = 0
        self._loaded: array[int] | None = None
        self._compressor = zstandard.ZstdCompressor(level=3)  # level 1 is 20 times slower on equal deltas
        self._archive = bytearray()  # not a file, which the debugger's forked processes would share

    def release_codes(self, count: int) -> None:
        """Move the first `count` codes out of `buffer`."""
        codes = self.buffer[:count]
        if self._loaded is None:
            differences = compute_deltas(to_int_array(codes), self._last_released)
            self._archive += self._compressor.compress(differences.data)
            self._last_released = codes[-1]
        else:
            self._loaded += codes
        self._released_count += count
        del self.buffer[:count]

    def get_codes(self, start: int, stop: int) -> "array[int]":
        offset = self._released_count
        if start >= offset:
            return self.buffer[start - offset : stop - offset]
        return self._load_archive()[start:stop] + self.buffer[: max(stop - offset, 0)]

    def _load_archive(self) -> "array[int]":
        if self._loaded is None:
            decompressor = zstandard.ZstdDecompressor()
            with decompressor.stream_reader(bytes(self._archive), read_across_frames=True) as reader:
                self._loaded = array("Q", np.frombuffer(reader.read(), np.int64).cumsum().tobytes())
            self._archive.clear()
        return self._loaded
