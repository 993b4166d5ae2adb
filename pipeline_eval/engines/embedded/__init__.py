"""Embedded DuckDB: the engine for files, lakes, frames and DuckDB's own files."""
