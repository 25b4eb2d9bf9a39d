"""Traces: recording, reading, querying and exporting them."""

import sys
from importlib.util import find_spec

import lazy_loader

if sys.platform == "win32" or find_spec("fcntl") is None:
    raise OSError(f"unsupported platform {sys.platform!r}: expected Linux or macOS; on Windows, use WSL")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
