"""Rescoring of a recorded trace, in this process or in a worker."""
