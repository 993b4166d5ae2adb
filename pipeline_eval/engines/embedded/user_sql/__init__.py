"""Prepare files for the user's `where` and `query`, so that every format gives the same answer."""
