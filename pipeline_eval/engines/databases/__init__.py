"""Engines that hold the rows themselves, and are sent SQL."""
