"""Counts as JSON values. Stored results depend on this layout: a change needs a new result format and a migration."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from pipeline_eval.counts.model import BAND_TALLY, COSTS, ROWS, Band, Counts, Grouping, KeyCounts, Lens, Slice

# How much room the scores of a result get, and about how much of it a number takes.
_SCORE_BYTES, _BYTES_PER_SLICE = 1_000_000, 2_000
_END_BYTES, _SUM_BYTES = 11, 21


def dump_counts(counts: Counts) -> dict[str, Any]:
    """The counts, with their scores on a grid."""
    # The scores of all rows get a larger share than those by slice, or of both models together.
    shares = {(by, lens): 1 if by or lens == "pair" else 3 for by, lens in counts.bands}
    room = {view: _SCORE_BYTES * share // sum(shares.values()) for view, share in shares.items()}
    return {
        "cells": [{"by": _dump_by(by), "rows": _dump_rows(slices)} for by, slices in counts.cells.items()],
        "bands": [
            {"by": _dump_by(by), "lens": lens, "open": True, "rows": _dump_bands(slices, lens, room[by, lens])}
            for (by, lens), slices in counts.bands.items()
        ],
        "cost_columns": counts.cost_columns,
        "examples": list(counts.examples.items()),
        "no_weight": list(counts.no_weight.items()),
        "immature": counts.immature,
        "superseded": counts.superseded,
        "keys": counts.keys._asdict(),
    }


def load_counts(stored: dict[str, Any]) -> Counts:
    cells = {_load_by(table): _load_rows(table, tuple) for table in stored["cells"]}
    return Counts(
        cells={(): cells[()], **cells},
        bands={(_load_by(table), table["lens"]): _load_bands(table) for table in stored["bands"]},
        cost_columns=tuple(stored["cost_columns"]),
        examples={tuple(cell): ids for cell, ids in stored["examples"]},
        no_weight=Counter({tuple(cell): rows for cell, rows in stored["no_weight"]}),
        immature=stored["immature"],
        superseded=stored["superseded"],
        keys=KeyCounts(**stored["keys"]),
    )


def _dump_by(grouping: Grouping) -> list[dict[str, Any]]:
    return [part._asdict() for part in grouping]


def _load_by(table: dict[str, Any]) -> Grouping:
    return tuple(Slice(**part) for part in table["by"])


def _dump_rows(slices: dict[Any, dict[Any, Any]]) -> list[Any]:
    return [(values, cell, tally) for values, cells in slices.items() for cell, tally in cells.items()]


def _load_rows(table: dict[str, Any], kind: Callable[[Any], Any]) -> dict[Any, dict[Any, Any]]:
    slices: dict[Any, dict[Any, Any]] = {}
    for values, cell, tally in table["rows"]:
        slices.setdefault(tuple(values), {})[tuple(cell)] = kind(tally)
    return slices


def _dump_bands(slices: dict[Any, dict[Any, Any]], lens: Lens, room: int) -> list[Any]:
    """One model's two ends are written once. Without weights or costs, the number of rows is the whole tally."""
    if not (rows := _dump_rows(slices)):
        return []
    from pipeline_eval.counts.coarsen import on_grid

    groups = [bands for *_, bands in rows]
    first = 0 if lens == "pair" else 2
    plain = all(band[BAND_TALLY:] == (band[BAND_TALLY + ROWS],) * COSTS for bands in groups for band in bands)
    sums = slice(BAND_TALLY + 1, BAND_TALLY + 1 if plain else None)
    band_bytes = _END_BYTES * (BAND_TALLY - first) + _SUM_BYTES * len(groups[0][0][sums]) + 3
    groups = on_grid(groups, (room + _BYTES_PER_SLICE * len(slices)) // band_bytes)
    return [
        (values, cell, [(*band[first:BAND_TALLY], int(band[BAND_TALLY + ROWS]), *band[sums]) for band in bands])
        for (values, cell, _), bands in zip(rows, groups, strict=True)
    ]


def _load_bands(table: dict[str, Any]) -> dict[Any, dict[Any, Any]]:
    written = BAND_TALLY if table["lens"] == "pair" else 2

    def inside(low: float, high: float) -> tuple[float, float]:
        return (math.nextafter(low, high), math.nextafter(high, low)) if table["open"] else (low, high)

    def band(stored: list[Any]) -> Band:
        ends, tally = stored[:written], stored[written:]
        return (*inside(*ends[:2]), *inside(*ends[-2:]), *(tally * COSTS if len(tally) == 1 else tally))

    return _load_rows(table, lambda bands: list(map(band, bands)))
