"""Embedded DuckDB reads files, lakes, frames and DuckDB's database files."""
