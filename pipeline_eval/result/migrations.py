"""Results of earlier formats, as JSON values in today's."""

import re
from typing import Any

_MODELS = {"score": [0], "champion": [1], "pair": [0, 1]}


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """The parts of a result that are read again: its `run` and its `counts`."""
    return _from_format_1(stored) if stored["format"] == 1 else stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It had three labels in every cell, scores as they were counted, and the user's queries only in the SQL sent."""
    old, run = stored["counts"], stored["run"]
    models = 2 if "champion" in run["settings"] else 1
    # It looked for neither repeated ids nor near keys. Only a row without a label can have missed its key.
    joins = "truth" in run["settings"]
    unjoined = joins and any(labels[0] is None for cells in old["cells"] for _, labels, _ in cells["rows"])

    def cell(labels: list[Any]) -> list[Any]:
        return [labels[0], labels[1 : 1 + models]]

    def table(old_table: dict[str, Any]) -> dict[str, Any]:
        return old_table | {"rows": [(values, cell(labels), sums) for values, labels, sums in old_table["rows"]]}

    counts = old | {
        "models": models,
        "cells": list(map(table, old["cells"])),
        "bins": [table(bands) | {"models": _MODELS[bands["lens"]], "open": False} for bands in old["bands"]],
        "examples": [(cell(labels), ids) for labels, ids in old["examples"]],
        "no_weight": [],
        "superseded": 0,
        "classes": [],
        "lowest_hashes": {},
        "views": None,
        "keys": {"repeated_keys": old["repeated_keys"] if joins else None, "near_keys": None if unjoined else 0},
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
