"""What the user's `where` and `query` see of files, so that every format gives the same answer."""
