"""Runs of one scenario over seeds × a grid of settings, locally or on a cluster."""
