"""Confidence bounds of metrics, computed from counts."""
