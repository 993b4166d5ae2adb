"""Readers for Delta and Iceberg tables, and for files in object storage."""
