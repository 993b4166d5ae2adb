"""Count a gate's rows on an engine: bind its columns, send the query, and decode the answer."""
