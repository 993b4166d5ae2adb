"""Reads a gate's settings from a gate file, flags or keywords, and validates them."""
