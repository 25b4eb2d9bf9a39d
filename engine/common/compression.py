"""Zstandard contexts, one pair for each thread: they are expensive to construct, and are not thread-safe."""

import threading

import zstandard


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compressor, self.decompressor = zstandard.ZstdCompressor(level=1), zstandard.ZstdDecompressor()


zstd_contexts = _Contexts()
