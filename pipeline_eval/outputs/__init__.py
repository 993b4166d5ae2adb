"""Delivers a run to its outputs: the baseline, the history, files, notifications and an email.

Earlier outputs are cleared before any large library is loaded, so this package imports those only where it uses them.
"""
