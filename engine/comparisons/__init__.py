"""Comparisons of generators on a suite of games, with paired seeds."""
