"""Numbers and times that a file holds as text."""
