"""Lays out the result of a run as a page, an email, Markdown, JUnit XML or a summary for a terminal."""
