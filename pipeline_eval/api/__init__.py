"""Runs a gate from start to end, and gives the Python interface to that."""
