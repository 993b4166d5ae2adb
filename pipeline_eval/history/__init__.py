"""Keeps past runs in a SQL database, and finds the trends that they show."""
