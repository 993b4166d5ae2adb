"""Results of earlier formats, as JSON values in today's."""

import re
from typing import Any


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """The parts of a result that are read again: its `run` and its `counts`."""
    return _from_format_1(stored) if stored["format"] == 1 else stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It kept scores as they were counted, and the user's queries only within the SQL that was sent."""
    counts, run = stored["counts"], stored["run"]
    counts = counts | {
        "bands": [table | {"open": False} for table in counts["bands"]],
        "no_weight": [],
        "superseded": 0,
        "keys": {"repeated_keys": counts["repeated_keys"], "repeated_ids": 0},
    }
    counting = run["query"].rpartition("WITH pe_rows AS (")[2]
    source, _, truth = counting.partition(") AS p\nLEFT JOIN (")
    queries = {
        key: found[1]
        for key, sql in (("source.query", source), ("truth.query", truth))
        if (found := re.search(r"SELECT \* FROM \(\n(.*)\n\) AS pe_query", sql, re.DOTALL))
    }
    return {"counts": counts, "run": run | {"settings": run["settings"] | queries}}


def is_query_as_sent(sent: object, written: object) -> bool:
    """Whether a query that format 1 kept is this one, with values in the place of its variables."""
    if not (isinstance(sent, str) and isinstance(written, str)):
        return False
    pieces = re.split(r"(?<![\w:]):\w+", written.removesuffix(";"))
    value = r"(?::\w+|'(?:[^']|'')*'|[-+.\w()]+)"
    return re.fullmatch(value.join(map(re.escape, pieces)), sent) is not None
