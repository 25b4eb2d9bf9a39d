"""Tests a generator on a suite of games."""
