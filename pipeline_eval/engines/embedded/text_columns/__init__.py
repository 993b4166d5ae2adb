"""Readers for the numbers and times that DuckDB holds as text. What does not fit a column's spelling is an error."""
