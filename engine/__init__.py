"""The game of language generation in the limit, with deadlines. It knows no traces and no terminal."""

import lazy_loader

# Names load on first use, so that reading a trace does not pay for the players.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
